// How many threads this process may use.
#pragma once

#include <cmath>

namespace dafast::detail {

/// False in a build without OpenMP, inside a parallel region, in a forked child, and during exit.
bool may_use_threads();

/// The threads for a large call that names no count: OpenMP's setting if somebody chose it, and
/// otherwise no more than a CPU quota can keep busy.
int default_threads();

/// The processors that the process can keep busy, whatever OpenMP is set to.
int usable_processors();

/// What `default_threads` goes by, apart from OpenMP's setting.
struct Processors {
  /// OpenMP's setting is this until somebody changes it.
  int count = 1;
  /// What OMP_NUM_THREADS asks for, or 0.
  int from_environment = 0;
  /// How many of them the process may keep busy.
  double quota = HUGE_VAL;
};

/// OpenMP does not say whether its setting was chosen. One that equals the number of processors is
/// taken for its default, unless the environment asks for just that.
inline int threads_under_quota(int setting, const Processors& processors) {
  const bool chosen = setting != processors.count || setting == processors.from_environment;
  if (chosen || setting <= processors.quota) return setting;
  return static_cast<int>(std::ceil(processors.quota));
}

}  // namespace dafast::detail
