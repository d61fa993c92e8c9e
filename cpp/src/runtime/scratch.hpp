// Working memory for a call, which a thread can keep for its next one.
#pragma once

#include "runtime/memory.hpp"

namespace dafast::detail {

/// Uninitialized bytes that start on a cache line.
class Scratch {
 public:
  /// With `keep`, the thread's earlier memory is used if it is large enough, and this memory is
  /// left for the next. It is meant for small calls, since only the thread's end frees it.
  Scratch(Index bytes, bool keep);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(memory_->data());
  }

 private:
  std::unique_ptr<Buffer<char>> memory_;
  bool keep_;
};

}  // namespace dafast::detail
