// The default width of a kernel.

#include <cmath>

#include "dafast/gram.hpp"
#include "rows/sparse_origin.hpp"

namespace dafast {
namespace {

using namespace detail;

struct ColumnMoments {
  Vector means, variances;
};

ColumnMoments moments_of(const Input& X) {
  // The sums are taken about values among the entries, so that an offset costs no digits.
  constexpr Index kSampled = 16;
  Indices sample;
  for (Index i = 0; i < X.rows; i += ceil_div(X.rows, kSampled)) sample.push_back(i);
  const Vector point = typical_of_filled_columns(X, sample, [](Index) { return 1.0; });
  const SparseOrigin origin(point);
  const auto add = [&](Index first, Index last, Matrix& sums) {
    for (Index i = first; i < last; ++i) {
      origin.for_each_residual(X, i, [&](Index j, double value) {
        sums(0, j) += value;
        sums(1, j) += value * value;
      });
      if (i % 1024 == 1023) checkpoint();
    }
  };
  const Matrix sums = parallel_sum(X.rows, 2, X.cols, 4 * kElementWork * stored_entries(X), add);
  const Vector offsets = sums.row(0).array() / X.rows;
  return {point + offsets, sums.row(1).array() / X.rows - offsets.square()};
}

/// 1 / `total`, a sum of variances, or 1 if that is zero.
double gamma_from(double total, const Input& X, const ColumnMoments& moments) {
  if (!std::isfinite(total)) check_finite(X);
  require(std::isfinite(total), "the variance of X overflows; rescale it");
  constexpr double kSmallestVariance = 1e-300, kSmallestValue = 1e-130;
  const double largest = moments.means.abs().maxCoeff();
  const bool underflows = total < kSmallestVariance && largest > 0 && largest < kSmallestValue;
  require(!underflows, "the variance of X underflows; rescale it");
  return total > 0 ? 1 / total : 1;
}

}  // namespace

double scale_gamma(const Input& X) {
  check_structure(X);
  if (X.rows == 0 || X.cols == 0) return 1;
  const ColumnMoments moments = moments_of(X);
  const Vector gaps = moments.means - moments.means[0];
  return gamma_from(moments.variances.sum() + (gaps - gaps.mean()).square().sum(), X, moments);
}

double spread_gamma(const Input& X) {
  check_structure(X);
  if (X.rows == 0 || X.cols == 0) return 1;
  const ColumnMoments moments = moments_of(X);
  return gamma_from(moments.variances.sum(), X, moments);
}

double default_gamma(Kernel::Kind kind, const Input& X) {
  switch (kind) {
    case Kernel::Kind::rbf:
    case Kernel::Kind::laplacian: return spread_gamma(X);
    case Kernel::Kind::poly:
    case Kernel::Kind::sigmoid: return scale_gamma(X);
    default: return 1;
  }
}

}  // namespace dafast
