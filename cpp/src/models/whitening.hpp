// The one factorization behind LDA, QDA and RDA.
#pragma once

#include "linalg/inverse_root.hpp"
#include "models/covariance.hpp"

namespace dafast::detail {

/// A map W with W'W the (pseudo-)inverse of a covariance, taken on standardized columns.
///
/// Tall data factors the d x d matrix. Wide data factors the Gram matrix of its root Z.
class Whitening {
 public:
  enum class Space { features, rows };

  /// Drops the directions whose standardized singular value is at most `tol`, or is rounding.
  /// With a ridge, `tol` does not apply. The statistics must outlive the whitening.
  Whitening(Covariance covariance, Space space, double tol, const Revisit& revisit,
            RowGramCache& cache);

  /// Row space for a root with fewer rows than columns.
  static Space best_space(const Covariance& covariance);

  /// Adds the dropped directions along which the class means differ, and returns their number.
  Index add_separators();
  Index separators() const { return separators_.rows(); }
  /// Whether such directions are a property of the data, and not of having too few rows.
  bool trusts_separators() const;

  // Arguments and results hold one vector a row, in the statistics' units.
  Matrix apply(Matrix x) const;
  Matrix apply_transposed(Matrix whitened) const;
  Matrix matrix() const;

  const Covariance& covariance() const { return covariance_; }
  const InverseRoot& root() const { return root_; }
  const Vector& spreads() const { return spreads_; }
  /// What standardizes the columns for `root`; zero for those left out.
  const Vector& scale() const { return scale_; }
  Index rank() const;
  /// Whether the squared matrix alone resolves every direction that is kept.
  bool one_pass_suffices() const;
  double log_determinant() const;
  Indices collinear_columns() const;
  /// In row space, Z x for standardized x, and its transpose.
  Matrix correlate(const Matrix& standardized) const;
  Matrix combine(const Matrix& mixes) const;

 private:
  /// What W x is, with M the inverse root that is factored, and G = Z Z'.
  enum class Form {
    features,         ///< M x
    rows,             ///< a = G^-1 Z x
    rows_with_ridge,  ///< a = (G + I)^-1 Z x, then x - Z'a: a distance free of cancellation
    row_basis,        ///< M B x, with B an orthonormal basis of ill-conditioned rows
  };

  void factor_features(double tol, const Revisit& revisit);
  void factor_rows(double tol, RowGramCache& cache);
  bool try_cholesky(Cholesky matrix, double needed);
  void factor_in_row_basis();
  // These take standardized vectors, and leave out the separators.
  Matrix whiten(Matrix x) const;
  Matrix whiten_transposed(Matrix whitened) const;
  Matrix dropped_part(Matrix standardized) const;

  Covariance covariance_;
  bool ridge_;
  Form form_;
  Vector spreads_, scale_;
  InverseRoot root_;
  Matrix row_basis_;
  Matrix separators_;
};

}  // namespace dafast::detail
