// Leave-one-out scores by rank-one updates.
#pragma once

#include "dafast/linear.hpp"
#include "dafast/quadratic.hpp"

namespace dafast {

struct LeaveOneOut {
  /// Rows x classes: each row's log posteriors, up to a constant, under the model fitted without
  /// it. Minus infinity for a class that has no other row.
  Array scores;
  /// Rows that took a solve of their own, because no update is exact for them. These are dominant
  /// outliers and the rows of tiny classes, or all rows for some options.
  std::vector<Index> refit;
};

DAFAST_API LeaveOneOut leave_one_out(const Dataset& data, const LinearOptions& options,
                                     const Execution& execution = {});
DAFAST_API LeaveOneOut leave_one_out(const Dataset& data, const QuadraticOptions& options,
                                     const Execution& execution = {});

}  // namespace dafast
