// The symmetric eigen-solve.
#pragma once

#include <functional>

#include "linalg/matrix.hpp"

namespace dafast::detail {

struct Spectrum {
  Vector values;   ///< Descending.
  Matrix vectors;  ///< Orthonormal, one a row.

  Index count_above(double limit) const { return (values > limit).count(); }
  void truncate(Index count) {
    values.conservativeResize(count);
    vectors.conservativeResize(count, Eigen::NoChange);
  }
};

/// The `count` largest eigenpairs of a finite symmetric matrix, given its lower triangle.
Spectrum symmetric_eigen(const Matrix& lower, Index count);
inline Spectrum symmetric_eigen(const Matrix& lower) {
  return symmetric_eigen(lower, lower.rows());
}

/// Given directions V, one a row, returns (Z V')'(Z V') computed from Z itself.
using Remeasure = std::function<Matrix(const Matrix& directions)>;

/// The spectrum of `lower` = Z'Z with the accuracy of an SVD of Z, down to eigenvalues of
/// `negligible`. Forming Z'Z buries its small eigenvalues in rounding, so their subspace is
/// measured again from Z, as often as needed. Well-conditioned Z never pays for that.
Spectrum graded_eigen(const Matrix& lower, const Remeasure& remeasure, double negligible);

/// The squared singular values and right singular vectors of `z`, above `relative` times the
/// largest.
Spectrum right_singular(const Matrix& z, double relative);

}  // namespace dafast::detail
