// Eigen's decompositions take seconds to compile, so they are instantiated in this file alone.

#include "linalg/small_orders.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace dafast::detail {
namespace {

/// A column-major matrix on the stack.
using Small = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor,
                            kLargestEigenReduction, kLargestEigenReduction>;
static_assert(kLargestEigenSolve <= kLargestEigenReduction);

}  // namespace

template <class T>
bool factor_tile_with_eigen(const View<T>& tile) {
  using Tile = Eigen::MatrixX<T>;
  Eigen::Map<Tile, 0, Eigen::OuterStride<>> lower(tile.data, tile.cols, tile.rows,
                                                  Eigen::OuterStride<>(tile.row_stride));
  const Eigen::LLT<Eigen::Ref<Tile>> factor(lower);
  // Eigen takes NaN and infinity for positive.
  return factor.info() == Eigen::Success && lower.diagonal().allFinite();
}

template bool factor_tile_with_eigen(const View<double>&);
template bool factor_tile_with_eigen(const View<float>&);

bool diagonalize_with_eigen(const View<double>& matrix, double* values) {
  const Index order = matrix.rows;
  Small lower = Small::Zero(order, order);
  for (Index j = 0; j < order; ++j) {
    for (Index i = j; i < order; ++i) lower(i, j) = matrix(i, j);
  }
  const Eigen::SelfAdjointEigenSolver<Small> solver(lower);
  for (Index i = 0; i < order; ++i) {
    const Index from = order - 1 - i;  // Eigen's ascend.
    values[i] = solver.eigenvalues()[from];
    for (Index j = 0; j < order; ++j) matrix(i, j) = solver.eigenvectors()(j, from);
  }
  return solver.info() == Eigen::Success;
}

std::optional<Spectrum> solve_with_eigen(const PackedTriangle& matrix, Index count) {
  const Index order = matrix.order();
  Spectrum spectrum{Vector(order), Matrix(order, order)};
  for (Index i = 0; i < order; ++i) {
    for (Index j = 0; j <= i; ++j) spectrum.vectors(i, j) = matrix(i, j);
  }
  if (!diagonalize_with_eigen(view(spectrum.vectors), spectrum.values.data())) return std::nullopt;
  spectrum.truncate(count);
  return spectrum;
}

Reduction reduce_with_eigen(PackedTriangle matrix) {
  // Eigen clears columns from the first, and we clear rows from the last. Reversing the order of
  // both rows and columns turns one into the other.
  const Index order = matrix.order();
  const Index last = order - 1;
  Small reversed = Small::Zero(order, order);
  for (Index j = 0; j < order; ++j) {
    for (Index i = j; i < order; ++i) reversed(last - j, last - i) = matrix(i, j);
  }
  const Eigen::Tridiagonalization<Small> reduced(reversed);
  const Small& packed = reduced.packedMatrix();
  const auto taus = reduced.householderCoefficients();

  Reduction result{{Vector(order), Vector::Zero(order)}, std::move(matrix), Vector::Zero(order)};
  std::fill_n(result.reflections.panel(0), result.reflections.size(), 0.0);
  for (Index i = 0; i < order; ++i) {
    const Index column = last - i;
    result.tridiagonal.diagonal[i] = packed(column, column);
    if (i == 0) continue;
    result.tridiagonal.subdiagonal[i - 1] = packed(column + 1, column);
    result.taus[i] = taus[column];
    if (result.taus[i] == 0) continue;  // No reflection was needed.
    result.reflections(i, i - 1) = 1;
    for (Index j = 0; j < i - 1; ++j) result.reflections(i, j) = packed(last - j, column);
  }
  return result;
}

}  // namespace dafast::detail
