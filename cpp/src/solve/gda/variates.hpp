// From a regression, through LDA's solver, to a kernel model.
#pragma once

#include "model/record.hpp"
#include "solve/gda/regression.hpp"
#include "solve/rank.hpp"

namespace dafast::detail {

/// The canonical variates of a regression: combinations of its outputs whose within-class
/// scatter, ridge included, is diagonal.
struct Variates {
  /// With less than this unexplained, the classes have collapsed to points, and LDA treats the
  /// variate as a separator.
  static constexpr double kCollapsed = kSeparatorSpread * kSeparatorSpread;

  explicit Variates(const Regression& regression);

  Matrix mixes;                   ///< variates x classes
  Vector explained, unexplained;  ///< The squared canonical correlations, and one less each.
};

/// A kernel model before its calibration.
class KernelAxes {
 public:
  /// `form` has all but its maps.
  KernelAxes(KernelForm form, const Regression& regression, const Vector& counts,
             const KernelOptions& options);

  const Variates& variates() const { return variates_; }
  const Matrix& centroids() const { return record_.centroids; }
  /// The scores on every axis of rows with these outputs of the regression.
  Matrix project(const Matrix& outputs) const;
  Solution<KernelRecord> calibrated(double temperature) const;

 private:
  Variates variates_;
  AffineMap from_outputs_;
  KernelForm form_;
  KernelRecord record_;
};

}  // namespace dafast::detail
