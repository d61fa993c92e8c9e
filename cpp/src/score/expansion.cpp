#include "score/expansion.hpp"

#include "gram/support_rows.hpp"
#include "linalg/product.hpp"
#include "model/arrays.hpp"

namespace dafast::detail {
namespace {

/// Far from the support, the expansion's own terms cancel, by up to 3 to the degree.
constexpr double kHighestDegree = 8;

Vector bases_of(const Kernel& kernel, const Vector& offset, const OwnedRows& centred) {
  Vector products = Vector::Zero(centred.rows());
  for (Index i = 0; i < centred.rows(); ++i)
    for_each_entry(centred.input(), i, [&](Index j, double v) { products[i] += offset[j] * v; });
  return *kernel.gamma * (offset.square().sum() + products) + kernel.coef0;
}

/// mixes x rows
Matrix combine(const Matrix& mixes, const OwnedRows& rows) {
  if (!rows.is_sparse()) return product(mixes, rows.dense);
  Matrix sums = zeros(mixes.rows(), rows.cols());
  parallel_for(mixes.rows(), kElementWork * mixes.rows() * rows.values.size(), [&](Index k) {
    for (Index i = 0; i < rows.rows(); ++i)
      for_each_entry(rows.input(), i, [&](Index j, double v) { sums(k, j) += mixes(k, i) * v; });
  });
  return sums;
}

}  // namespace

std::unique_ptr<const Expansion> Expansion::of(const KernelForm& form) {
  const double degree = form.kernel.degree;
  const bool is_low_and_whole = degree >= 1 && degree <= kHighestDegree && degree == Index(degree);
  if (form.kernel.kind != Kernel::Kind::poly || !is_low_and_whole || form.axes.bias.size() == 0)
    return nullptr;
  const Input support = form.support->input();
  const Indices rows = all_rows(support.rows);
  Vector origin = central_point(support, rows);
  const OwnedRows centred = OwnedRows::gather(support, rows, origin);
  const double scatter = centred.dense.squaredNorm() + to_vector(centred.values).square().sum();
  if (!((origin - form.origin).square().sum() > scatter / support.rows)) return nullptr;
  auto expansion = std::make_unique<const Expansion>(form, std::move(origin), centred);
  const AffineMap& terms = expansion->terms_;
  if (!terms.weights.allFinite() || !terms.bias.allFinite()) return nullptr;
  return expansion;
}

Expansion::Expansion(const KernelForm& form, Vector origin, const OwnedRows& centred)
    : form_(form),
      degree_(form.kernel.degree),
      origin_(std::move(origin)),
      bases_(bases_of(form.kernel, origin_ - form.origin, centred)),
      terms_(sum_low_orders(centred)),
      scorer_(terms_, terms_.bias.size(), origin_) {}

// The coefficient of shift^k is C(degree, k) times the sum over the support, by its weights, of
// base^(degree - k) + (degree - k) base^(degree - k - 1) gamma u.v.
AffineMap Expansion::sum_low_orders(const OwnedRows& centred) const {
  const Index axes = form_.axes.bias.size(), outputs = 1 + (degree_ + 1) * axes;
  const double gamma = *form_.kernel.gamma;
  AffineMap terms{zeros(outputs, origin_.size()), Vector::Zero(outputs)};
  terms.weights.row(0) = gamma * (origin_ - form_.origin);
  Matrix weighted = form_.axes.weights;
  double binomial = 1;
  for (Index power = 0; power <= degree_; ++power) {
    const Index first = 1 + (degree_ - power) * axes;
    if (power > 0) {
      binomial = binomial * (degree_ - power + 1) / power;
      terms.weights.middleRows(first, axes) = binomial * power * gamma * combine(weighted, centred);
      weighted = scale_columns(std::move(weighted), bases_);
    }
    terms.bias.segment(first, axes) = binomial * weighted.rowwise().sum().transpose();
  }
  terms.bias.segment(1, axes) += form_.axes.bias;
  return terms;
}

KernelForm Expansion::products() const {
  Kernel linear = form_.kernel;
  linear.kind = Kernel::Kind::linear;
  return {linear, form_.support, origin_, {}, {}, {}};
}

Arrays Expansion::arrays() const {
  ArrayWriter out;
  out.vector("expansion_origin", origin_);
  out.vector("expansion_bases", bases_);
  out.matrix("expansion_weights", view(terms_.weights));
  out.vector("expansion_bias", terms_.bias);
  return std::move(out.arrays);
}

Index Expansion::scratch_rows() const {
  return scorer_.outputs() + Buffer<float>::padded(scorer_.scratch_rows());
}

bool Expansion::start(const Input& rows, const kernels::Panel<double>& axes,
                      double* scratch) const {
  const kernels::Panel<double> terms{scratch, axes.stride, scorer_.outputs(), axes.lanes};
  if (!scorer_.score(Batch<double>{rows, terms, scratch + terms.rows * terms.stride, nullptr}))
    return false;
  const auto row = [](const kernels::Panel<double>& panel, Index i) {
    return Eigen::Map<Vector>(panel.data + i * panel.stride, panel.lanes);
  };
  for (Index axis = 0; axis < axes.rows; ++axis) {
    auto sum = row(axes, axis);
    sum.setZero();
    for (Index k = degree_; k >= 0; --k)
      sum = sum * row(terms, 0) + row(terms, 1 + k * form_.axes.bias.size() + axis);
  }
  return true;
}

bool Expansion::to_rests(Index first, const double* shifts,
                         const kernels::Panel<double>& products) const {
  kernels::Activation<double> rest{};
  rest.function = kernels::Function::polynomial_rest;
  rest.gamma = *form_.kernel.gamma;
  rest.degree = degree_;
  rest.of_rows = &bases_[first];
  rest.of_lanes = shifts;
  return loops_for<double>().activate(products, rest);
}

}  // namespace dafast::detail
