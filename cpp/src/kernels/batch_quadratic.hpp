// QDA and RDA for well-conditioned problems, one in each lane. solve/qda.cpp defines the models,
// and takes the problems that are refused here.
#pragma once

#include "kernels/batch_fitter.hpp"

namespace dafast::kernels::batch {
namespace {

Entry logarithm(Entry x) {
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_log(x[lane]);
  return x;
}

class QuadraticFitter : BatchFitter {
 public:
  explicit QuadraticFitter(const BatchFit& problem)
      : BatchFitter(problem), units_(inverses_ + order_), amounts_(units_ + order_) {}

  void run() {
    Entry* biases = entries(p_.biases);
    measure_classes();
    const bool has_ridge = p_.rule != BatchRule::fixed || p_.amount > 0 || p_.reg_param > 0;
    if (!has_ridge)
      check_directions(matrix_, [&](Index j, Entry own) { return pooled_floor(j, own); });
    for (Index k = 0; k < p_.classes; ++k) {
      const Entry flat_variance = regularize(k, amounts_[k]);
      check_directions(matrix_of(k), [&](Index, Entry own) { return p_.ridged_share * own; });
      factor(matrix_of(k));
      biases[k] = p_.log_priors[k] - log_determinant(matrix_of(k), flat_variance) / 2 + check_;
    }
  }

 private:
  /// A class's scatter, then its covariance without the ridge, and then its factor.
  Entry* matrix_of(Index k) const { return entries(p_.weights) + k * order_ * order_; }

  void measure_classes() {
    clear(matrix_, order_ * order_);
    for (Index k = 0; k < p_.classes; ++k) {
      Entry* scatter = matrix_of(k);
      amounts_[k] = p_.amount + measure_class(k, scatter);
      // A class that is left without a ridge, where others have one, follows rules of its own.
      if (p_.rule != BatchRule::fixed) check_ += nan_unless(amounts_[k] > 0);
      for (Index i = 0; i < order_; ++i) {
        for (Index j = i * order_; j <= i * order_ + i; ++j) matrix_[j] += scatter[j];
      }
    }
    for (Index j = 0; j < order_; ++j) {
      within_[j] = diagonal(matrix_, j);
      units_[j] = splat(1.0);
      if (p_.is_standardized)
        units_[j] = is_flat(j) ? units_[j] : total_scatter(j) / double(p_.training.count);
    }
  }

  /// Pools and shrinks class k's matrix, and sets `ridge_`. Returns the variance that this gives a
  /// column of zeros.
  Entry regularize(Index k, Entry amount) {
    Entry* matrix = matrix_of(k);
    const double own = p_.class_weights[k], common = p_.pooling / p_.divisor;
    const auto variance = [&](Index j) { return own * diagonal(matrix, j) + common * within_[j]; };
    const Entry columns = *entries(p_.columns), shrunk = (1 - p_.reg_param) * amount;
    Entry of_variance{}, of_unit = splat(p_.reg_param);
    if (p_.rule != BatchRule::fixed) {
      of_variance = shrunk * varying_ / columns;
    } else if (p_.is_towards_diagonal) {
      of_variance = shrunk;
    } else {
      of_unit +=
          shrunk / columns * sum_of(order_, [&](Index j) { return variance(j) / units_[j]; });
    }
    for (Index j = 0; j < order_; ++j) ridge_[j] = of_variance * variance(j) + of_unit * units_[j];

    const Entry kept = (1 - p_.reg_param) * (1 - amount);
    for (Index i = 0; i < order_; ++i) {
      for (Index j = i * order_; j <= i * order_ + i; ++j)
        matrix[j] = kept * (own * matrix[j] + common * matrix_[j]);
    }
    return of_unit;
  }

  Entry log_determinant(Entry* factor, Entry flat_variance) const {
    Entry sum = (*entries(p_.columns) - varying_) *
                logarithm(flat_variance > 0 ? flat_variance : splat(1.0));
    // The diagonal is held inverted. A product of three stays in range, and saves logarithms.
    for (Index j = 0; j < order_; j += kBatchTile)
      sum -= 2 * logarithm(diagonal(factor, j) * diagonal(factor, j + 1) * diagonal(factor, j + 2));
    return sum;
  }

  Entry* const units_;    // The variance of each column that counts as 1 in the identity.
  Entry* const amounts_;  // Of each class.
};

void fit_quadratic(const BatchFit& problem) { QuadraticFitter(problem).run(); }

void score_quadratic(const BatchFit& fit, const BatchRows& rows, double* out, Index class_stride) {
  const Index order = rows.order;
  Entry* residuals = entries(fit.scratch);
  for (Index k = 0; k < fit.classes; ++k) {
    const Entry* mean = entries(fit.means) + k * order;
    for (Index first = 0; first < rows.count; first += kBatchTile) {
      for (Index i = 0; i < kBatchTile; ++i) {
        const Entry* row = row_of(rows, lesser(first + i, rows.count - 1));
        for (Index j = 0; j < order; ++j) residuals[i * order + j] = row[j] - mean[j];
      }
      substitute_forward(entries(fit.weights) + k * order * order, order, residuals, order);
      for (Index i = 0; i < lesser(kBatchTile, rows.count - first); ++i) {
        const Entry* whitened = residuals + i * order;
        const Entry distance = sum_of(order, [&](Index j) { return whitened[j] * whitened[j]; });
        entries(out + k * class_stride)[first + i] = entries(fit.biases)[k] - distance / 2;
      }
    }
  }
}

}  // namespace
}  // namespace dafast::kernels::batch
