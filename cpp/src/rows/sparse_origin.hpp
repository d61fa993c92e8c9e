// Centring sparse rows without filling them in.
//
// Only a column that most rows fill can lie far from zero beside its spread. Centring those few
// columns alone keeps all the digits, and at most doubles the entries.
#pragma once

#include "rows/input.hpp"

namespace dafast::detail {

/// A point that is zero in most columns.
class SparseOrigin {
 public:
  SparseOrigin() = default;
  explicit SparseOrigin(const Vector& point)
      : columns_(where(point != 0)), values_(point(columns_)) {}

  /// Calls visit(column, row - origin), in increasing order, for each column in which the row has
  /// an entry or the origin is not zero.
  template <class Visit>
  void for_each_residual(const Input& X, Index row, const Visit& visit) const {
    const Index count = columns_.size();
    Index next = 0;
    for_each_entry(X, row, [&](Index j, double value) {
      for (; next < count && columns_[next] < j; ++next) visit(columns_[next], -values_[next]);
      if (next < count && columns_[next] == j) {
        value -= values_[next];
        ++next;
      }
      visit(j, value);
    });
    for (; next < count; ++next) visit(columns_[next], -values_[next]);
  }

 private:
  Indices columns_;
  Vector values_;
};

/// One of its values for each column that over half the weight of the rows fills, and zero for the
/// others. `weight_of` takes a row.
template <class WeightOf>
Vector typical_of_filled_columns(const Input& X, Span<const Index> rows,
                                 const WeightOf& weight_of) {
  Vector filled = Vector::Zero(X.cols);
  Vector typical = Vector::Zero(X.cols);
  double total = 0;
  for (Index i = rows.size - 1; i >= 0; --i) {  // Backwards, so that the first row's value stays.
    const double weight = weight_of(rows[i]);
    total += weight;
    for_each_entry(X, rows[i], [&](Index j, double value) {
      if (value == 0) return;
      filled[j] += weight;
      typical[j] = value;
    });
  }
  return (2 * filled > total).select(typical, 0.0);
}

}  // namespace dafast::detail
