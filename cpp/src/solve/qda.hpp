// The solve of quadratic and regularized discriminant analysis.
#pragma once

#include "model/record.hpp"
#include "solve/whitening.hpp"

namespace dafast::detail {

using QuadraticSolution = Solution<QuadraticRecord>;

/// Full pooling is LDA, with its default `tol`. Any less keeps every direction that is not
/// rounding.
inline RankPolicy::Options rank_options(const QuadraticOptions& options) {
  if (options.pooling == 1) return {LinearOptions{}.tol, false};
  return {0, true};
}

/// A Gaussian for each class. The record's statistics are left unset.
Outcome<QuadraticSolution> solve_qda(const RankPolicy& policy, const QuadraticOptions& options,
                                     const Answers& answers);

/// The variances of a class along its principal axes, each to all its digits whatever the units.
Spectrum principal_axes(const Gaussian<double>& gaussian);

}  // namespace dafast::detail
