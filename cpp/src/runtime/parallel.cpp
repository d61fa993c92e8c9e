#include "runtime/parallel.hpp"

#include <exception>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace dafast::detail {
namespace {

/// About 15 microseconds: less than this does not repay waking a thread.
constexpr double kWorkPerThread = 1.5e6;
constexpr std::chrono::milliseconds kReportInterval{50};

thread_local Scope* current = nullptr;
thread_local bool is_caller = false;

/// Unwinds the other tasks after one has thrown.
struct Abandoned {};

#ifdef _OPENMP
// libgomp's threads do not survive a fork, and a child that waited for them would hang.
bool forked = false;
const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

/// OpenMP ends the process if it cannot start a thread, so see first that the system allows it.
bool can_start(int threads) {
  thread_local int proven = 1;
  if (threads <= proven) return true;
  std::promise<void> release;
  std::vector<std::thread> trials;
  trials.reserve(threads);
  const std::shared_future<void> released = release.get_future();
  try {
    for (int i = proven; i < threads; ++i) trials.emplace_back([released] { released.wait(); });
    proven = threads;
  } catch (const std::exception&) {
    // The caller runs the tasks itself.
  }
  release.set_value();
  for (std::thread& trial : trials) trial.join();
  return threads <= proven;
}

void run_team(Index count, int threads, void (*task)(const void*, Index), const void* context) {
  Scope* const scope = current;
  std::atomic<Index> next{0};
  std::exception_ptr error;
  Index error_task = count;
#pragma omp parallel num_threads(threads)
  {
    current = scope;
    Index i = count;
    try {
      while ((i = next++) < count) {
        checkpoint();
        task(context, i);
      }
    } catch (const Abandoned&) {
    } catch (...) {
      next = count;
      if (scope) scope->failed = true;
#pragma omp critical(dafast_error)
      if (i < error_task) error = std::current_exception(), error_task = i;
    }
    if (omp_get_thread_num() != 0) current = nullptr;
  }
  if (scope) scope->failed = false;
  if (error) std::rethrow_exception(error);
}
#endif

}  // namespace

Scope::Scope(const Execution& execution) : execution(execution) {
  if (!current) current = this, is_caller = true;
}

Scope::~Scope() {
  if (current == this) current = nullptr, is_caller = false;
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

int threads_for([[maybe_unused]] double work) {
#ifdef _OPENMP
  if (work < 2 * kWorkPerThread || forked || omp_in_parallel()) return 1;
  const int asked = current ? current->execution.threads : 0;
  return static_cast<int>(
      std::min<double>(asked > 0 ? asked : omp_get_max_threads(), work / kWorkPerThread));
#else
  return 1;
#endif
}

void run_tasks(Index count, [[maybe_unused]] int threads, void (*task)(const void*, Index),
               const void* context) {
#ifdef _OPENMP
  if (threads > 1 && can_start(threads)) return run_team(count, threads, task, context);
#endif
  constexpr Index kTasksPerCheckpoint = 4;  // Spares tiny loops the clock.
  for (Index i = 0; i < count; ++i) {
    task(context, i);
    if (i % kTasksPerCheckpoint == kTasksPerCheckpoint - 1) checkpoint();
  }
}

}  // namespace dafast::detail
