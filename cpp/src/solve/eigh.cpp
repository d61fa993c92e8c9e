// With B = L L', the problem A v = value B v is the ordinary one of L^-1 A L'^-1, whose
// eigenvectors are L' v.

#include "dafast/eigh.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/low_rank.hpp"
#include "linalg/standard_form.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "rows/input.hpp"
#include "solve/eigenpairs.hpp"

namespace dafast {
namespace {

using namespace detail;

constexpr Index kLanes = kPanel<double>;

/// At its peak a solve holds two triangles, all the vectors, and a copy of them.
constexpr double kBytesPerEntry = 24;
/// With a unit diagonal, an eigenvalue of B below this many roundings could as well be 0.
constexpr double kRoundingsInB = 4;

/// The rows of the input that panel p of a triangle holds, whole.
Matrix read_panel_rows(const Input& input, Index p, const char* name) {
  const Index first = p * kLanes;
  Matrix rows(std::min(kLanes, input.rows - first), input.cols);
  const bool finite = read_rows(row_range(input, first, rows.rows()), rows.data(), input.cols);
  if (!finite) check_finite(input, name);  // It names the first such entry.
  return rows;
}

/// The largest difference between an entry of panel p's rows and its mirror image in `lower`.
double asymmetry(const Matrix& rows, const PackedTriangle& lower, Index p) {
  double largest = 0;
  for (Index q = p; q < lower.panels(); ++q) {
    const View<double> mirror = lower.tile(q, p);
    for (Index i = 0; i < rows.rows(); ++i) {
      const Index skipped = q == p ? i : 0;  // The entries left of the diagonal.
      const Eigen::Map<Vector> images(&mirror(i, skipped), mirror.cols - skipped);
      const auto entries = rows.row(i).segment(q * kLanes + skipped, images.size()).array();
      largest = std::max(largest, (entries - images).abs().maxCoeff());
    }
  }
  return largest;
}

/// Refuses the first entry of panel p's rows that is more than `allowed` from its mirror image.
void refuse_asymmetry(const Matrix& rows, const PackedTriangle& lower, Index p, double allowed,
                      const char* name) {
  for (Index j = p * kLanes; j < lower.columns(p); ++j) {
    for (Index i = j + 1; i < lower.order(); ++i) {
      const double mirror = rows(j % kLanes, i);
      require(std::abs(lower(i, j) - mirror) <= allowed, name, " is not symmetric: entry (", i,
              ", ", j, ") is ", lower(i, j), " but its mirror is ", mirror);
    }
  }
}

/// Reads the input twice, a few rows at a time: for its lower triangle, and to check the upper.
PackedTriangle read_symmetric(const Input& input, const char* name) {
  check_structure(input, name);
  require(input.rows == input.cols && input.rows > 0, name,
          " must be square and not empty, but it is ", input.rows, " x ", input.cols);
  require_memory(kBytesPerEntry * input.rows * input.rows, "The eigen-decomposition",
                 "Use a smaller matrix.");
  PackedTriangle lower(input.rows);
  const double work = kElementWork * input.rows * input.rows;
  Vector peaks(lower.panels());
  parallel_for(lower.panels(), work, [&](Index p) {
    const Matrix rows = read_panel_rows(input, p, name);
    lower.set_panel(p, view(rows));
    peaks[p] = rows.leftCols(lower.columns(p)).cwiseAbs().maxCoeff();
  });
  // Rounding in a product such as X'X leaves far less asymmetry than this.
  const double allowed = std::sqrt(precision_of(input)) * peaks.maxCoeff();
  parallel_for(lower.panels(), work, [&](Index p) {
    const Matrix rows = read_panel_rows(input, p, name);
    if (asymmetry(rows, lower, p) > allowed) refuse_asymmetry(rows, lower, p, allowed, name);
  });
  return lower;
}

Index wanted(Index n_components, Index order) {
  require(0 <= n_components && n_components <= order, "n_components is ", n_components,
          " but the matrix has order ", order);
  return n_components == 0 ? order : n_components;
}

/// The leading eigenpairs of A, or of L^-1 A L'^-1 given `factor`, if A has a low rank.
std::optional<Spectrum> try_low_rank(const PackedTriangle& a, const Cholesky* factor, Index count) {
  if (count > highest_low_rank(a.order())) return std::nullopt;
  std::optional<Matrix> root = low_rank_root(a);
  if (!root) return std::nullopt;
  if (factor) root = factor->solve_lower(std::move(*root));
  return eigen_from_root(*root, count);
}

}  // namespace

Eigenpairs eigh(const Input& A, Index n_components, const Execution& execution) {
  const Scope scope(execution);
  PackedTriangle a = read_symmetric(A, "A");
  const Index count = wanted(n_components, A.rows);
  std::optional<Spectrum> spectrum = try_low_rank(a, nullptr, count);
  if (!spectrum) spectrum = symmetric_eigen(std::move(a), count);
  return to_eigenpairs(std::move(*spectrum));
}

Eigenpairs generalized_eigh(const Input& A, const Input& B, Index n_components,
                            const Execution& execution) {
  const Scope scope(execution);
  PackedTriangle a = read_symmetric(A, "A");
  Cholesky factor(read_symmetric(B, "B"));
  require(A.rows == B.rows, "A has order ", A.rows, " but B has order ", B.rows);
  const Index count = wanted(n_components, A.rows);

  // With a unit diagonal, the test of definiteness does not depend on units.
  const Vector scale = inverse_or_zero(factor.diagonal().max(0).sqrt());
  a.scale(scale);
  factor.scale(scale);
  if (!factor.factor() || factor.smallest_eigenvalue() < kRoundingsInB * precision_of(B)) {
    fail<SingularMatrix>(
        "B is not positive definite; remove its redundant rows and columns, or add to its "
        "diagonal");
  }

  std::optional<Spectrum> spectrum = try_low_rank(a, &factor, count);
  if (!spectrum) spectrum = symmetric_eigen(standard_form(std::move(a), factor), count);
  spectrum->vectors = scale_columns(factor.solve_upper(std::move(spectrum->vectors)), scale);
  return to_eigenpairs(std::move(*spectrum));
}

}  // namespace dafast
