// A point near each class's mean, found without a pass over the rows.
#pragma once

#include "rows/feature_rows.hpp"
#include "statistics/census.hpp"

namespace dafast::detail {

/// Each class's median of three rows from far apart: near its mean, and immune to one outlier.
/// Classes whose slot is negative get zeros.
Matrix choose_shifts(const Dataset& data, const Census& census, const FeatureRows& source,
                     const Indices& slots);

}  // namespace dafast::detail
