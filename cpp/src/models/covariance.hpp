// From statistics and options to the covariance that a model uses.
#pragma once

#include "dafast/linear.hpp"
#include "dafast/quadratic.hpp"
#include "statistics/statistics.hpp"

namespace dafast::detail {

/// A direction that separates classes but does not vary within them gets this share of its
/// between-class spread. It then decides, while the other directions keep eight digits.
constexpr double kSeparatorSpread = 1e-4;

/// keep S + amount diag(target)^2, where S is the sum of the class scatters times `weights()`.
/// Every kind of pooling and shrinkage has this form. All is in the statistics' units.
struct Covariance {
  /// The sums over all classes that every class's covariance draws on, taken once.
  struct Pool {
    explicit Pool(const Statistics& source);
    Scatter scatter;
    Vector squared_means;  ///< Weighted by the counts.
  };

  Covariance(const Statistics& source, Vector class_weights);
  /// `own` times one class's scatter plus `common` times the pool's, at a cost that does not grow
  /// with the classes.
  Covariance(const Statistics& source, Index label, double own, double common = 0,
             const Pool* pool = nullptr);

  /// What each class's scatter is multiplied by.
  Vector weights() const;

  const Statistics* statistics;
  ScatterSum sum;
  Vector deviations;  ///< The root of S's diagonal.
  Vector rounding;    ///< How far rounding of the input moves each column.
  double keep = 1, amount = 0;
  Vector target;

  /// `deviations`, with zero where they are only rounding.
  Vector real_deviations() const;
  Vector ridge() const {
    return amount > 0 ? Vector(std::sqrt(amount) * target) : Vector::Zero(target.size());
  }
  bool has_ridge() const { return amount > 0 && (target > 0).any(); }
  /// The root of the diagonal; zero for a column that is constant up to rounding.
  Vector spreads() const;
  /// The whole matrix, in the caller's units.
  Matrix matrix() const;
  /// `directions` times that matrix, which wide data never forms.
  Matrix times(const Matrix& directions) const;
  /// P S P', measured from the rows if `revisit` is given.
  Matrix project_sum(const Matrix& directions, const Revisit& revisit) const;

 private:
  void measure(const Vector& squared_means);

  Vector weights_;  // Empty for one class.
  Index label_ = 0;
  double own_ = 0, common_ = 0;
};

/// Remembers the last Gram matrix of wide data, which does not depend on the amount of shrinkage.
class RowGramCache {
 public:
  const Matrix& get(const Covariance& covariance, const Vector& scale);

 private:
  Vector weights_, scale_;
  Matrix gram_;
};

/// Checks explicit priors and scales them to sum to 1. A class without rows gets zero.
Vector resolve_priors(const Vector& counts, const std::vector<double>& priors);
void check_shrinkage(const Shrinkage& shrinkage);
void check_shares(const QuadraticOptions& options);

/// What each class's scatter is multiplied by in the pooled covariance.
Vector pooling_weights(const Statistics& statistics, bool unbiased);
Vector pooling_weights(const Statistics& statistics, const LinearOptions& options,
                       const Vector& priors);

/// Spread of the class means in each column; zero where that is only rounding.
Vector between_spreads(const Statistics& statistics);

/// LDA's covariance. `amounts` are from `estimate_shrinkage`.
Covariance pooled_covariance(const Statistics& statistics, const LinearOptions& options,
                             const Vector& priors, const Vector& amounts);

/// Full pooling is LDA, with its default `tol`. Any less keeps all that QDA would.
inline double pooled_tol(const QuadraticOptions& options) {
  return options.pooling == 1 ? LinearOptions{}.tol : 0;
}

/// The covariances of QDA and RDA.
class ClassCovariances {
 public:
  ClassCovariances(const Statistics& statistics, const QuadraticOptions& options);
  Covariance of(Index label, double shrinkage) const;
  /// What a class's own scatter is multiplied by, besides its part in the pool.
  double own_weight(Index label) const;
  /// Columns that are the same in every row.
  Indices constant_columns() const { return where(fallback_ == 0); }

 private:
  const Statistics& statistics_;
  const QuadraticOptions& options_;
  std::optional<Covariance::Pool> pool_;
  double common_weight_ = 0;
  Vector fallback_;  // The target's spread where a class has none of its own.
};

/// The covariance of one class alone, over its count.
Covariance class_covariance(const Statistics& statistics, Index label);

}  // namespace dafast::detail
