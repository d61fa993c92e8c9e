// A class's inverse covariance is B'B, with B its weights in the caller's units. Rotating the rows
// of B until they are orthogonal leaves each one a principal axis over its standard deviation.

#include <cmath>

#include "solve/qda.hpp"

namespace dafast::detail {
namespace {

Matrix inverse_root_of(const Gaussian<double>& gaussian) {
  Matrix root = gaussian.weights;
  if (gaussian.metric == Metric::low_rank) {
    const Index d = root.cols();
    require_square_fits(d, 4);
    const Matrix precision = Matrix::Identity(d, d) - gram(view(root));
    Cholesky cholesky(precision);
    if (!cholesky.factor()) fail<SingularMatrix>("the covariance is singular to rounding");
    root = cholesky.symmetric().triangularView<Eigen::Upper>();
  }
  root = scale_columns(std::move(root), gaussian.scale);
  // A column that is left out has a row of zeros.
  return gather_rows(view(root), where(root.array().abs().rowwise().maxCoeff().transpose() > 0));
}

/// Jacobi's one-sided method. Unlike an eigen-solve of B'B, it is as accurate in each column as
/// that column's own unit allows.
void orthogonalize(Matrix& rows) {
  constexpr int kMostSweeps = 60;  // It converges quadratically, in about ten.
  const double tolerance = 4 * kEpsilon * std::sqrt(double(rows.cols()));
  Vector spare(rows.cols());
  bool rotated = true;
  for (int sweep = 0; rotated && sweep < kMostSweeps; ++sweep) {
    rotated = false;
    for (Index i = 1; i < rows.rows(); ++i) {
      for (Index j = 0; j < i; ++j) {
        auto a = rows.row(i).array(), b = rows.row(j).array();
        const double aa = a.square().sum(), bb = b.square().sum(), ab = (a * b).sum();
        if (std::abs(ab) <= tolerance * std::sqrt(aa) * std::sqrt(bb)) continue;
        const double ratio = (bb - aa) / (2 * ab);
        const double tangent =
            std::copysign(1.0, ratio) / (std::abs(ratio) + std::hypot(1.0, ratio));
        const double cosine = 1 / std::hypot(1.0, tangent), sine = cosine * tangent;
        spare = cosine * a - sine * b;
        b = sine * a + cosine * b;
        a = spare;
        rotated = true;
      }
      checkpoint();
    }
  }
}

}  // namespace

Spectrum principal_axes(const Gaussian<double>& gaussian) {
  constexpr double kWellConditioned = 1e-6;  // An eigen-solve keeps ten digits up to here.
  Matrix rows = inverse_root_of(gaussian);
  if (rows.rows() == 0) return {Vector(), rows};
  // In a unit in which the squares neither overflow nor underflow.
  const double unit = std::ldexp(1.0, std::ilogb(rows.cwiseAbs().maxCoeff()));
  rows /= unit;
  const Spectrum mixes = symmetric_eigen(gram(transposed(view(rows))));
  if (mixes.values.minCoeff() > kWellConditioned * mixes.values[0]) {
    rows = product(mixes.vectors, rows);
  } else {
    orthogonalize(rows);
  }

  const Vector lengths = squared_row_norms(rows).sqrt();
  Indices order = where(lengths > 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return lengths[a] < lengths[b]; });
  const Vector kept = lengths(order);
  return {(kept * unit).inverse().square(),
          scale_rows(gather_rows(view(rows), order), kept.inverse())};
}

}  // namespace dafast::detail
