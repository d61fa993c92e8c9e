// A product with one or two long rows, each on its own and with its features along the vector.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

class RowWeights {
 public:
  /// Whether these rows are float64, would leave most lanes of a product empty, and are long.
  template <class T>
  static bool suit(const kernels::Panel<T>& rows) {
    constexpr Index kFewRows = 2, kFewestFeatures = 32;
    return std::is_same_v<T, double> && rows.lanes <= kFewRows &&
           rows.rows >= kFewestFeatures * rows.lanes;
  }

  /// `weights` must outlive this. They are one of `count` such matrices that a row meets.
  RowWeights(const Matrix& weights, bool is_triangular, Index count = 1);

  /// The weights times `rows`, which each have a lane.
  template <class T>
  void multiply(const kernels::Panel<T>& rows, const kernels::Panel<T>& out,
                Update update = Update::assign) const;

 private:
  std::vector<kernels::Panel<const double>> blocks_;  // Of rows that are taken to be equally long.
  Buffer<double> copy_;
};

}  // namespace dafast::detail
