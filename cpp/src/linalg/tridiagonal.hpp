// Eigen-solves of a symmetric tridiagonal matrix.
//
// They take the matrix to be the reduction of one whose largest entry is about 1. Nothing then
// overflows, and whatever is far below the rounding of 1 may be dropped.
#pragma once

#include <optional>

#include "linalg/symmetric_eigen.hpp"

namespace dafast::detail {

struct Tridiagonal {
  Vector diagonal;
  Vector subdiagonal;  ///< Entry i joins rows i and i + 1. The last is 0.

  Index order() const { return diagonal.size(); }
  /// The largest sum of magnitudes in a row, which no eigenvalue exceeds in magnitude.
  double norm() const {
    Vector sums = diagonal.abs() + subdiagonal.abs();
    sums.tail(order() - 1) += subdiagonal.head(order() - 1).abs();
    return sums.maxCoeff();
  }
};

/// The reduction has already moved the entries by more than this.
constexpr double kNegligibleEntry = kEpsilon / 8;

/// The largest order for `diagonalize_by_qr`. Divide and conquer is faster beyond it.
constexpr Index kLargestQrOrder = 24;

/// Replaces `diagonal` by the eigenvalues, in no order, and destroys `subdiagonal`. Writes an
/// eigenvector to each row of the square `vectors`, whose rows are contiguous.
void diagonalize_by_qr(double* diagonal, double* subdiagonal, const View<double>& vectors);

/// The `count` largest eigenpairs, picked from all of them.
Spectrum divide_and_conquer(Tridiagonal matrix, Index count);

/// The `count` largest eigenvalues, descending.
Vector bisect(const Tridiagonal& matrix, Index count);

/// Orthonormal eigenvectors for the given eigenvalues, one a row; or nothing, if one of them would
/// leave a residual above rounding.
std::optional<Matrix> inverse_iteration(const Tridiagonal& matrix, const Vector& values);

}  // namespace dafast::detail
