#include "runtime/parallel.hpp"

#include <exception>
#include <mutex>

#include "runtime/thread_count.hpp"

namespace dafast::detail {
namespace {

/// About 15 microseconds: less than this does not repay waking a thread.
constexpr double kWorkPerThread = 1.5e6;
/// Often enough that Ctrl-C feels immediate, and seldom enough to cost nothing.
constexpr std::chrono::milliseconds kReportInterval{50};

thread_local Scope* current = nullptr;
thread_local bool is_caller = false;

/// Unwinds the other tasks after one has thrown.
struct Abandoned {};

#ifdef _OPENMP
/// Keeps the error of the earliest task that failed, which a single thread would have met first.
class FirstError {
 public:
  /// Call it while the task's exception is being handled.
  void record(Index task) {
    const std::lock_guard lock(mutex_);
    if (error_ && task_ < task) return;
    error_ = std::current_exception();
    task_ = task;
  }

  void rethrow_if_any() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::mutex mutex_;
  std::exception_ptr error_;
  Index task_ = 0;
};

void run_team(Index count, int threads, void (*task)(const void*, Index), const void* context) {
  Scope* const scope = current;
  std::atomic<Index> next{0};
  FirstError first_error;
#pragma omp parallel num_threads(threads)
  {
    Scope* const earlier = current;
    current = scope;
    Index i = next++;
    try {
      for (; i < count; i = next++) {
        checkpoint();
        task(context, i);
      }
    } catch (const Abandoned&) {
    } catch (...) {
      next = count;
      if (scope) scope->failed = true;
      first_error.record(i);
    }
    current = earlier;
  }
  if (scope) scope->failed = false;
  first_error.rethrow_if_any();
}
#endif

}  // namespace

Scope::Scope(const Execution& execution) : execution(execution) {
  if (current) return;
  current = this;
  is_caller = true;
}

Scope::~Scope() {
  if (current != this) return;
  current = nullptr;
  is_caller = false;
}

void expect_work(double work) {
  if (current) current->expected += work;
}

void checkpoint(double work) {
  Scope* const scope = current;
  if (!scope) return;
  if (scope->failed.load(std::memory_order_relaxed)) throw Abandoned{};
  if (work > 0 && scope->expected > 0) scope->done += static_cast<std::int64_t>(work);
  if (!is_caller || !scope->execution.progress) return;
  const auto now = std::chrono::steady_clock::now();
  if (scope->last_report.time_since_epoch().count() == 0) scope->last_report = now;
  if (now - scope->last_report < kReportInterval) return;
  scope->last_report = now;
  scope->execution.progress(scope->expected > 0 ? std::min(1.0, scope->done / scope->expected) : 0);
}

int threads_for(double work) {
  if (work < 2 * kWorkPerThread || !may_use_threads()) return 1;
  const int asked = current ? current->execution.threads : 0;
  const int most = asked > 0 ? asked : default_threads();
  return static_cast<int>(std::min<double>(most, work / kWorkPerThread));
}

void run_tasks(Index count, [[maybe_unused]] int threads, void (*task)(const void*, Index),
               const void* context) {
#ifdef _OPENMP
  if (threads > 1) {
    const TeamPermit permit(threads);
    if (permit.granted()) return run_team(count, threads, task, context);
  }
#endif
  constexpr Index kTasksPerCheckpoint = 4;  // Spares tiny loops the clock.
  for (Index i = 0; i < count; ++i) {
    task(context, i);
    if (i % kTasksPerCheckpoint == kTasksPerCheckpoint - 1) checkpoint();
  }
}

}  // namespace dafast::detail
