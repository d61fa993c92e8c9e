// Estimates of how much to shrink.
#pragma once

#include "solve/covariance.hpp"

namespace dafast::detail {

/// The amount that `shrinkage` calls for: one for each class with `ledoit_wolf_per_class`, else
/// one.
Outcome<Vector> estimate_shrinkage(const RankPolicy& policy, const Shrinkage& shrinkage,
                                   const Answers& answers);

}  // namespace dafast::detail
