#include "runtime/parallel.hpp"

#include <exception>
#include <mutex>

#include "runtime/team.hpp"
#include "runtime/thread_count.hpp"

namespace dafast::detail {
namespace {

/// 10 to 20 microseconds: less than this does not repay waking a thread.
constexpr double kWorkPerThread = 1e6;
/// Often enough that Ctrl-C feels immediate, and seldom enough to cost nothing.
constexpr std::chrono::milliseconds kReportInterval{50};

thread_local Scope* current = nullptr;
thread_local bool is_caller = false;
thread_local bool is_in_parallel_loop = false;
thread_local LoopCounts counts;

/// Unwinds the other tasks after one has thrown.
struct Abandoned {};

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

int thread_limit() {
  const int asked = current ? current->execution.threads : 0;
  return asked > 0 ? asked : default_threads();
}

/// Tasks that threads claim one by one, so that a thread which comes late finds none and delays
/// nobody.
class Loop final : public Job {
 public:
  Loop(Index count, void (*task)(const void*, Index), const void* context)
      : count_(count), task_(task), context_(context) {}

  void run(int threads) {
    {
      Helpers helpers(*this, threads - 1, thread_limit());
      is_in_parallel_loop = true;
      do {
        if (next_ + 1 < count_) helpers.recruit();
      } while (run_next_task());
      is_in_parallel_loop = false;
    }
    if (scope_) scope_->failed = false;
    first_error_.rethrow_if_any();
  }

  void help() override {
    current = scope_;
    while (run_next_task()) {
    }
    current = nullptr;
  }

 private:
  /// Returns false if none was left.
  bool run_next_task() {
    const Index i = next_++;
    if (i >= count_) return false;
    try {
      checkpoint();
      task_(context_, i);
    } catch (const Abandoned&) {
      next_ = count_;
    } catch (...) {
      next_ = count_;
      if (scope_) scope_->failed = true;
      first_error_.record(i);
    }
    return true;
  }

  const Index count_;
  void (*const task_)(const void*, Index);
  const void* const context_;
  Scope* const scope_ = current;
  std::atomic<Index> next_{0};
  FirstError first_error_;
};

void run_in_parallel(Index count, int threads, void (*task)(const void*, Index),
                     const void* context) {
  const auto start = std::chrono::steady_clock::now();
  Loop(count, task, context).run(threads);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const Index rounds = (count + threads - 1) / threads;
  counts.loops += 1;
  counts.seconds += taken.count();
  counts.shared_seconds += taken.count() * rounds / count;
}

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
  if (work < 2 * kWorkPerThread || is_in_parallel_loop || !may_use_threads()) return 1;
  return static_cast<int>(std::min<double>(thread_limit(), work / kWorkPerThread));
}

LoopCounts loop_counts() { return counts; }

void run_tasks(Index count, int threads, void (*task)(const void*, Index), const void* context) {
  if (threads > 1) return run_in_parallel(count, threads, task, context);
  constexpr Index kTasksPerCheckpoint = 4;  // Spares tiny loops the clock.
  for (Index i = 0; i < count; ++i) {
    task(context, i);
    if (i % kTasksPerCheckpoint == kTasksPerCheckpoint - 1) checkpoint();
  }
}

}  // namespace dafast::detail
