// A tiled, threaded Cholesky factorization in place on one triangle.
#pragma once

#include "linalg/packed_triangle.hpp"

namespace dafast::detail {

/// The lower triangle of a symmetric matrix, and then its Cholesky factor L.
/// It works in T, but takes and gives float64.
template <class T>
class CholeskyOf : public TriangleOf<T> {
  using Triangle = TriangleOf<T>;

 public:
  using Triangle::kLanes, Triangle::kTile, Triangle::order, Triangle::size, Triangle::lanes;
  using Triangle::panels, Triangle::panel, Triangle::panel_view, Triangle::tile;
  using Triangle::Triangle;
  CholeskyOf() = default;
  explicit CholeskyOf(Triangle matrix) : Triangle(std::move(matrix)) {}
  CholeskyOf copy() const;

  static double factoring_work(Index order) { return double(order) * order * order / 3; }

  /// Replaces the matrix by L. Returns false, leaving rubbish, unless it is positive definite.
  bool factor();

  // After `factor`. Each row of the argument is one right-hand side.
  Matrix solve_lower(Matrix rows) const;  ///< L^-1 x
  Matrix solve_upper(Matrix rows) const;  ///< L'^-1 x
  Matrix solve(Matrix rows) const;        ///< (L L')^-1 x
  /// L^-1 x, in place, for `count` lanes of a strip (strips.hpp). It holds the rows of the panels
  /// [first_panel, last_panel), and the earlier rows are taken to be zero.
  void forward(T* strip, Index count, Index first_panel, Index last_panel) const;
  /// L^-1.
  Matrix inverse_factor() const;
  /// The last `count` entries of the diagonal of (L L')^-1, which need only the last rows of L.
  Vector inverse_diagonal(Index count) const;
  /// An estimate from above of the smallest eigenvalue of L L', good to a small factor.
  double smallest_eigenvalue() const;

 private:
  void eliminate(Index first_source, Index last_source, Index first_column, Index last_column,
                 Index first_panel, Index last_panel);
  bool finish(Index p, Index first_column, Index last_column);
  void backward(T* strip, Index count) const;
  Matrix substitute(Matrix rows, bool lower, bool upper) const;
  template <class Use>
  void for_inverse_columns(Index first_panel, const Use& use) const;
};

using Cholesky = CholeskyOf<double>;

}  // namespace dafast::detail
