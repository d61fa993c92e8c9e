// The implicit QR algorithm with Wilkinson's shift, for small tridiagonal matrices.

#include <cmath>

#include "linalg/tridiagonal.hpp"

namespace dafast::detail {
namespace {

/// Two sweeps an eigenvalue are usual, so this many mean that something is wrong.
constexpr Index kMostSweepsPerValue = 30;
/// A sum of two squares below this may have lost digits to underflow.
constexpr double kTinySquare = 1e-200;

/// Rows of a fixed length are rotated without a loop, while the next rotation is worked out.
using Vectors = Eigen::Array<double, kLargestQrOrder, kLargestQrOrder, Eigen::RowMajor>;
using Row = Eigen::Array<double, 1, kLargestQrOrder>;

void rotate_rows(Vectors& vectors, Index i, double cosine, double sine) {
  const Row upper = vectors.row(i);
  const Row lower = vectors.row(i + 1);
  vectors.row(i) = cosine * upper + sine * lower;
  vectors.row(i + 1) = cosine * lower - sine * upper;
}

/// The eigenvalue of the 2 x 2 block ending at `last` that is nearer its last diagonal entry.
double wilkinson_shift(const double* d, const double* e, Index last) {
  const double gap = (d[last - 1] - d[last]) / 2;
  const double corner = e[last - 1] * e[last - 1];
  return d[last] - corner / (gap + std::copysign(std::sqrt(gap * gap + corner), gap));
}

/// One QR step on rows `first` to `last`, with diagonal d and subdiagonal e. The first rotation
/// puts an entry, the bulge, outside the band, and each later one moves it a row down.
void sweep(double* d, double* e, Index first, Index last, Vectors& vectors) {
  double x = d[first] - wilkinson_shift(d, e, last);
  double bulge = e[first];
  for (Index i = first; i < last; ++i) {
    double scale = 1;
    double square = x * x + bulge * bulge;
    if (square < kTinySquare) {
      scale = std::max(std::abs(x), std::abs(bulge));
      x = scale > 0 ? x / scale : 1;
      bulge = scale > 0 ? bulge / scale : 0;
      square = x * x + bulge * bulge;
    }
    // Written so that the division and the square root, which set the pace, run side by side.
    const double inverse = 1 / square;
    const double radius = std::sqrt(square);
    const double cosine = x * inverse * radius;
    const double sine = bulge * inverse * radius;
    if (i > first) e[i - 1] = radius * scale;
    const double mix = bulge * (d[i + 1] - d[i]) + 2 * x * e[i];
    d[i] += bulge * mix * inverse;
    d[i + 1] -= bulge * mix * inverse;
    e[i] = x * mix * inverse - e[i];
    x = e[i];
    if (i + 1 < last) {
      bulge = sine * e[i + 1];
      e[i + 1] *= cosine;
    }
    rotate_rows(vectors, i, cosine, sine);
  }
}

}  // namespace

void diagonalize_by_qr(double* diagonal, double* subdiagonal, const View<double>& vectors) {
  const Index order = vectors.rows;
  const auto splits_after = [&](Index i) {
    const double neighbours = std::abs(diagonal[i]) + std::abs(diagonal[i + 1]);
    return std::abs(subdiagonal[i]) <= kEpsilon / 2 * neighbours + kNegligibleEntry;
  };
  Vectors rotated;
  for (Index i = 0; i < order; ++i) {
    rotated.row(i) = 0;
    rotated(i, i) = 1;
  }
  Index sweeps = 0;
  Index last = order - 1;
  while (last > 0) {
    Index first = last;
    while (first > 0 && !splits_after(first - 1)) --first;
    if (first == last) {
      --last;
      continue;
    }
    ++sweeps;
    if (sweeps > kMostSweepsPerValue * order)
      fail<SingularMatrix>("the eigen-solve did not converge");
    sweep(diagonal, subdiagonal, first, last, rotated);
  }
  for (Index i = 0; i < order; ++i) std::copy_n(&rotated(i, 0), order, &vectors(i, 0));
}

}  // namespace dafast::detail
