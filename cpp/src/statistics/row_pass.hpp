// From rows to statistics, accurately whatever their offset and magnitude.
#pragma once

#include "statistics/census.hpp"
#include "statistics/row_source.hpp"
#include "statistics/statistics.hpp"

namespace dafast::detail {

struct PassOptions {
  bool per_class = false;
  /// Lets float32 input be multiplied in float32. The solver judges whether that was enough.
  bool allow_single = false;
  const FeatureMap* feature_map = nullptr;
  bool take_fingerprints = true;
};

Statistics take_statistics(const Dataset& data, const PassOptions& options);

}  // namespace dafast::detail
