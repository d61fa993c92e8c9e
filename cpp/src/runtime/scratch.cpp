#include "runtime/scratch.hpp"

namespace dafast::detail {
namespace {

/// As many as a call has in use at once: its batch, and a whitened row or the expected costs.
constexpr int kSpares = 2;

/// A stack of the memory that is not in use. Plain pointers stay valid for calls that come after
/// the thread's destructors, as those from `atexit` do.
thread_local Buffer<char>* spares[kSpares];
thread_local int spare_count = 0;

struct FreesSpares {
  ~FreesSpares() {
    while (spare_count > 0) delete spares[--spare_count];
  }
};

void free_spares_when_thread_ends() { [[maybe_unused]] thread_local FreesSpares guard; }

}  // namespace

Scratch::Scratch(Index bytes, bool keep) : keep_(keep) {
  if (keep && spare_count > 0) memory_.reset(spares[--spare_count]);
  if (!memory_ || memory_->size() < bytes) {
    memory_ = std::make_unique<Buffer<char>>(bytes);
    if (keep) free_spares_when_thread_ends();
  }
}

Scratch::~Scratch() {
  if (keep_ && spare_count < kSpares) spares[spare_count++] = memory_.release();
}

}  // namespace dafast::detail
