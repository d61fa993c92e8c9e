// M with M A M' = I, for a positive semidefinite A.
#pragma once

#include "linalg/cholesky.hpp"
#include "linalg/product.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace dafast::detail {

/// The inverse Cholesky factor where A is well conditioned; else the eigenvectors that are kept,
/// each over the root of its eigenvalue. Arguments and results hold one vector a row.
class InverseRoot {
 public:
  InverseRoot() = default;

  InverseRoot(Cholesky factor, double smallest_eigenvalue)
      : rank(factor.order()),
        log_determinant(2 * factor.diagonal().log().sum()),
        smallest(smallest_eigenvalue),
        factor_(std::move(factor)) {}

  InverseRoot(const Spectrum& spectrum, const Mask& is_kept) {
    const Indices kept = where(is_kept), dropped = where(!is_kept);
    rank = kept.size();
    const Vector values = spectrum.values(kept);
    log_determinant = values.log().sum();
    if (rank > 0) smallest = values[rank - 1];
    if (!dropped.empty()) largest_dropped = std::max(spectrum.values[dropped[0]], 0.0);
    directions_ =
        scale_rows(spectrum.vectors(kept, all_rows(spectrum.vectors.cols())), values.rsqrt());
    null_space = spectrum.vectors(dropped, all_rows(spectrum.vectors.cols()));
  }

  /// Given M A M' as measured, which is nearly the identity, corrects M so that it is.
  void polish(const Matrix& measured) {
    Cholesky factor(measured);
    if (!factor.factor()) return;
    directions_ = factor.solve_lower(directions_.transpose()).transpose();
    log_determinant += 2 * factor.diagonal().log().sum();
  }

  bool is_triangular() const { return factor_.order() > 0; }
  Matrix matrix() const { return is_triangular() ? factor_.inverse_factor() : directions_; }
  Matrix apply(Matrix x) const {
    return is_triangular() ? factor_.solve_lower(std::move(x)) : product_transposed(x, directions_);
  }
  Matrix apply_transposed(Matrix x) const {
    return is_triangular() ? factor_.solve_upper(std::move(x)) : product(x, directions_);
  }
  /// The pseudo-inverse of A times x.
  Matrix solve(Matrix x) const { return apply_transposed(apply(std::move(x))); }

  Index rank = 0;
  double log_determinant = 0;  ///< Over the directions kept, as is `smallest`.
  double smallest = kInfinity, largest_dropped = 0;
  Matrix null_space;

 private:
  Cholesky factor_;
  Matrix directions_;
};

}  // namespace dafast::detail
