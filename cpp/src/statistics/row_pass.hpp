// From rows to statistics, accurately whatever their offset and magnitude.
#pragma once

#include "rows/feature_rows.hpp"
#include "statistics/census.hpp"
#include "statistics/statistics.hpp"

namespace dafast::detail {

/// How much larger a sum of squares about a shift may be than that about the mean, in float64.
constexpr double kMostCancellation = 1e3;

struct PassOptions {
  bool per_class = false;
  /// Lets float32 input be multiplied in float32. The solver judges whether that was enough.
  bool allow_float32 = false;
  const FeatureMap* feature_map = nullptr;
};

Statistics take_statistics(const Dataset& data, const PassOptions& options);

}  // namespace dafast::detail
