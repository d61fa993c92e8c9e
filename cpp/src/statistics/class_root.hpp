// The mean and scatter of a class that has too few rows to be worth a square matrix.
#pragma once

#include "rows/feature_rows.hpp"
#include "statistics/scatter.hpp"

namespace dafast::detail {

struct ClassRoot {
  Vector origin, offset;  ///< The mean is their sum.
  std::shared_ptr<const RootRows> root;
};

/// `rows` are those of one class, whose weights sum to `count`. The others are measured from the
/// first, which should therefore be the heaviest.
ClassRoot take_class_root(const Dataset& data, const FeatureRows& source, Span<const Index> rows,
                          double count);

}  // namespace dafast::detail
