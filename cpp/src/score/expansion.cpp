#include "score/expansion.hpp"

#include "gram/support_rows.hpp"
#include "linalg/product.hpp"
#include "model/arrays.hpp"

namespace dafast::detail {
namespace {

/// A ratio that is zero but for rounding is raised to this, so that its fractional powers are real.
constexpr double kLeastRatio = 1e-12;

double middle_of(const KernelForm& form, const Vector& origin) {
  return *form.kernel.gamma * (origin - form.origin).square().sum() + form.kernel.coef0;
}

Vector products_with(const Vector& offset, const OwnedRows& rows) {
  Vector products = Vector::Zero(rows.rows());
  for (Index i = 0; i < rows.rows(); ++i)
    for_each_entry(rows.input(), i, [&](Index j, double v) { products[i] += offset[j] * v; });
  return products;
}

/// Whether the expansion keeps its digits where a kernel value is near zero. A fractional power
/// divides by each base. One below 1 is also steep at zero, so `coef0` must keep it from there.
bool suits_degree(const Kernel& kernel, double middle, const Vector& bases) {
  constexpr double kLeastShare = 1e-7;  // Of the middle, whose rounding every value has.
  if (kernel.degree == std::floor(kernel.degree)) return true;
  const double least = kLeastShare * middle;
  return bases.minCoeff() > least && (kernel.degree > 1 || kernel.coef0 > least);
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
  if (form.kernel.kind != Kernel::Kind::poly || form.kernel.degree == 0 ||
      form.axes.bias.size() == 0)
    return nullptr;
  const Input support = form.support->input();
  const Indices rows = all_rows(support.rows);
  Vector origin = central_point(support, rows);
  const OwnedRows centred = OwnedRows::gather(support, rows, origin);
  const double scatter = centred.dense.squaredNorm() + to_vector(centred.values).square().sum();
  const double spread = std::sqrt(scatter / support.rows);
  const double offset = (origin - form.origin).matrix().norm();
  // About how much the bases and the products u.v vary. Under a `coef0` of 1, which is gamma times
  // the squared spread by default, the middle passes this where the offset passes the spread.
  const double variation = *form.kernel.gamma * spread * std::max(2 * spread, offset);
  if (!(std::abs(middle_of(form, origin)) > variation)) return nullptr;
  auto expansion = std::make_unique<const Expansion>(form, std::move(origin), centred);
  if (!suits_degree(form.kernel, expansion->middle_, expansion->bases_)) return nullptr;
  const AffineMap& terms = expansion->terms_;
  if (!terms.weights.allFinite() || !terms.bias.allFinite()) return nullptr;
  return expansion;
}

Expansion::Expansion(const KernelForm& form, Vector origin, const OwnedRows& centred)
    : form_(form),
      origin_(std::move(origin)),
      middle_(middle_of(form, origin_)),
      bases_(middle_ + *form.kernel.gamma * products_with(origin_ - form.origin, centred)),
      terms_(sum_low_orders(centred)),
      scorer_(terms_, terms_.bias.size(), origin_) {}

// Over ratio^(degree - 1), the low orders are base^(degree - 1) (ratio base + degree step), which
// is affine in u.
AffineMap Expansion::sum_low_orders(const OwnedRows& centred) const {
  const double gamma = *form_.kernel.gamma, degree = form_.kernel.degree;
  const Matrix weighted = scale_columns(form_.axes.weights, bases_.pow(degree - 1));
  const Vector at_origin = scale_columns(weighted, bases_).rowwise().sum().transpose();
  const Vector of_excess = scale_columns(weighted, bases_ - middle_).rowwise().sum().transpose();
  const Vector of_ratio = at_origin - degree * of_excess;

  const Index axes = at_origin.size();
  AffineMap terms{allocate(1 + axes, origin_.size()), Vector(1 + axes)};
  terms.weights.row(0) = gamma / middle_ * (origin_ - form_.origin);
  terms.weights.bottomRows(axes) = degree * gamma * combine(weighted, centred);
  for (Index k = 0; k < axes; ++k) terms.weights.row(1 + k) += of_ratio[k] * terms.weights.row(0);
  terms.bias << 1, at_origin;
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
  out.vector("expansion_excess", Vector(bases_ - middle_));
  out.matrix("expansion_slopes", view(terms_.weights));
  out.vector("expansion_intercepts", terms_.bias);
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
  const View<double> values = view_of(terms), sums = view_of(axes);
  for (Index i = 0; i < axes.lanes; ++i) {
    double& ratio = values(0, i);
    if (std::abs(ratio) < kLeastRatio) ratio = kLeastRatio;
    const double power = std::pow(ratio, form_.kernel.degree - 1);
    for (Index axis = 0; axis < axes.rows; ++axis) sums(axis, i) += power * values(1 + axis, i);
  }
  return true;
}

bool Expansion::to_rests(Index first, const double* ratios,
                         const kernels::Panel<double>& products) const {
  kernels::Activation<double> rest{};
  rest.function = kernels::Function::polynomial_rest;
  rest.gamma = *form_.kernel.gamma;
  rest.degree = form_.kernel.degree;
  rest.coef0 = middle_;
  rest.of_rows = &bases_[first];
  rest.of_lanes = ratios;
  return loops_for<double>().activate(products, rest);
}

}  // namespace dafast::detail
