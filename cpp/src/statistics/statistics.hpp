// The state behind `ClassStatistics`.
#pragma once

#include "dafast/statistics.hpp"
#include "statistics/scatter.hpp"

namespace dafast::detail {

/// Means and scatters are in `units`: a power of two for each column, which is 1 unless the
/// column's squares would overflow or underflow.
struct Statistics {
  bool per_class = true;
  Vector counts;
  /// A class mean is their unrounded sum, so a large offset costs the residuals no digits.
  Matrix means, corrections;
  std::vector<Scatter> scatters;  ///< One for each class, or one for all.
  Vector units;
  double observations = 0;       ///< Rows, each counted by its weight but at least once.
  double precision = kEpsilon;   ///< The relative rounding of the input.
  bool single_products = false;  ///< Whether the scatter has float32's rounding.
  /// Sorted hashes of distinct rows, collected until they show that the data is not wide.
  std::vector<std::uint64_t> fingerprints;

  Index classes() const { return counts.size(); }
  Index features() const { return units.size(); }
  Index classes_seen() const { return (counts > 0).count(); }
  Index fingerprints_wanted() const { return features() + classes(); }
  Index group_of(Index label) const { return per_class ? label : 0; }

  /// Adds classes without rows, up to `n_classes`.
  void resize(Index n_classes, Index n_features);
  /// Adds `step` to a class's mean.
  void move_mean(Index label, const Vector& step);
  void merge(const Statistics& other);

  /// The scatters, each times its class's weight; `weights` is uniform unless `per_class`.
  ScatterSum within(const Vector& weights) const;
  ScatterSum within() const { return within(Vector::Ones(classes())); }
  /// The class means averaged by `shares`, rounded.
  Vector centre(const Vector& shares) const;
  /// The class means less `origin`; zero for a class without rows.
  Matrix means_from(const Vector& origin) const;
};

/// Whether squares and their sums are far from overflow and underflow at this magnitude.
inline bool is_ordinary(double magnitude) {
  return magnitude == 0 || (magnitude > 1e-100 && magnitude < 1e100);
}

}  // namespace dafast::detail
