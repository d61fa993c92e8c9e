// Eigen's decompositions, for the orders at which they are within about 20% of our own or faster.
// Beyond those, Eigen's baseline instruction set and single thread tell against it.
// benchmarks/cpp/decompositions.cpp times both.
#pragma once

#include "linalg/householder.hpp"

namespace dafast::detail {

/// The largest orders for `solve_with_eigen` and `reduce_with_eigen`.
constexpr Index kLargestEigenSolve = 16;
constexpr Index kLargestEigenReduction = 48;

/// The Cholesky factorization of a triangle's diagonal tile, in place: row k holds column k.
/// Returns false unless it is positive definite.
template <class T>
bool factor_tile_with_eigen(const View<T>& tile);

/// The `count` largest eigenpairs, or nothing if Eigen's QR does not converge.
std::optional<Spectrum> solve_with_eigen(const PackedTriangle& matrix, Index count);

/// Replaces a symmetric matrix of order up to kLargestEigenReduction by its eigenvectors, one a
/// row, and sets their descending `values`. It allocates nothing. Returns false if QR does not
/// converge.
bool diagonalize_with_eigen(const View<double>& matrix, double* values);

/// As `reduce_to_tridiagonal`.
Reduction reduce_with_eigen(PackedTriangle matrix);

}  // namespace dafast::detail
