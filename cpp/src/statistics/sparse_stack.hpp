// Products with stacked roots that are mostly sparse, at the cost of their stored entries.
#pragma once

#include "statistics/scatter.hpp"

namespace dafast::detail {

/// Row i of the stack is weights[i] (x_i - centre of its root). Centres are small beside the
/// rows' spread, so multiplying the two parts separately cancels no digits.
class SparseStack {
 public:
  SparseStack(std::vector<const RootRows*> roots, Vector weights);

  Matrix gram(const Vector& scale) const;     ///< Z diag(scale)^2 Z'
  Matrix combine(const Matrix& mixes) const;  ///< mixes Z
  /// vectors diag(scale) Z'
  Matrix correlate(const View<const double>& vectors, const Vector& scale) const;

 private:
  /// Calls visit(row, column, value) for each stored entry.
  template <class Visit>
  void for_entries(const Visit& visit) const;
  /// The stored entries, times `scale`, of the columns for which keep(column) holds.
  template <class Keep>
  OwnedRows scaled_rows(const Vector& scale, const Keep& keep) const;
  /// The lower triangle of x_i diag(scale)^2 x_j'.
  Matrix uncentred_gram(const Vector& scale) const;
  /// vector . x_i for each row.
  Vector uncentred_products(const Vector& vector) const;
  /// vector . (x_i - centre) for each row.
  Vector products(const Vector& vector) const;

  std::vector<const RootRows*> roots_;
  Indices starts_;  // The first row of each root, then the end.
  Vector weights_;
  Index features_, entries_ = 0;
};

}  // namespace dafast::detail
