// The pass over the rows: sums and products of their residuals from a shift for each class.
#pragma once

#include "rows/feature_rows.hpp"

namespace dafast::detail {

struct PassPlan {
  const FeatureRows& source;
  const Dataset& data;
  const Matrix& shifts;  ///< classes x features
  /// Which of the `squares` each class adds to, or -1 to skip the class.
  const Indices& slots;
  Index n_squares;
  bool in_float32;  ///< Whether to multiply in float32, in which the shifts must then be exact.
};

/// Sets `sums` (classes x features), and returns the lower triangles of the squares.
std::vector<Matrix> accumulate(const PassPlan& plan, Matrix& sums);

std::vector<Matrix> zero_squares(Index count, Index features);

}  // namespace dafast::detail
