// Eigenvalues by bisection. The pivots of T - x I include as many negative ones as T has
// eigenvalues below x (Sylvester's law of inertia), so one pass says which half of an interval
// holds the eigenvalue of a given rank, however tightly others crowd round it.

#include <cmath>

#include "linalg/tridiagonal.hpp"

namespace dafast::detail {
namespace {

/// Each pivot waits for a division. Several eigenvalues at once fill that wait.
constexpr Index kBatch = 6;
using Batch = Eigen::Array<double, kBatch, 1>;

/// The interval starts twice as wide as the norm, and ends as narrow as the norm's last bit.
constexpr int kHalvings = std::numeric_limits<double>::digits + 1;
/// A pivot of a batch takes about as long as this many operations.
constexpr double kWorkPerPivot = 300;

/// How many eigenvalues lie above each x.
Batch count_above(const Vector& diagonal, const Vector& squares, const Batch& x) {
  Batch positive = Batch::Zero();
  Batch carried = Batch::Zero();
  for (Index i = 0; i < diagonal.size(); ++i) {
    const Batch pivots = diagonal[i] - x - carried;
    // A pivot of 0 makes the next infinite and the one after ordinary, and the count stays right.
    carried = squares[i] / pivots;
    for (Index k = 0; k < kBatch; ++k) positive[k] += !std::signbit(pivots[k]);
  }
  return positive;
}

}  // namespace

Vector bisect(const Tridiagonal& matrix, Index count) {
  const double norm = matrix.norm();
  // With no square exactly 0, no pivot is 0 / 0.
  const Vector squares = matrix.subdiagonal.square().max(std::numeric_limits<double>::min());
  Vector values(count);
  const Index batches = ceil_div(count, kBatch);
  parallel_for(batches, kWorkPerPivot * kHalvings * matrix.order() * batches, [&](Index batch) {
    const Index first = batch * kBatch;
    Batch low = Batch::Constant(-norm);
    Batch high = Batch::Constant(norm);
    for (int halving = 0; halving < kHalvings; ++halving) {
      const Batch middle = (low + high) / 2;
      const Batch above = count_above(matrix.diagonal, squares, middle);
      for (Index k = 0; k < kBatch; ++k) {
        if (above[k] > first + k) {
          low[k] = middle[k];
        } else {
          high[k] = middle[k];
        }
      }
    }
    for (Index k = 0; k < std::min(kBatch, count - first); ++k)
      values[first + k] = (low[k] + high[k]) / 2;
  });
  return values;
}

}  // namespace dafast::detail
