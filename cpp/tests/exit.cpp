// A program may end while another of its threads is inside a call. The test is that it ends well.

#include <chrono>
#include <cstdlib>
#include <future>
#include <thread>

#include "samples.hpp"

namespace {

/// Long enough for the other thread to begin many more parallel loops.
constexpr std::chrono::milliseconds kLinger{300};

void linger() { std::this_thread::sleep_for(kLinger); }

/// A handler that is registered this late runs after every library has shut down, OpenMP included.
__attribute__((destructor)) void linger_at_the_very_end() { std::atexit(linger); }

[[noreturn]] void keep_fitting(std::promise<void> under_way) {
  const samples::Sample sample = samples::blobs(901, 131, 3);
  const dafast::Execution three_threads{3};
  dafast::fit_quadratic(sample.all(), {}, three_threads);
  under_way.set_value();
  while (true) dafast::fit_quadratic(sample.all(), {}, three_threads);
}

}  // namespace

/// Nobody joins OpenMP's threads here, by design. ThreadSanitizer would count that as a fault.
extern "C" const char* __tsan_default_options() { return "report_thread_leaks=0"; }

int main() {
  std::promise<void> under_way;
  const std::future<void> started = under_way.get_future();
  std::thread(keep_fitting, std::move(under_way)).detach();
  started.wait();
}
