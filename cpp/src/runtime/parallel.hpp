// Threads, progress and cancellation. Work is counted in floating-point operations.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

#include "dafast/execution.hpp"
#include "dafast/views.hpp"

namespace dafast::detail {

/// Moving one element through memory takes about as long as this many operations.
constexpr double kElementWork = 32;

/// Puts an `Execution` in force on this thread while it lives. Every public call opens one; a
/// scope opened inside another leaves the outer one in force.
class Scope {
 public:
  explicit Scope(const Execution& execution);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  const Execution& execution;
  std::atomic<bool> failed{false};
  std::atomic<std::int64_t> done{0};
  double expected = 0;
  std::chrono::steady_clock::time_point last_report{};
};

/// Announces the work that `checkpoint` will count.
void expect_work(double work);

/// Counts `work` as done, reports progress when that is due, and throws if the call has failed.
void checkpoint(double work = 0);

/// The threads worth starting for `work`: 1 for small work, and inside a parallel loop.
int threads_for(double work);

void run_tasks(Index count, int threads, void (*task)(const void*, Index), const void* context);

/// Runs task(0) ... task(count - 1), in parallel if `work`, their total, is worth it. The
/// outermost loop with several tasks takes the threads.
template <class Task>
void parallel_for(Index count, double work, const Task& task) {
  if (count == 1) return static_cast<void>(task(Index{0}));
  const auto call = [](const void* context, Index i) { (*static_cast<const Task*>(context))(i); };
  run_tasks(count, static_cast<int>(std::min<Index>(count, threads_for(work))), call, &task);
}

/// Runs body(first, last) over [0, size), in ranges that start at multiples of `grain`. The last
/// are the shortest, so that the threads finish together.
template <class Body>
void parallel_ranges(Index size, Index grain, double work, const Body& body) {
  if (size == 0) return;
  constexpr Index kRangesPerThread = 12;  // Enough to even out threads that start late.
  const int threads = threads_for(work);
  const Index grains = (size + grain - 1) / grain;
  const Index count = threads == 1 ? 1 : std::min(grains, threads * kRangesPerThread);
  // Each range has one grain, and a share of the rest that falls evenly from range to range.
  const auto start = [&](Index i) {
    const Index later = count - i;
    return (grains - later - (grains - count) * later * later / (count * count)) * grain;
  };
  parallel_for(count, work, [&](Index i) { body(start(i), std::min(size, start(i + 1))); });
}

}  // namespace dafast::detail
