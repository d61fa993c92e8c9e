// The null vectors of a scatter, with a problem in each lane. A column that depends on earlier ones
// has a tiny pivot in Cholesky's factorization, and inverse iteration from it finds the relation.
#pragma once

#include "kernels/batch_algebra.hpp"

namespace dafast::kernels::batch {
namespace {

class RelationFinder {
 public:
  explicit RelationFinder(const RelationSearch& search)
      : p_(search),
        order_(search.rows.order),
        sums_(entries(search.moments) + order_ * order_),
        square_(entries(search.square)),
        factor_(entries(search.scratch)),
        scatters_(factor_ + order_ * order_),
        weighted_(scatters_ + order_),
        relation_(weighted_ + order_) {}

  void run() {
    constexpr double kLargestPivot = 1e-6;  // Of a column's scatter. Larger ones can be fitted.
    factor();
    clear(square_, order_ * order_);
    Entry largest = splat(-1.0);
    for (Index j = 0; j < order_; ++j) {
      const Entry inverse_root = factor_[j * (order_ + 1)];
      const Truths depends = kLargestPivot * scatters_[j] * inverse_root * inverse_root > 1;
      if (sum(depends) == 0) continue;
      iterate_from(j);
      const Entry variance = measure();
      const Truths is_relation = depends & (variance <= p_.most_variance);
      largest = is_relation ? larger(variance, largest) : largest;
      keep(is_relation);
    }
    store(p_.variance, largest);
  }

 private:
  /// Factors the scatter about the mean. A column of zeros stands there as one of the identity.
  void factor() {
    constexpr double kRidge = 1e-13;  // More than rounding takes from a variance of zero.
    const Entry* moments = entries(p_.moments);
    for (Index i = 0; i < order_; ++i) {
      const Entry mean = sums_[i] / double(p_.rows.count);
      Entry* row = factor_ + i * order_;
      for (Index j = 0; j <= i; ++j) row[j] = moments[i * order_ + j] - mean * sums_[j];
      scatters_[i] = row[i] > 0 ? row[i] : splat(1.0);
      row[i] = (1 + kRidge) * scatters_[i];
    }
    factor_in_place(factor_, order_);
  }

  /// Sets `relation_` to the weakest direction that is not yet known.
  void iterate_from(Index column) {
    constexpr int kRounds = 2;  // Each leaves a millionth of any direction that can be fitted.
    clear(relation_, kBatchTile * order_);
    relation_[column] = 1 / square_root(scatters_[column]);
    for (int round = 0; round < kRounds; ++round) {
      for (Index j = 0; j < order_; ++j) relation_[j] *= scatters_[j];
      solve_in_place(factor_, order_, relation_, 1);
      remove_known();
      const auto square = [&](Index j) { return scatters_[j] * relation_[j] * relation_[j]; };
      const Entry inverse_length = 1 / square_root(sum_of(order_, square));
      for (Index j = 0; j < order_; ++j) relation_[j] *= inverse_length;
    }
  }

  /// The variance along `relation_`. The rows show far smaller ones than their moments do.
  Entry measure() const {
    const auto along = [&](const Entry* x) {
      return sum_of(order_, [&](Index j) { return relation_[j] * x[j]; });
    };
    const Entry mean = along(sums_) / double(p_.rows.count);
    Entry squares{};
    for (Index i = 0; i < p_.rows.count; ++i) {
      const Entry residual = along(row_of(p_.rows, i)) - mean;
      squares += residual * residual;
    }
    return squares;
  }

  void remove_known() {
    for (Index j = 0; j < order_; ++j) weighted_[j] = scatters_[j] * relation_[j];
    for (Index i = 0; i < order_; ++i)
      relation_[i] -=
          sum_of(order_, [&](Index j) { return square_[i * order_ + j] * weighted_[j]; });
  }

  void keep(Truths is_relation) {
    for (Index j = 0; j < order_; ++j) relation_[j] = is_relation ? relation_[j] : Entry{};
    for (Index i = 0; i < order_; ++i) {
      for (Index j = 0; j < order_; ++j) square_[i * order_ + j] += relation_[i] * relation_[j];
    }
  }

  const RelationSearch& p_;
  const Index order_;
  const Entry* const sums_;
  Entry* const square_;
  Entry* const factor_;
  Entry* const scatters_;  // Of each column.
  Entry* const weighted_;
  Entry* const relation_;  // The first row of a tile.
};

void find_relations(const RelationSearch& search) { RelationFinder(search).run(); }

}  // namespace
}  // namespace dafast::kernels::batch
