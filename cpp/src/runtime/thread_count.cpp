#include "runtime/thread_count.hpp"

#ifdef _OPENMP
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <thread>
#include <vector>

#include "runtime/cgroup.hpp"
#include "runtime/system.hpp"
#endif

namespace dafast::detail {

#ifdef _OPENMP
namespace {

/// Set for good once OpenMP cannot be relied on. From then on, every call runs on its own thread.
std::atomic<bool> openmp_is_unsafe{false};

/// The `TeamPermit`s that exist now.
std::atomic<int> permits{0};

void give_up_openmp() { openmp_is_unsafe = true; }

/// The wait has a limit, because a team may have minutes of work or be stuck in a callback. Such a
/// team is most unlikely to finish in the moment between OpenMP's shutdown and the process's end.
void wait_for_teams() {
  constexpr std::chrono::seconds kLongestWait{1};
  constexpr std::chrono::milliseconds kPause{1};  // Too short for anybody to notice.
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (permits > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kPause);
  }
}

/// Lives from when the library is loaded until the process exits.
///
/// GCC's OpenMP keeps its threads between parallel regions. They do not survive a fork, and a child
/// would wait for them for ever. At exit, LLVM's OpenMP shuts down after this object is destroyed,
/// and aborts if another thread then begins or ends a parallel region.
struct ProcessWatch {
  ProcessWatch() {
    os::call_in_forked_children(give_up_openmp);
    // The fork may be over already. An OpenMP that came with this library is fresh, but one that
    // was here first may have run in the parent.
    const auto* openmp = reinterpret_cast<const void*>(&omp_get_max_threads);
    if (os::loaded_before(openmp, this) && os::is_forked_child()) give_up_openmp();
  }
  ~ProcessWatch() {
    if (openmp_is_unsafe) return;  // A forked child has its parent's count, but none of the teams.
    give_up_openmp();
    wait_for_teams();
  }
};
const ProcessWatch process_watch;

Processors read_processors() {
  Processors processors;
  processors.count = omp_get_num_procs();
  if (const char* asked = std::getenv("OMP_NUM_THREADS")) {
    processors.from_environment = std::atoi(asked);
  }
  processors.quota = cgroup::cpu_quota();
  return processors;
}

/// Read once. Threads that come first together each read it, and one result is kept: a lock, such
/// as the hidden one of a local static, could be held at a fork and never released in the child.
const Processors& processors() {
  static std::atomic<const Processors*> kept{nullptr};
  if (const Processors* known = kept) return *known;
  const Processors* fresh = new Processors(read_processors());
  const Processors* none = nullptr;
  if (!kept.compare_exchange_strong(none, fresh)) delete fresh;
  return *kept;
}

/// Whether this many more threads can exist at once.
bool trial_starts(int count) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  std::vector<std::thread> trials;
  trials.reserve(count);
  try {
    for (int i = 0; i < count; ++i) trials.emplace_back([released] { released.wait(); });
  } catch (const std::exception&) {
    // The count below tells.
  }
  release.set_value();
  for (std::thread& trial : trials) trial.join();
  return int(trials.size()) == count;
}

/// OpenMP ends the process if it cannot start a thread, so try with threads that can fail safely.
bool can_start(int threads) {
  thread_local int proven = 1;
  // A trial's threads reserve memory for malloc as they end, so only a second trial is true.
  const int more = threads - proven;
  if (more > 0 && !(trial_starts(more) && trial_starts(more))) return false;
  proven = std::max(proven, threads);
  return true;
}

}  // namespace

bool may_use_threads() { return !openmp_is_unsafe && !omp_in_parallel(); }

TeamPermit::TeamPermit(int threads) {
  const bool startable = can_start(threads);
  ++permits;  // In this order, an exit either waits for the team or is seen on the next line.
  granted_ = startable && !openmp_is_unsafe;
}

TeamPermit::~TeamPermit() { --permits; }

int default_threads() { return threads_under_quota(omp_get_max_threads(), processors()); }

#else

bool may_use_threads() { return false; }
TeamPermit::TeamPermit(int) {}
TeamPermit::~TeamPermit() = default;
int default_threads() { return 1; }

#endif

}  // namespace dafast::detail
