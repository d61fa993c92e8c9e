// A semidefinite matrix of rank r is R'R for an R of r rows, which a Cholesky factorization with
// pivoting finds from only r rows of the matrix. Its eigenvectors lie in the span of R's rows, so
// an eigen-solve of order r gives them.
//
// Those r rows cannot show that the rest of the matrix agrees. So R'R is then compared with every
// entry, and is used only if the two differ by no more than the rounding of a full eigen-solve.

#include "linalg/low_rank.hpp"

#include <cmath>

#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"
#include "linalg/random_start.hpp"

namespace dafast::detail {
namespace {

constexpr Index kLanes = kPanel<double>;

/// Giving up at this share of the order wastes about 1% of a full eigen-solve.
constexpr Index kOrderPerRank = 12;
/// Below this order the full eigen-solve takes only tens of microseconds.
constexpr Index kSmallestOrder = 48;

/// How far R'R may be from A in the Frobenius norm, as a share of A's.
constexpr double kNormTolerance = 16 * kEpsilon;

/// How far entry (i, j) may be, as a share of sqrt(A(i, i) A(j, j)). This test does not depend on
/// units, so it protects rows that are too small to count in the norm. It allows a few roundings
/// in A itself, and one for each term of the sum in R'R.
double entry_tolerance(Index rank) {
  constexpr double kRoundingsInA = 16;
  return (kRoundingsInA + rank) * kEpsilon;
}

/// Adds rows to R until A - R'R has only rounding on its diagonal. Each clears the row and column
/// that have the largest share of their diagonal entry left.
std::optional<Matrix> pivoted_cholesky(const PackedTriangle& a, const Vector& diagonal) {
  const Index order = a.order();
  const Vector inverse = inverse_or_zero(diagonal);
  Matrix root = allocate(highest_low_rank(order), order);
  Vector left = diagonal;
  Vector amounts(root.rows());
  for (Index rank = 0;; ++rank) {
    Index pivot = 0;
    const double share = (left * inverse).maxCoeff(&pivot);
    if (share <= entry_tolerance(rank)) return root.topRows(rank);
    if (rank == root.rows()) return std::nullopt;

    auto row = root.row(rank);
    for (Index j = 0; j < pivot; ++j) row[j] = a(pivot, j);
    for (Index j = pivot; j < order; ++j) row[j] = a(j, pivot);
    for (Index k = 0; k < rank; ++k) amounts[k] = root(k, pivot);
    kernels::active().subtract_rows({root.data(), order, rank, order}, amounts.data(), row.data());
    if (!(row[pivot] > 0)) return std::nullopt;
    row *= 1 / std::sqrt(row[pivot]);
    left -= row.array().square();
    left[pivot] = 0;
    checkpoint();
  }
}

/// Panel p of A - R'R.
Buffer<double> panel_of_errors(const Matrix& root, const PackedTriangle& a, Index p) {
  const View<double> entries = a.panel_view(p);
  Buffer<double> errors(entries.rows * kLanes);
  std::copy_n(entries.data, errors.size(), errors.data());
  const auto own = Buffer<double>::zeros(root.rows() * kLanes);
  copy_rows(column_range(view(root), p * kLanes, entries.cols), own.data(), kLanes);
  multiply(transposed(column_range(view(root), 0, entries.rows)),
           standard_panel(own.data(), root.rows(), entries.cols),
           standard_panel(errors.data(), entries.rows, entries.cols), {Update::subtract});
  return errors;
}

/// Whether R'R passes both tolerances. A NaN fails them.
bool reproduces(const Matrix& root, const PackedTriangle& a, const Vector& diagonal) {
  const Vector lengths = diagonal.sqrt();
  const double unit = 1 / diagonal.maxCoeff();  // Keeps the squares in range.
  const double tolerance = entry_tolerance(root.rows());
  Vector squares = Vector::Zero(a.panels());
  Vector error_squares = Vector::Zero(a.panels());
  Vector excess = Vector::Zero(a.panels());
  parallel_for(a.panels(), 2 * (root.rows() + kElementWork) * a.size(), [&](Index p) {
    const Buffer<double> panel = panel_of_errors(root, a, p);
    double own_squares = 0;
    double own_error_squares = 0;
    double own_excess = 0;
    for (Index j = 0; j < a.columns(p); ++j) {
      const Index top = std::max(j, p * kLanes);  // Of column j's part in this panel.
      const Index count = a.columns(p) - top;
      const Eigen::Map<Vector> entries(&a(top, j), count);
      const Eigen::Map<Vector> errors(panel.data() + j * kLanes + top % kLanes, count);
      const auto allowed = tolerance * lengths[j] * lengths.segment(top, count);
      own_squares += (entries * unit).square().sum();
      own_error_squares += (errors * unit).square().sum();
      own_excess = std::max(own_excess, (errors.abs() - allowed).maxCoeff());
    }
    squares[p] = own_squares;
    error_squares[p] = own_error_squares;
    excess[p] = own_excess;
  });
  const double error = std::sqrt(error_squares.sum() / squares.sum());
  return error <= kNormTolerance && excess.maxCoeff() == 0;
}

}  // namespace

Index highest_low_rank(Index order) { return order < kSmallestOrder ? 0 : order / kOrderPerRank; }

std::optional<Matrix> low_rank_root(const PackedTriangle& a) {
  const Vector diagonal = a.diagonal();
  if (!diagonal.allFinite() || diagonal.minCoeff() < 0) return std::nullopt;
  std::optional<Matrix> root = pivoted_cholesky(a, diagonal);
  if (!root || root->rows() == 0 || !reproduces(*root, a, diagonal)) return std::nullopt;
  return root;
}

std::optional<Spectrum> eigen_from_root(const Matrix& root, Index count) {
  // Any direction outside the root's span is an eigenvector of 0, so random ones fill the basis.
  Matrix basis = allocate(std::max(root.rows(), count), root.cols());
  basis.topRows(root.rows()) = root;
  RandomStart random;
  for (Index i = root.rows(); i < basis.rows(); ++i) {
    for (Index j = 0; j < basis.cols(); ++j) basis(i, j) = random.next();
  }
  for (Index i = 0; i < basis.rows(); ++i) {
    if (!orthonormalize_row(basis, i)) return std::nullopt;
    checkpoint();
  }
  const Matrix coordinates = product_transposed(root, basis);
  Spectrum spectrum = symmetric_eigen(gram(view(coordinates)), count);
  spectrum.vectors = product(spectrum.vectors, basis);
  return spectrum;
}

}  // namespace dafast::detail
