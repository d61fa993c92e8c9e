// Estimates of how much to shrink.
#pragma once

#include "models/covariance.hpp"

namespace dafast::detail {

/// The amount that `shrinkage` calls for: one for each class with `ledoit_wolf_per_class`, else
/// one.
Vector estimate_shrinkage(const Statistics& statistics, const Shrinkage& shrinkage,
                          const Revisit& revisit);

}  // namespace dafast::detail
