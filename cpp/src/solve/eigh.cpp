#include "dafast/eigh.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/product.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "rows/input.hpp"
#include "solve/eigenpairs.hpp"

namespace dafast {
namespace {

using namespace detail;

Matrix read_symmetric(const Input& input, const char* name) {
  check_structure(input, name);
  require(input.rows == input.cols && input.rows > 0, name,
          " must be square and not empty, but it is ", input.rows, " x ", input.cols);
  require_memory(48.0 * input.rows * input.rows, "The eigen-decomposition",
                 "Use a smaller matrix.");
  Matrix matrix = read_matrix(input);
  check_finite(input, name);
  // Rounding in a product such as X'X leaves far less asymmetry than this.
  const double allowed = std::sqrt(precision_of(input)) * matrix.cwiseAbs().maxCoeff();
  constexpr Index kStrip = kPanel<double>;
  parallel_for(ceil_div(input.rows, kStrip), kElementWork * matrix.size(), [&](Index strip) {
    const Index first = strip * kStrip, count = std::min(kStrip, input.rows - first);
    const Matrix mirror =
        read_matrix(transposed(view(matrix.block(0, first, first + count, count))));
    const auto gaps = (matrix.block(first, 0, count, first + count) - mirror).cwiseAbs();
    if (gaps.maxCoeff() <= allowed) return;
    Index row, col;
    gaps.maxCoeff(&row, &col);
    fail(name, " is not symmetric: entry (", first + row, ", ", col, ") is ",
         matrix(first + row, col), " but its mirror is ", mirror(row, col));
  });
  return matrix;
}

Index wanted(Index n_components, Index order) {
  require(0 <= n_components && n_components <= order, "n_components is ", n_components,
          " but the matrix has order ", order);
  return n_components == 0 ? order : n_components;
}

}  // namespace

Eigenpairs eigh(const Input& A, Index n_components, const Execution& execution) {
  const Scope scope(execution);
  Spectrum spectrum = symmetric_eigen(read_symmetric(A, "A"), wanted(n_components, A.rows));
  return to_eigenpairs(spectrum.values, std::move(spectrum.vectors));
}

Eigenpairs generalized_eigh(const Input& A, const Input& B, Index n_components,
                            const Execution& execution) {
  const Scope scope(execution);
  Matrix a = read_symmetric(A, "A");
  const Matrix b = read_symmetric(B, "B");
  require(A.rows == B.rows, "A has order ", A.rows, " but B has order ", B.rows);
  const Index count = wanted(n_components, A.rows);

  // With a unit diagonal, the test of definiteness does not depend on units.
  const Vector scale = inverse_or_zero(b.diagonal().transpose().array().max(0).sqrt());
  Cholesky factor(b, scale, Vector::Zero(B.rows));
  if (!factor.factor() || factor.smallest_eigenvalue() < 4 * precision_of(B)) {
    fail<SingularMatrix>(
        "B is not positive definite; remove its redundant rows and columns, or add to its "
        "diagonal");
  }
  a = factor.solve_lower(scale_rows(scale_columns(std::move(a), scale), scale));
  a = factor.solve_lower(read_matrix(transposed(view(a))));
  Spectrum spectrum = symmetric_eigen(a, count);
  return to_eigenpairs(spectrum.values,
                       scale_columns(factor.solve_upper(std::move(spectrum.vectors)), scale));
}

}  // namespace dafast
