// The eigen-solve has three stages: reduce the matrix to tridiagonal form (householder.hpp), solve
// that (tridiagonal.hpp), and reflect the wanted vectors back. This file chooses among the methods.

#include "linalg/symmetric_eigen.hpp"

#include <cmath>

#include "linalg/householder.hpp"
#include "linalg/small_orders.hpp"
#include "linalg/tridiagonal.hpp"

namespace dafast::detail {
namespace {

/// Inverse iteration keeps each vector orthogonal to all the earlier ones. Divide and conquer is
/// faster unless the order is this many times the number of vectors.
constexpr Index kOrderPerFewVector = 7;

/// A power of two that is safe to invert.
constexpr int kSmallestExponent = -1000;

void require_room(Index order) {
  // Divide and conquer holds all the vectors, and beside them a packed copy or the wanted ones.
  const double vectors = 2 * 8.0 * order * order;
  require_memory(PackedTriangle::bytes(order) + vectors, "The eigen-decomposition",
                 "Use a smaller matrix.");
}

/// Divides by a power of two, which is exact, to bring the largest entry near 1. Returns it.
double normalize(PackedTriangle& matrix) {
  const auto entries = [&](Index p) {
    return Eigen::Map<Vector>(matrix.panel(p), matrix.columns(p) * PackedTriangle::kLanes);
  };
  const double work = kElementWork * matrix.size();
  Vector peaks(matrix.panels());
  parallel_for(matrix.panels(), work, [&](Index p) {
    const bool finite = (entries(p) * 0).sum() == 0;  // Infinity times 0 is NaN.
    require(finite, "values overflow in the eigen-solve; rescale the data");
    peaks[p] = entries(p).abs().maxCoeff();
  });
  const double largest = peaks.maxCoeff();
  if (largest == 0) return 1;
  const double unit = std::ldexp(1.0, std::max(std::ilogb(largest), kSmallestExponent));
  parallel_for(matrix.panels(), work, [&](Index p) { entries(p) *= 1 / unit; });
  return unit;
}

Spectrum tridiagonal_eigen(const Tridiagonal& matrix, Index count) {
  const bool few = matrix.order() > kLargestQrOrder && count * kOrderPerFewVector <= matrix.order();
  if (few) {
    Vector values = bisect(matrix, count);
    std::optional<Matrix> vectors = inverse_iteration(matrix, values);
    if (vectors) return {std::move(values), std::move(*vectors)};
  }
  return divide_and_conquer(matrix, count);
}

Spectrum normalized_eigen(PackedTriangle matrix, Index count) {
  if (matrix.order() <= kLargestEigenSolve) {
    std::optional<Spectrum> spectrum = solve_with_eigen(matrix, count);
    if (spectrum) return std::move(*spectrum);
  }
  const Reduction reduction = reduce_to_tridiagonal(std::move(matrix));
  Spectrum spectrum = tridiagonal_eigen(reduction.tridiagonal, count);
  spectrum.vectors = reflect_back(reduction, std::move(spectrum.vectors));
  return spectrum;
}

}  // namespace

Spectrum symmetric_eigen(PackedTriangle matrix, Index count) {
  if (count == 0) return {Vector(0), Matrix(0, matrix.order())};
  const double unit = normalize(matrix);
  Spectrum spectrum = normalized_eigen(std::move(matrix), count);
  spectrum.values *= unit;
  return spectrum;
}

Spectrum symmetric_eigen(const Matrix& lower, Index count) {
  require_room(lower.rows());
  return symmetric_eigen(PackedTriangle(lower), count);
}

}  // namespace dafast::detail
