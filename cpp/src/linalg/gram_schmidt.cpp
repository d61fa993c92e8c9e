#include "linalg/gram_schmidt.hpp"

namespace dafast::detail {
namespace {

/// A projection that leaves this share of the length has magnified its own rounding very little.
/// One that leaves less is repeated.
constexpr double kEnoughLeft = 0.7;
/// Two are enough, unless the first leaves only rounding.
constexpr int kMostProjections = 3;

}  // namespace

bool orthonormalize_row(Matrix& rows, Index i) {
  auto row = rows.row(i);
  row /= row.cwiseAbs().maxCoeff();  // So that its squares neither overflow nor vanish.
  const kernels::Panel<const double> basis{rows.data(), rows.cols(), i, rows.cols()};
  Vector amounts(i);
  double length = row.norm();
  for (int projection = 0; projection < kMostProjections; ++projection) {
    kernels::active().dot_rows(basis, row.data(), amounts.data());
    kernels::active().subtract_rows(basis, amounts.data(), row.data());
    const double left = row.norm();
    if (left > kEnoughLeft * length) {
      row /= left;
      return true;
    }
    length = left;
  }
  return false;
}

}  // namespace dafast::detail
