// The pass over the rows: sums and products of their residuals from a shift for each class.
#pragma once

#include "statistics/row_source.hpp"

namespace dafast::detail {

struct PassPlan {
  const RowSource& source;
  const Dataset& data;
  const Matrix& shifts;  ///< classes x features
  /// Which of the `squares` each class adds to, or -1 to skip the class.
  const Indices& slots;
  Index n_squares;
  bool single;  ///< Multiply in float32. The shifts must then be exact in float32.
};

/// Sets `sums` (classes x features), and returns the lower triangles of the squares.
std::vector<Matrix> accumulate(const PassPlan& plan, Matrix& sums);

}  // namespace dafast::detail
