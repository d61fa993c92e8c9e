#include "gram/support_rows.hpp"

#include <cmath>

#include "rows/precision.hpp"
#include "rows/sparse_origin.hpp"

namespace dafast::detail {
namespace {

using Kind = Kernel::Kind;
using kernels::Panel;

Vector squared_norms(const OwnedRows& rows) {
  if (!rows.is_sparse()) return squared_row_norms(rows.dense);
  Vector norms = Vector::Zero(rows.rows());
  for (Index i = 0; i < rows.rows(); ++i)
    for_each_entry(rows.input(), i, [&](Index, double value) { norms[i] += value * value; });
  return norms;
}

/// Gives each row a length of 1, or leaves it at 0. One whose length overflows becomes NaN.
void normalize(OwnedRows& rows, const Vector& squared) {
  const Vector factors = squared.isFinite().select(inverse_or_zero(squared.sqrt()), NAN);
  if (!rows.is_sparse()) rows.dense = scale_rows(std::move(rows.dense), factors);
  for (Index i = 0; i < rows.rows() && rows.is_sparse(); ++i) {
    for (Index at = rows.offsets[i]; at < rows.offsets[i + 1]; ++at) rows.values[at] *= factors[i];
  }
}

template <class T>
Eigen::Map<VectorOf<T>> as_vector(T* data, Index size) {
  return {data, size};
}

/// The same for the lanes of a panel. Returns false if a length is out of range.
template <class T>
bool normalize(const Panel<T>& samples, T* squared) {
  auto factors = as_vector(squared, samples.lanes);
  const bool may_have_underflowed = std::is_same_v<T, float> && (factors < T(1e-30)).any();
  if (!factors.allFinite() || may_have_underflowed) return false;
  factors = (factors > 0).select(factors.sqrt().inverse(), T{0});
  for (Index j = 0; j < samples.rows; ++j)
    as_vector(samples.data + j * samples.stride, samples.lanes) *= factors;
  factors.setOnes();
  return true;
}

/// Whether the products of rows with these squared norms are all finite.
template <class T>
bool have_finite_products(const T* a, Index a_count, const T* b, Index b_count) {
  using Norms = Eigen::Map<const VectorOf<T>>;
  return std::isfinite(Norms(a, a_count).sum() + Norms(b, b_count).sum());
}

}  // namespace

Vector central_point(const Input& X, Span<const Index> rows) {
  constexpr Index kSampled = 256;  // Any point among the rows will do.
  Indices sample;
  for (Index i = 0; i < rows.size; i += ceil_div(rows.size, kSampled)) sample.push_back(rows[i]);
  Vector mean = Vector::Zero(X.cols);
  for (const Index row : sample)
    for_each_entry(X, row, [&](Index j, double value) { mean[j] += value / sample.size(); });
  if (X.scalar == Scalar::float32) mean = float32::rounded(mean);
  if (X.is_sparse()) {
    const Vector typical = typical_of_filled_columns(X, sample, [](Index) { return 1.0; });
    mean = (typical != 0).select(mean, 0.0);
  }
  return mean.isFinite().select(mean, 0.0);
}

SupportRows::SupportRows(const Kernel& kernel, const Input& X, Span<const Index> rows,
                         bool may_shift)
    : kernel_(kernel), origin_(Vector::Zero(X.cols)), centred_{Matrix(0, X.cols)} {
  check_kernel(kernel);
  if (is_precomputed()) {
    columns_.assign(rows.begin(), rows.end());
    return;
  }
  if (kernel.kind == Kind::rbf || (kernel.kind == Kind::linear && may_shift))
    origin_ = central_point(X, rows);
  centre(X, rows);
  if (!by_differences_ || (origin_ == 0).all()) return;
  // No point is near all the rows, and differences need none.
  origin_.setZero();
  centre(X, rows);
}

SupportRows::SupportRows(const KernelForm& form)
    : kernel_(form.kernel),
      origin_(form.origin),
      columns_(form.support_columns),
      centred_{Matrix(0, form.origin.size())} {
  if (form.support) centre(form.support->input(), all_rows(form.support->rows()));
}

KernelForm SupportRows::form(const Input& X, Span<const Index> rows) const {
  KernelForm form{kernel_, nullptr, origin_, columns_, {}, {}};
  if (!is_precomputed())
    form.support = std::make_shared<const OwnedRows>(OwnedRows::gather(X, rows));
  return form;
}

void SupportRows::centre(const Input& X, Span<const Index> rows) {
  if (!X.is_sparse())
    require_memory(8.0 * rows.size * X.cols, "A copy of the rows", "Use fewer rows.");
  centred_ = OwnedRows::gather(X, rows, origin_);
  if (centred_.is_sparse()) drop_unused_columns();
  norms_ = squared_norms(centred_);
  if (!norms_.allFinite()) check_finite(X);
  // |x|^2 + |y|^2 - 2 x.y is off by their rounding; past this, exact differences are worth their
  // cost.
  constexpr double kLargestExponent = 1e4;
  const bool far_apart =
      norms_.size() > 0 && !(*kernel_.gamma * norms_.maxCoeff() < kLargestExponent);
  by_differences_ = kernel_.kind == Kind::laplacian || (kernel_.kind == Kind::rbf && far_apart);
  if (kernel_.kind != Kind::cosine) return;
  normalize(centred_, norms_);
  norms_ = squared_norms(centred_);
}

void SupportRows::drop_unused_columns() {
  constexpr std::int32_t kUnused = -1;
  used_positions_.assign(features(), kUnused);
  for (const std::int32_t j : centred_.indices) used_positions_[j] = 0;
  std::vector<double> origin;
  for (Index j = 0; j < features(); ++j) {
    if (used_positions_[j] == kUnused && origin_[j] == 0) continue;
    used_positions_[j] = origin.size();
    origin.push_back(origin_[j]);
  }
  origin.push_back(0);
  used_origin_ = to_vector(origin);
  centred_.dense.resize(0, origin.size());
  for (std::int32_t& j : centred_.indices) j = used_positions_[j];
}

void SupportRows::allow_float32() {
  if (centred_.is_sparse()) return;
  if (float32::suits_kernel(kernel_.kind == Kind::rbf, *kernel_.gamma, norms_.maxCoeff(), origin_))
    float32_ = Rounded{centred_.dense.cast<float>(), origin_.cast<float>(), norms_.cast<float>()};
}

double SupportRows::value_work() const {
  if (is_precomputed()) return kElementWork;
  if (centred_.is_sparse() && !by_differences_)
    return kElementWork + 16.0 * centred_.values.size() / size();
  return kElementWork + 2.0 * centred_.cols();
}

bool SupportRows::load_used_columns(const Input& samples, const Panel<double>& batch) const {
  const View<double> out = view_of(batch);
  const Index last = used_origin_.size() - 1;
  for (Index j = 0; j <= last; ++j) std::fill_n(&out(j, 0), samples.rows, -used_origin_[j]);
  const bool is_manhattan = kernel_.kind == Kind::laplacian;
  bool finite = true;
  for (Index i = 0; i < samples.rows; ++i) {
    double rest = 0;
    for_each_entry(samples, i, [&](Index j, double value) {
      finite &= std::isfinite(value);
      if (used_positions_[j] >= 0) {
        out(used_positions_[j], i) += value;
      } else {
        rest += is_manhattan ? std::abs(value) : value * value;
      }
    });
    out(last, i) = is_manhattan ? rest : std::sqrt(rest);
  }
  return finite;
}

/// A strip is as wide as the register tile, which reads it fastest without gaps between its rows.
template <class T>
Panel<T> SupportRows::strip_of(const Panel<T>& batch, Index first) const {
  const bool is_whole = centred_.is_sparse() || is_precomputed();
  const Index width =
      is_whole ? batch.stride : std::min(loops_for<T>().tile_lanes, batch.stride - first);
  const Index rows = centred_.cols();
  return {batch.data + first * rows, width, rows, std::min(width, batch.lanes - first)};
}

template <class T>
bool SupportRows::load_strip(const Input& samples, const Panel<T>& strip) const {
  if constexpr (std::is_same_v<T, float>) {
    return read_lanes(samples, float32_->origin.data(), strip.data, strip.stride);
  } else if (centred_.is_sparse()) {
    return load_used_columns(samples, strip);
  } else {
    return read_lanes(samples, origin_.data(), strip.data, strip.stride);
  }
}

template <class T>
bool SupportRows::load(const Input& samples, const Panel<T>& batch) const {
  const bool needs_norms = kernel_.kind == Kind::rbf || function() == kernels::Function::identity;
  T* const norms = batch.data + centred_.cols() * batch.stride;
  std::fill_n(norms, batch.stride, T{0});
  for (Index first = 0; first < samples.rows;) {
    const Panel<T> strip = strip_of(batch, first);
    if (!load_strip(row_range(samples, first, strip.lanes), strip)) return false;
    if (needs_norms) loops_for<T>().add_squares(strip, 1, norms + first);
    if (kernel_.kind == Kind::cosine && !normalize(strip, norms + first)) return false;
    first += strip.lanes;
  }
  return true;
}

/// The products, or the distances, of some support rows with the samples of a batch.
template <class T>
void SupportRows::pair_dense(const View<const T>& rows, const Panel<T>& batch,
                             const Panel<T>& out) const {
  const auto distance = kernel_.kind == Kind::rbf ? kernels::Distance::squared_euclidean
                                                  : kernels::Distance::manhattan;
  for (Index first = 0; first < out.lanes;) {
    const View<T> samples = view_of(strip_of(batch, first));
    const View<T> into = column_range(view_of(out), first, samples.cols);
    if (by_differences_) {
      loops_for<T>().distances(operands_of(rows, samples, into, {}), distance);
    } else {
      multiply(rows, samples, into);
    }
    first += samples.cols;
  }
}

void SupportRows::pair_sparse(Index first, const Panel<double>& batch,
                              const Panel<double>& out) const {
  const Input rows = row_range(centred_.input(), first, out.rows);
  if (by_differences_) return pair_dense<double>(view(read_matrix(rows)), batch, out);
  for (Index i = 0; i < out.rows; ++i) {
    Eigen::Map<Vector> sum(out.data + i * out.stride, out.lanes);
    sum.setZero();
    for_each_entry(rows, i, [&](Index j, double value) {
      sum += value * Eigen::Map<Vector>(batch.data + j * batch.stride, out.lanes);
    });
  }
}

kernels::Function SupportRows::function() const {
  using kernels::Function;
  switch (kernel_.kind) {
    case Kind::poly: return Function::polynomial;
    case Kind::sigmoid: return Function::sigmoid;
    case Kind::cosine:
    case Kind::linear: return Function::identity;
    default: return by_differences_ ? Function::decay : Function::rbf_of_products;
  }
}

template <class T>
bool SupportRows::values(Index first, const Panel<T>& batch, const Panel<T>& out) const {
  if (is_precomputed()) {
    for (Index i = 0; i < out.rows; ++i)
      std::copy_n(batch.data + columns_[first + i] * batch.stride, out.lanes,
                  out.data + i * out.stride);
    return true;
  }
  kernels::Activation<T> activation{};
  activation.function = function();
  activation.gamma = *kernel_.gamma;
  activation.coef0 = kernel_.coef0;
  activation.degree = kernel_.degree;
  activation.of_lanes = batch.data + centred_.cols() * batch.stride;
  if constexpr (std::is_same_v<T, float>) {
    activation.of_rows = &float32_->norms[first];
    pair_dense<float>(view(float32_->centred.middleRows(first, out.rows)), batch, out);
  } else {
    activation.of_rows = &norms_[first];
    if (centred_.is_sparse()) {
      pair_sparse(first, batch, out);
    } else {
      pair_dense<double>(view(centred_.dense.middleRows(first, out.rows)), batch, out);
    }
  }
  if (activation.function == kernels::Function::identity &&
      have_finite_products(activation.of_rows, out.rows, activation.of_lanes, out.lanes))
    return true;
  return loops_for<T>().activate(out, activation);
}

template bool SupportRows::load(const Input&, const Panel<double>&) const;
template bool SupportRows::load(const Input&, const Panel<float>&) const;
template bool SupportRows::values(Index, const Panel<double>&, const Panel<double>&) const;
template bool SupportRows::values(Index, const Panel<float>&, const Panel<float>&) const;

}  // namespace dafast::detail
