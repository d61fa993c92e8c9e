// Thousands of short parallel steps inside one parallel loop.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "dafast/views.hpp"
#include "runtime/signal.hpp"

namespace dafast::detail {

/// The numbers from `first` up to, but without, `last`.
struct Range {
  Index first;
  Index last;
};

/// One of `parts` nearly equal ranges that make up [0, count).
inline Range even_share(Index count, Index part, Index parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

/// Threads that stay together for an algorithm whose steps take only microseconds each.
///
/// The first thread to arrive leads: it runs the algorithm, and offers each step to the others in
/// parts. Each member takes the part with its own number, whose data it has in cache from the step
/// before, and then any part that is still on offer. So nobody waits for a thread that is late or
/// never comes, and results depend on how a step is cut, not on who ran it.
class Crew {
 public:
  /// A crew of as many threads as `work` is worth, and at most `most`.
  Crew(Index most, double work);

  Index size() const { return static_cast<Index>(offers_.size()); }

  /// Runs `lead` on one thread while the others stand by. Call it once.
  void run(const std::function<void()>& lead);

  /// For `lead` to call: runs task(0) ... task(parts - 1), where `parts` is at most `size()`. The
  /// task must not throw, and so must neither allocate nor call `checkpoint`.
  template <class Task>
  void share(Index parts, const Task& task) {
    if (parts == 1) {
      task(Index{0});
      return;
    }
    task_ = &task;
    call_ = [](const void* erased, Index part) { (*static_cast<const Task*>(erased))(part); };
    offer_and_wait(parts);
  }

 private:
  /// What threads poll has a cache line to itself.
  static constexpr std::size_t kCacheLine = 64;
  struct alignas(kCacheLine) Offer {
    std::atomic<bool> open{false};
  };

  void dismiss();
  void offer_and_wait(Index parts);
  void take_parts(Index member);
  void stand_by(Index member);

  double work_;
  std::vector<Offer> offers_;
  std::atomic<bool> dismissed_{false};
  Signal offered_, finished_;
  alignas(kCacheLine) std::atomic<Index> unfinished_{0};
  const void* task_ = nullptr;
  void (*call_)(const void*, Index) = nullptr;
};

}  // namespace dafast::detail
