// The symmetric eigen-solve.
#pragma once

#include "linalg/packed_triangle.hpp"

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
/// The same, working in the matrix's own storage.
Spectrum symmetric_eigen(PackedTriangle matrix, Index count);

/// The squared singular values and right singular vectors of `z`, above `relative` times the
/// largest.
Spectrum right_singular(const Matrix& z, double relative);

}  // namespace dafast::detail
