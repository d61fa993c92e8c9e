// Whitening wide, ill-conditioned data. In an orthonormal basis of the kept directions, strong ones
// first, the covariance is nearly diagonal, so that its Cholesky factor loses nothing.

#include "solve/whitening.hpp"

namespace dafast::detail {
namespace {

/// The factor of the products of some columns with each other.
Cholesky factor_gram(const Matrix& columns) {
  Cholesky cholesky(gram(view(columns)));
  if (!cholesky.factor()) fail<SingularMatrix>("the rows are dependent to rounding; raise tol");
  return cholesky;
}

class RowBasisWhitening : public Whitening {
 public:
  RowBasisWhitening(const Whitening& coarse, const Matrix& directions)
      : Whitening(coarse.covariance(), false) {
    const Matrix columns = directions.transpose();
    basis_ = factor_gram(columns).solve_lower(columns).transpose();
    root_ = InverseRoot(factor_gram(correlate(basis_).transpose()), coarse.root().smallest);
    root_.largest_dropped = coarse.root().largest_dropped;
  }

  Matrix dropped_part(Matrix standardized) const override {
    return standardized - product(product_transposed(standardized, basis_), basis_);
  }

 private:
  Matrix whiten(Matrix x) const override { return root_.apply(product_transposed(x, basis_)); }
  Matrix whiten_transposed(Matrix whitened) const override {
    return product(root_.apply_transposed(std::move(whitened)), basis_);
  }

  Matrix basis_;
};

}  // namespace

WhiteningPtr whiten_in_row_basis(const Whitening& coarse, const Matrix& directions) {
  return std::make_unique<RowBasisWhitening>(coarse, directions);
}

}  // namespace dafast::detail
