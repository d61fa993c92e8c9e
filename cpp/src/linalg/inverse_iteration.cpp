// Eigenvectors by inverse iteration. Solving (T - value I) y = x magnifies the part of x along the
// eigenvector of `value` by about 1 / rounding, and the other parts far less.
//
// Close eigenvalues are the hazard: their vectors are all magnified, so each would come out much
// like the last. Every vector is therefore made orthogonal to all the earlier ones after each
// solve. In a tight cluster that can spoil it as an eigenvector, so its residual is measured too,
// and the caller turns to divide and conquer if one is too large.

#include <cmath>

#include "linalg/gram_schmidt.hpp"
#include "linalg/random_start.hpp"
#include "linalg/tridiagonal.hpp"

namespace dafast::detail {
namespace {

/// The first solve leaves a trace of the random start, which the second removes.
constexpr int kFewestSolves = 2;
/// A vector that is not good after this many is in a cluster that more will not resolve.
constexpr int kMostSolves = 5;
/// The largest residual accepted, as a share of the norm: what divide and conquer leaves.
constexpr double kLargestResidual = 4 * kEpsilon;

/// Gaussian elimination of T - shift I, with exchanges of rows.
class ShiftedFactors {
 public:
  /// A pivot below `smallest_pivot` is raised to it, since the matrix is singular on purpose.
  ShiftedFactors(const Tridiagonal& matrix, double shift, double smallest_pivot)
      : steps_(matrix.order()) {
    // The first two entries of the one row that is still to be eliminated.
    double leading = matrix.diagonal[0] - shift;
    double following = matrix.subdiagonal[0];
    for (Index i = 0; i < matrix.order(); ++i) {
      Row pivot_row{leading, following, 0};
      Row other{0, 0, 0};
      if (i + 1 < matrix.order())
        other = {matrix.subdiagonal[i], matrix.diagonal[i + 1] - shift, matrix.subdiagonal[i + 1]};
      Step& step = steps_[i];
      step.exchanged = std::abs(other.first) > std::abs(pivot_row.first);
      if (step.exchanged) std::swap(pivot_row, other);
      if (std::abs(pivot_row.first) < smallest_pivot)
        pivot_row.first = std::copysign(smallest_pivot, pivot_row.first);
      step.row = pivot_row;
      step.multiplier = other.first / pivot_row.first;
      leading = other.second - step.multiplier * pivot_row.second;
      following = other.third - step.multiplier * pivot_row.third;
    }
  }

  /// Replaces x by (T - shift I)^-1 x.
  void solve(double* x) const {
    const Index order = steps_.size();
    for (Index i = 0; i + 1 < order; ++i) {
      if (steps_[i].exchanged) std::swap(x[i], x[i + 1]);
      x[i + 1] -= steps_[i].multiplier * x[i];
    }
    double next = 0;
    double after_next = 0;
    for (Index i = order - 1; i >= 0; --i) {
      const Row& row = steps_[i].row;
      x[i] = (x[i] - row.third * after_next - row.second * next) / row.first;
      after_next = next;
      next = x[i];
    }
  }

 private:
  /// The entries of a row in columns i, i + 1 and i + 2.
  struct Row {
    double first;
    double second;
    double third;
  };
  struct Step {
    Row row;  ///< Of the upper triangular factor.
    double multiplier;
    bool exchanged;
  };

  std::vector<Step> steps_;
};

/// The length of T x - value x.
double residual(const Tridiagonal& matrix, double value, const double* x) {
  double squares = 0;
  for (Index i = 0; i < matrix.order(); ++i) {
    double entry = (matrix.diagonal[i] - value) * x[i];
    if (i > 0) entry += matrix.subdiagonal[i - 1] * x[i - 1];
    if (i + 1 < matrix.order()) entry += matrix.subdiagonal[i] * x[i + 1];
    squares += entry * entry;
  }
  return std::sqrt(squares);
}

/// Turns the start in row i into an eigenvector. Returns whether it is a good one.
bool converge(const Tridiagonal& matrix, double norm, double value, Matrix& vectors, Index i) {
  const ShiftedFactors factors(matrix, value, kEpsilon * norm);
  double* x = &vectors(i, 0);
  for (int solves = 1; solves <= kMostSolves; ++solves) {
    factors.solve(x);
    if (!orthonormalize_row(vectors, i)) return false;
    if (solves >= kFewestSolves && residual(matrix, value, x) <= kLargestResidual * norm)
      return true;
  }
  return false;
}

}  // namespace

std::optional<Matrix> inverse_iteration(const Tridiagonal& matrix, const Vector& values) {
  const double norm = matrix.norm();
  Matrix vectors = allocate(values.size(), matrix.order());
  RandomStart random;
  for (Index i = 0; i < values.size(); ++i) {
    for (Index j = 0; j < matrix.order(); ++j) vectors(i, j) = random.next();
    if (!converge(matrix, norm, values[i], vectors, i)) return std::nullopt;
    checkpoint();
  }
  return vectors;
}

}  // namespace dafast::detail
