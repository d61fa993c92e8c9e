// A value that is made when it is first needed.
#pragma once

#include <atomic>
#include <memory>

namespace dafast::detail {

/// Threads that race each make the value, and all keep the first. There is no lock, because a fork
/// could leave one held for ever. A copy starts empty.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) {}
  Lazy& operator=(const Lazy&) {
    clear();
    return *this;
  }
  ~Lazy() { clear(); }

  template <class Make>
  const T& get(const Make& make) const {
    if (const T* known = peek()) return *known;
    auto made = std::make_unique<const T>(make());
    const T* first = nullptr;
    return value_.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
  }

  /// Null if the value has not been made.
  const T* peek() const { return value_.load(std::memory_order_acquire); }

 private:
  void clear() { delete value_.exchange(nullptr); }

  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace dafast::detail
