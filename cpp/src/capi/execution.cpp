// Threads and progress.

#include "capi/arguments.hpp"

using namespace dafast;
using namespace dafast::capi;

dafast_status dafast_execution_new(dafast_execution** execution) {
  return create(execution, "execution", [] { return Execution{}; });
}

void dafast_execution_free(dafast_execution* execution) { delete execution; }

dafast_status dafast_execution_set_threads(dafast_execution* execution, int32_t threads) {
  return guarded([&] {
    require(threads >= 0, "threads is ", threads, "; it must not be negative");
    given(execution, "execution").execution.threads = threads;
  });
}

dafast_status dafast_execution_set_progress(dafast_execution* execution, dafast_progress progress,
                                            void* context) {
  return guarded([&] {
    std::function<void(double)> report;
    if (progress) {
      report = [progress, context](double share) {
        if (progress(share, context) != 0) throw Cancelled{};
      };
    }
    given(execution, "execution").execution.progress = std::move(report);
  });
}
