// LDA for well-conditioned problems, one in each lane. solve/lda.cpp defines the model, and takes
// the problems that are refused here.
#pragma once

#include "kernels/batch_fitter.hpp"

namespace dafast::kernels::batch {
namespace {

/// Shrinkage is written as a ridge on the unscaled scatter, which has to keep some share. This one
/// is lost in rounding.
constexpr double kLeastKept = 1e-20;

class LinearFitter : BatchFitter {
 public:
  explicit LinearFitter(const BatchFit& problem) : BatchFitter(problem) {}

  void run() {
    if (p_.class_weights) {
      sum_class_scatters();
    } else {
      remove_means();
    }
    if (p_.relations) fill_in_relations();
    if (p_.rule != BatchRule::ledoit_wolf_per_class) shrink();
    check_directions(matrix_, [&](Index j, Entry own) {
      return ridge_[j] > 0 ? p_.ridged_share * own : pooled_floor(j, own);
    });
    factor(matrix_);
    solve();
  }

 private:
  /// The largest class has what the others leave of the training rows' sum.
  void take_means() {
    Index largest = 0;
    for (Index k = 1; k < p_.classes; ++k) largest = count_of(k) > count_of(largest) ? k : largest;
    const Entry* total = entries(p_.moments) + order_ * order_;
    Entry* rest = mean_of(largest);
    const double share = 1.0 / count_of(largest);
    for (Index j = 0; j < order_; ++j) rest[j] = share * total[j];
    for (Index k = 0; k < p_.classes; ++k) {
      if (k == largest) continue;
      take_mean(k);
      const double weight = share * count_of(k);
      for (Index j = 0; j < order_; ++j) rest[j] -= weight * mean_of(k)[j];
    }
  }

  /// Sets `matrix_` and `within_` from the training rows' moments.
  void remove_means() {
    take_means();
    for (Index k = 0; k < p_.classes; k += 2) {
      // Two classes share a pass. A last one is paired with itself, at no weight.
      const Index other = lesser(k + 1, p_.classes - 1);
      const Entry *a = mean_of(k), *b = mean_of(other);
      const double a_count = count_of(k), b_count = other > k ? count_of(other) : 0;
      const Entry* from = k == 0 ? entries(p_.moments) : matrix_;
      for (Index i = 0; i < order_; ++i) {
        const Entry a_sum = a_count * a[i], b_sum = b_count * b[i];
        const Entry* source = from + i * order_;
        Entry* row = matrix_ + i * order_;
        for (Index j = 0; j <= i; ++j) row[j] = source[j] - a_sum * a[j] - b_sum * b[j];
      }
    }
    for (Index j = 0; j < order_; ++j) within_[j] = diagonal(matrix_, j);
    measure_columns(matrix_, 1);
  }

  /// Sets them from the rows of each class.
  void sum_class_scatters() {
    clear(matrix_, order_ * order_);
    clear(within_, order_);
    for (Index k = 0; k < p_.classes; ++k) {
      const double weight = p_.class_weights[k];
      const Entry amount = measure_class(k, spare_);
      const Entry kept = weight * (1 - amount);
      const Entry ridged = weight * amount * varying_ / *entries(p_.columns);
      for (Index i = 0; i < order_; ++i) {
        within_[i] += diagonal(spare_, i);
        ridge_[i] += ridged * diagonal(spare_, i);
        for (Index j = i * order_; j <= i * order_ + i; ++j) matrix_[j] += kept * spare_[j];
      }
    }
  }

  /// Gives the standardized scatter a variance of about 1 along each relation. The means do not
  /// differ there, so the weights are then those of the pseudo-inverse.
  void fill_in_relations() {
    const Entry* square = entries(p_.relations);
    for (Index i = 0; i < order_; ++i) {
      for (Index j = 0; j <= i; ++j)
        matrix_[i * order_ + j] += within_[i] * square[i * order_ + j] * within_[j];
    }
  }

  /// Sets `ridge_` and `kept_` for one amount.
  void shrink() {
    Entry amount = splat(p_.amount), fourth{};
    if (p_.rule == BatchRule::ledoit_wolf) {
      for (Index k = 0; k < p_.classes; ++k) fourth += fourth_powers(k);
    }
    if (p_.rule != BatchRule::fixed)
      amount = estimate(matrix_, varying_, p_.training.count, fourth);
    kept_ = larger(1 - amount, splat(kLeastKept));

    const bool is_diagonal = p_.rule != BatchRule::fixed || p_.is_towards_diagonal;
    Entry trace{};
    for (Index j = 0; j < order_; ++j) {
      if (is_diagonal) {
        ridge_[j] = diagonal(matrix_, j);
      } else if (!p_.is_standardized) {
        ridge_[j] = splat(1.0);
        trace += diagonal(matrix_, j);
      } else {
        ridge_[j] = total_scatter(j);
        trace += is_flat(j) ? Entry{} : diagonal(matrix_, j) / ridge_[j];
      }
    }
    const Entry factor = amount / kept_ * (is_diagonal ? splat(1.0) : trace / *entries(p_.columns));
    for (Index j = 0; j < order_; ++j) ridge_[j] *= factor;
  }

  void solve() {
    Entry* weights = entries(p_.weights);
    Entry* biases = entries(p_.biases);
    const Entry scale = p_.divisor / kept_;
    const Entry* first = mean_of(0);
    clear(weights, padded_order(p_.classes - 1) * order_);
    for (Index k = 1; k < p_.classes; ++k) {
      for (Index j = 0; j < order_; ++j)
        weights[(k - 1) * order_ + j] = scale * (mean_of(k)[j] - first[j]);
    }
    solve_in_place(matrix_, order_, weights, p_.classes - 1);
    biases[0] = splat(p_.log_priors[0]);
    for (Index k = 1; k < p_.classes; ++k) {
      const Entry *own = weights + (k - 1) * order_, *mean = mean_of(k);
      const Entry ends = sum_of(order_, [&](Index j) { return own[j] * (mean[j] + first[j]); });
      biases[k] = p_.log_priors[k] - ends / 2 + check_;
    }
  }

  Entry kept_ = splat(1.0);  // The share of the scatter that shrinkage keeps.
};

void fit_linear(const BatchFit& problem) { LinearFitter(problem).run(); }

void score_linear(const BatchFit& fit, const BatchRows& rows, double* out, Index class_stride) {
  const Index order = rows.order, classes = fit.classes;
  const double *weights = fit.weights, *biases = fit.biases;
  const auto scores_of = [&](Index k) { return entries(out + k * class_stride); };
  for (Index i = 0; i < rows.count; ++i) scores_of(0)[i] = entries(biases)[0];
  for (Index first = 0; first < rows.count; first += kBatchTile) {
    TileRows tested(nullptr, 0);
    for (int i = 0; i < kBatchTile; ++i)
      tested.at[i] = row_of(rows, lesser(first + i, rows.count - 1));
    for (Index k = 1; k < classes; k += kBatchTile) {
      const InnerProducts tile(tested, {entries(weights) + (k - 1) * order, order}, order);
      DAFAST_UNROLL
      for (int i = 0; i < kBatchTile; ++i) {
        DAFAST_UNROLL
        for (int j = 0; j < kBatchTile; ++j) {
          if (first + i < rows.count && k + j < classes)
            scores_of(k + j)[first + i] = tile.at[i][j] + entries(biases)[k + j];
        }
      }
    }
  }
}

}  // namespace
}  // namespace dafast::kernels::batch
