#include "linalg/canonical_root.hpp"

#include <cmath>
#include <random>

#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

/// Reflections that are applied together, as two matrix products.
constexpr Index kBlock = 2 * kPanel<double>;

/// The unit vector v for which I - 2 v v' takes x to a multiple of the first axis; or zero.
Vector reflection_for(Vector x) {
  x[0] += std::copysign(x.matrix().norm(), x[0]);
  const double length = x.matrix().norm();
  return length > 0 ? Vector(x / length) : x;
}

/// Makes each row of `block` end at its diagonal. Returns the reflections that did, one a row.
Matrix triangularize(Eigen::Ref<Matrix> block) {
  Matrix reflections = zeros(block.rows(), block.cols());
  for (Index i = 0; i < block.rows(); ++i) {
    const Index length = block.cols() - i;
    auto v = reflections.row(i).tail(length);
    v = reflection_for(block.row(i).tail(length));
    for (Index below = i; below < block.rows(); ++below) {
      auto x = block.row(below).tail(length);
      x -= 2 * x.dot(v) * v;
    }
  }
  return reflections;
}

/// Applies the reflections, first to last, to each row.
void reflect(const Matrix& reflections, Eigen::Ref<Matrix> rows) {
  // How much of each reflection a row takes depends on what the earlier ones did to it.
  const Matrix overlaps = product_transposed(reflections, reflections);
  Matrix amounts = 2 * product(view(reflections), transposed(view(rows)));
  for (Index i = 1; i < amounts.rows(); ++i) {
    for (Index earlier = 0; earlier < i; ++earlier)
      amounts.row(i) -= 2 * overlaps(i, earlier) * amounts.row(earlier);
  }
  rows -= product(transposed(view(amounts)), view(reflections));
}

}  // namespace

Probes::Probes(Index count, Index features)
    : count_(count), features_(features), values_(count + features) {
  std::minstd_rand random;  // The standard fixes its output.
  for (double& value : values_) value = random() * 0x1p-30 - 1;
}

Matrix canonical_rotation(Matrix probed) {
  // Householder's factorization probed = L Q, with the reflections gathered in Q'.
  const Index order = probed.rows();
  Matrix gathered = Matrix::Identity(order, order);
  for (Index first = 0; first < order; first += kBlock) {
    const Index rest = order - first, count = std::min(kBlock, rest);
    const Matrix reflections = triangularize(probed.block(first, first, count, rest));
    if (rest > count) reflect(reflections, probed.bottomRightCorner(rest - count, rest));
    reflect(reflections, gathered.rightCols(rest));
    checkpoint();
  }
  const Vector signs =
      (probed.diagonal().transpose().array() < 0).select(-Vector::Ones(order), 1.0);
  return scale_rows(to_matrix(transposed(view(gathered))), signs);
}

Matrix canonical_root(const Matrix& z) {
  if (z.rows() == 0) return z;
  // On standardized columns, one in a large unit cannot drown the others.
  Vector squares = Vector::Zero(z.cols());
  for (Index i = 0; i < z.rows(); ++i) squares += z.row(i).array().square();
  const Probes probes(z.rows(), z.cols());
  Matrix probed = product(probes.vectors(),
                          transposed(view(scale_columns(z, inverse_or_zero(squares.sqrt())))));
  return product(canonical_rotation(std::move(probed)), z);
}

}  // namespace dafast::detail
