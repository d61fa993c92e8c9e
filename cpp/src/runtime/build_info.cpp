#include <Eigen/Core>
#include <cmath>

#include "kernels/kernels.hpp"
#include "runtime/message.hpp"
#include "runtime/parallel.hpp"

namespace dafast {

BuildInfo build_info() {
#ifdef EIGEN_VERSION_STRING
  const std::string eigen = EIGEN_VERSION_STRING;
#else
  const std::string eigen =
      detail::message(EIGEN_WORLD_VERSION, '.', EIGEN_MAJOR_VERSION, '.', EIGEN_MINOR_VERSION);
#endif
#ifdef _OPENMP
  const bool openmp = true;
#else
  const bool openmp = false;
#endif
  return {DAFAST_VERSION,         DAFAST_COMPILER, eigen,
          kernels::active().name, openmp,          detail::threads_for(HUGE_VAL)};
}

}  // namespace dafast
