// The state behind `ClassStatistics`.
#pragma once

#include "dafast/statistics.hpp"
#include "runtime/lazy.hpp"
#include "statistics/recording.hpp"
#include "statistics/scatter.hpp"

namespace dafast::detail {

/// Means and scatters are in `units`: a power of two for each column, which is 1 unless the
/// column's squares would overflow or underflow.
struct Statistics {
  // For each class: the sum of its weights, the sum of their squares, and the rows that have any.
  Vector counts, squared_weights, rows;
  /// A class mean is their unrounded sum, so a large offset costs the residuals no digits.
  Matrix means, corrections;
  Vector units;

  std::vector<Scatter> scatters;
  bool by_class = true;  ///< Whether there is a scatter for each class, or one for all.
  /// What the caller asked for. A pooled scatter is kept by class while the rank policy needs that.
  bool per_class = true;
  bool has_scatter = true;  ///< False if a file left the scatters out, so that they are empty.

  Recording recording;
  double type_epsilon = kEpsilon;  ///< The relative rounding of the coarsest type of input.
  bool only_float32 = false;       ///< Whether all the rows were of float32.
  bool float32_products = false;   ///< Whether the scatter has float32's rounding.

  /// Set once these statistics have been saved; see statistics/saved_form.hpp.
  Lazy<std::shared_ptr<const Statistics>> saved_form;

  Index classes() const { return counts.size(); }
  Index features() const { return units.size(); }
  Index classes_seen() const { return (counts > 0).count(); }
  Index scatter_of(Index label) const { return by_class ? label : 0; }

  /// The rows that a class, or all of them, count for in a divisor or an estimate of shrinkage.
  /// Whole weights are repeated rows, and weights that sum to 1 are not one row.
  double effective_rows(Index label) const;
  double effective_rows() const;

  /// Adds classes without rows, up to `n_classes`.
  void resize(Index n_classes, Index n_features);
  /// Adds `step` to a class's mean.
  void move_mean(Index label, const Vector& step);
  void merge(const Statistics& other);
  /// Adds up the classes' scatters.
  void pool();
  /// A copy with class k moved to `positions[k]`.
  Statistics renumbered(Span<const std::int32_t> positions, Index n_classes) const;

  /// Throws `RowsNeeded` unless `has_scatter`.
  void require_scatter() const;
  /// The scatters, each times its class's weight; `weights` is uniform unless `by_class`.
  ScatterSum within(const Vector& weights) const;
  ScatterSum within() const { return within(Vector::Ones(classes())); }
  /// The class means averaged by `shares`, rounded.
  Vector centre(const Vector& shares) const;
  /// The class means less `origin`; zero for a class without rows.
  Matrix means_from(const Vector& origin) const;
  /// The class means less their average by `shares`.
  Matrix centred_means(const Vector& shares) const;

  /// Each column's spread as it would be without a few outlying rows, if they make up nearly all
  /// of the spread in `deviations`; else that spread itself.
  Vector spreads_without_outliers(const Vector& deviations) const;
};

/// Whether squares and their sums are far from overflow and underflow at this magnitude.
inline bool is_ordinary(double magnitude) {
  return magnitude == 0 || (magnitude > 1e-100 && magnitude < 1e100);
}

}  // namespace dafast::detail
