// A tiled, threaded Cholesky factorization in place on one triangle.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// The lower triangle of a symmetric matrix, and then its Cholesky factor L.
///
/// Each run of 24 rows is a standard panel with a lane for each row. Panels are what the register
/// tile reads, so the factorization never packs, and the storage is half that of a square.
class Cholesky {
 public:
  static constexpr Index kLanes = kPanel<double>;

  Cholesky() = default;
  /// Storage to be set through `panel`, with zeros in the lanes past the last row.
  explicit Cholesky(Index order);
  /// diag(scale) `lower` diag(scale) + diag(`diagonal`), from the lower triangle alone.
  Cholesky(const Matrix& lower, const Vector& scale, const Vector& diagonal);
  explicit Cholesky(const Matrix& lower);
  Cholesky copy() const;

  static double bytes(Index order) { return 4.0 * (order + kLanes) * (order + 2 * kLanes); }
  static double factoring_work(Index order) { return double(order) * order * order / 3; }

  Index order() const { return order_; }
  Index panels() const { return ceil_div(order_, kLanes); }
  Index lanes(Index p) const { return std::min(kLanes, order_ - p * kLanes); }
  double* panel(Index p) const { return values_.data() + p * (p + 1) / 2 * kLanes * kLanes; }
  double& operator()(Index i, Index j) const { return panel(i / kLanes)[j * kLanes + i % kLanes]; }

  Vector diagonal() const;
  void add_to_diagonal(double value);
  /// The symmetric matrix, whole.
  Matrix symmetric() const;

  /// Replaces the matrix by L. Returns false, leaving rubbish, unless it is positive definite.
  bool factor();

  // After `factor`. Each row of the argument is one right-hand side.
  Matrix solve_lower(Matrix rows) const;  ///< L^-1 x
  Matrix solve_upper(Matrix rows) const;  ///< L'^-1 x
  Matrix solve(Matrix rows) const;        ///< (L L')^-1 x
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
  void forward(double* strip, Index lanes, Index first_panel) const;
  void backward(double* strip, Index lanes) const;
  Matrix substitute(Matrix rows, bool lower, bool upper) const;
  template <class Use>
  void for_inverse_columns(Index first_panel, const Use& use) const;

  Index order_ = 0;
  Buffer<double> values_;
};

}  // namespace dafast::detail
