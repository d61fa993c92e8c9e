// From statistics and options to the covariance that a model uses.
#pragma once

#include "dafast/linear.hpp"
#include "dafast/quadratic.hpp"
#include "solve/rank.hpp"

namespace dafast::detail {

/// keep S + amount diag(target)^2, where S is the sum of the class scatters times `weights`.
/// Every kind of pooling and shrinkage has this form. All is in the statistics' units.
struct Covariance {
  /// The sums over all classes that every class's covariance draws on, taken once.
  struct Pool {
    explicit Pool(const Statistics& source);
    Scatter scatter;
    Vector squared_means;  ///< Weighted by the counts.
  };

  Covariance(const RankPolicy& policy, Vector class_weights);
  /// `own` times one class's scatter plus `common` times the pool's, at a cost that does not grow
  /// with the classes.
  Covariance(const RankPolicy& policy, Index label, double own, double common = 0,
             const Pool* pool = nullptr);

  const Statistics* statistics;
  ClassWeights weights;
  ScatterSum sum;
  Vector deviations;       ///< The root of S's diagonal.
  Vector real_deviations;  ///< The same, with zero for a column that is constant or left out.
  Vector magnitudes;       ///< The root mean square of each column.
  double keep = 1, amount = 0;
  Vector target;

  Vector ridge() const {
    return amount > 0 ? Vector(std::sqrt(amount) * target) : Vector::Zero(target.size());
  }
  bool has_ridge() const { return amount > 0 && (target > 0).any(); }
  /// The trace of keep S, with each column in units of its ridge.
  double variance_over_ridge() const {
    return keep * (deviations * inverse_or_zero(ridge())).square().sum();
  }
  /// Whether S is held as a root with fewer rows than columns.
  bool is_wide() const { return sum.is_root() && sum.root_rows() < sum.features(); }
  /// The root of the diagonal; zero for a column that is left out.
  Vector spreads() const;
  /// The whole matrix, in the caller's units.
  Matrix matrix() const;
  /// `directions` times that matrix, which wide data never forms.
  Matrix times(const Matrix& directions) const;

 private:
  void measure(const RankPolicy& policy, const Vector& squared_means);
};

/// What each class's scatter is multiplied by in the pooled covariance.
Vector pooling_weights(const Statistics& statistics, bool unbiased);

/// The pooled covariance, or that of one class, over its count and without shrinkage.
Covariance plain_covariance(const RankPolicy& policy);
Covariance class_covariance(const RankPolicy& policy, Index label);

/// LDA's covariance. `amounts` are from `estimate_shrinkage`.
Covariance pooled_covariance(const RankPolicy& policy, const LinearOptions& options,
                             const Vector& priors, const Vector& amounts);

/// The covariances of QDA and RDA.
class ClassCovariances {
 public:
  ClassCovariances(const RankPolicy& policy, const QuadraticOptions& options);
  Covariance of(Index label, double shrinkage) const;
  /// What a class's own scatter is multiplied by, besides its part in the pool.
  double own_weight(Index label) const;
  /// Columns that are the same in every row.
  Mask constant_columns() const { return fallback_ == 0; }

 private:
  const RankPolicy& policy_;
  const QuadraticOptions& options_;
  std::optional<Covariance::Pool> pool_;
  double common_weight_ = 0;
  Vector fallback_;  // The target's spread where a class has none of its own.
};

}  // namespace dafast::detail
