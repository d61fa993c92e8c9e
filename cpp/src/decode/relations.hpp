// Exact relations among the columns of a batch's slices, such as an average reference. Without
// shrinkage, a fit leaves them out. They hold over all the rows, so they serve every fold.
#pragma once

#include "decode/problem.hpp"
#include "kernels/batches.hpp"
#include "statistics/column_sample.hpp"

namespace dafast::detail {

class Relations {
 public:
  /// Whether the model is an LDA that surely drops such directions.
  static bool suit(const Problem& problem);

  Relations(Index most_order, Index width);

  /// Searches the moments of all the rows. Returns `BatchFit::relations`.
  const double* find(const double* moments, Index order, Index rows, double* scratch);

  /// After `find`: the least variance that a column must put along every other direction, for the
  /// scores to keep nine digits. `variance` is at least the column's in the training rows that gave
  /// `sample`. Forgets the lane's relations if a few outlying rows may have made them.
  double vet_column(Index lane, double variance, const ColumnSample& sample);

 private:
  const Index width_;
  Index order_ = 0;
  Buffer<double> square_, variances_;
};

}  // namespace dafast::detail
