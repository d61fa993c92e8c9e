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

  explicit Relations(const Problem& problem);

  /// Searches all the rows, which have these moments. Returns `BatchFit::relations`.
  const double* find(const kernels::BatchRows& rows, const double* moments, double* scratch);
  /// The least standardized variance of any other direction for which the scores keep nine digits.
  double least_share(Index lane) const;

  /// Whether a few outlying rows may have made a column look related to others. `variance` is at
  /// least that of the rows that gave `sample`.
  static bool may_be_feigned(const ColumnSample& sample, double variance);
  /// If the lane has relations, its problems are refused from here on.
  void forget(Index lane);

 private:
  const kernels::BatchLoops& loops_ = *kernels::active().batches;
  const bool generalizes_;
  Index order_;
  Buffer<double> square_, variances_;
};

}  // namespace dafast::detail
