// Waiting for another thread.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace dafast::detail {

/// Lets threads wait for a change in some atomic variable. They poll for a moment and then sleep,
/// which frees their core for the thread that they wait for, if that has none.
class Signal {
 public:
  /// `holds` reads atomic variables in the default order, and whoever changes them calls `notify`.
  template <class Condition>
  void wait_until(const Condition& holds) {
    if (poll(holds)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, holds);
    --sleepers_;
  }

  void notify() {
    if (sleepers_ == 0) return;
    {
      const std::lock_guard lock(mutex_);
    }  // A thread on its way to sleep has now arrived.
    changed_.notify_all();
  }

 private:
  template <class Condition>
  static bool poll(const Condition& holds) {
    // A few times what it takes to wake a thread, and far less than a time slice.
    constexpr std::chrono::microseconds kLongestPoll{100};
    if (holds()) return true;
    const auto deadline = std::chrono::steady_clock::now() + kLongestPoll;
    while (std::chrono::steady_clock::now() < deadline) {
      if (holds()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    return false;
  }

  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace dafast::detail
