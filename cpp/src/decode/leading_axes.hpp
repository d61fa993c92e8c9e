// `n_predict_components` for the LDAs of a batch. Its memory is allocated once.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

class LeadingAxes {
 public:
  LeadingAxes(Index classes, Index most_columns, Index kept);

  /// Makes the class scores those of the leading axes alone. `weights` has a row for each class but
  /// the first, and `biases` one column. Returns false if rounding could choose other axes.
  bool keep(const View<const double>& means, const std::vector<double>& log_priors,
            const View<double>& weights, const View<double>& biases);

 private:
  Index kept_;
  Vector priors_, centre_, common_, values_;
  Matrix means_, weights_, vectors_, axes_;
};

}  // namespace dafast::detail
