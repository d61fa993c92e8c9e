// How a call runs, and what it runs on.
#pragma once

#include <functional>
#include <string>

#include "dafast/export.hpp"

namespace dafast {

/// The last argument of every call that computes: `model.transform(X, out, {4})`.
struct Execution {
  /// At most this many threads; 0 takes OpenMP's setting, lowered to the cgroup's CPU quota if
  /// nobody changed it. Small calls use one, as do calls from inside a parallel region or a forked
  /// child.
  int threads = 0;
  /// Called on the calling thread about 20 times a second with the share of the work that is
  /// done (0 where the call does not know). Throw from it to cancel the call.
  std::function<void(double)> progress = nullptr;
};

struct BuildInfo {
  std::string version, compiler, eigen;
  std::string instruction_set;  ///< "baseline", "avx2" or "avx512".
  bool openmp;
  int threads;  ///< What a large call would use.
};

DAFAST_API BuildInfo build_info();

namespace detail {

/// The parallel loops that this thread's calls have run so far, for the benchmarks.
struct LoopCounts {
  long loops = 0;
  double seconds = 0;
  /// Those seconds if each loop had run on one thread, and its tasks were equal and shared out.
  double shared_seconds = 0;
};

DAFAST_API LoopCounts loop_counts();

}  // namespace detail

}  // namespace dafast
