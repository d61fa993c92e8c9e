#include "score/affine_scorer.hpp"

namespace dafast::detail {
namespace {

/// Features converted at a time, so that very wide rows stay in the second-level cache.
constexpr Index kChunk = 1024;
/// Past this many outputs, reading the rows again for every three of them costs more than packing.
constexpr Index kMostInPlace = 18;
/// With fewer outputs than this, padding them to whole vectors wastes too much.
constexpr Index kFewestAlongVector = 16;
/// Outputs that `project` is given at a time, on the stack.
constexpr Index kRowOutputs = 48;

bool is_plain_real(const Input& X) {
  return has_contiguous_rows(X) && (X.scalar == Scalar::float64 || X.scalar == Scalar::float32);
}

}  // namespace

template <class T>
AffineScorer::Packed<T>::Packed(const AffineMap& map, Index outputs, const Vector& exact_origin)
    : stride(Buffer<T>::padded(exact_origin.size())),
      weights(outputs * stride),
      origin(Buffer<T>::zeros(stride)) {
  parallel_ranges(outputs, 1, kElementWork * weights.size(), [&](Index first, Index last) {
    std::fill(weights.data() + first * stride, weights.data() + last * stride, T{0});
    copy_rows(row_range(view(map.weights), first, last - first), weights.data() + first * stride,
              stride);
  });
  std::copy(exact_origin.begin(), exact_origin.end(), origin.data());
  if constexpr (std::is_same_v<T, double>) {
    bias = map.bias.head(outputs);
  } else {
    const Vector rounded_origin = exact_origin.cast<T>().template cast<double>();
    bias = bias_about(map, exact_origin, rounded_origin).head(outputs).template cast<T>();
  }
}

AffineScorer::AffineScorer(const AffineMap& map, Index outputs, const Vector& origin)
    : map_(map), features_(origin.size()), outputs_(outputs), packed_(map, outputs, origin) {}

const AffineScorer::Packed<float>& AffineScorer::packed_float32() const {
  return packed_float32_.get([this] { return Packed<float>(map_, outputs_, origin()); });
}

const AffineScorer::ByFeature& AffineScorer::by_feature() const {
  return by_feature_.get([this] {
    constexpr double kLargestUncentredTerm = 100;  // It adds a rounding of 1e-14 to a score.
    const Index lanes = outputs_ < kFewestAlongVector ? outputs_ : Buffer<double>::padded(outputs_);
    Matrix weights = zeros(features_, lanes);
    copy_rows(transposed(row_range(view(map_.weights), 0, outputs_)), weights.data(), lanes);
    const Vector centre = origin();
    Vector largest = Vector::Zero(features_);
    for (Index k = 0; k < outputs_; ++k) largest = largest.max(map_.weights.row(k).array().abs());
    const Vector kept = (centre.abs() * largest > kLargestUncentredTerm).select(centre, 0.0);
    return ByFeature{std::move(weights), SparseOrigin(kept), (kept != 0).any(),
                     bias_about(map_, centre, kept).head(outputs_)};
  });
}

void AffineScorer::prepare(const Input& X, bool in_float32) const {
  if (in_float32) packed_float32();
  if (X.is_sparse()) by_feature();
}

Index AffineScorer::scratch_rows() const { return std::min(features_, kChunk); }

template <class T>
bool AffineScorer::score_dense(const Batch<T>& batch, const Packed<T>& packed) const {
  const kernels::Panel<T>& out = batch.out;
  // For few outputs, a horizontal sum for each costs less than transposing the rows.
  const Index row_bytes = features_ * sizeof(T);
  const bool readable =
      has_contiguous_rows(batch.rows) && batch.prefetch && out.lanes >= 8 && row_bytes >= 64;
  if (readable && outputs_ > 0 && outputs_ <= std::min(row_bytes / 32, kMostInPlace)) {
    return loops_for<T>().project_rows({source_of(batch.rows), packed.origin.data(),
                                        packed.weights.data(), packed.stride, packed.bias.data(),
                                        out, batch.prefetch});
  }
  const View<T> weights = padded_view(packed.weights.data(), outputs_, features_, packed.stride);
  loops_for<T>().fill(out, packed.bias.data());
  for (Index first = 0; first < features_; first += kChunk) {
    const Index depth = std::min(kChunk, features_ - first);
    const Input columns = column_range(batch.rows, first, depth);
    if (!read_lanes(columns, packed.origin.data() + first, batch.scratch, out.stride)) return false;
    multiply(column_range(weights, first, depth),
             padded_view(batch.scratch, depth, out.lanes, out.stride), view_of(out),
             {Update::add, Shape::full, batch.prefetch});
  }
  return true;
}

inline bool AffineScorer::project(const Input& row, Index first, Index count, double* out) const {
  const kernels::Panel<const double> weights{packed_.weights.data() + first * packed_.stride,
                                             packed_.stride, count, features_};
  const double* origin = packed_.origin.data();
  const double* bias = packed_.bias.data() + first;
  if (row.scalar == Scalar::float64)
    return loops_for<double>().project_row(static_cast<const double*>(row.data), origin, weights,
                                           bias, out);
  return loops_for<float>().project_row(static_cast<const float*>(row.data), origin, weights, bias,
                                        out);
}

bool AffineScorer::score_row(const Input& row, const Output& out) const {
  const bool fits =
      row.data && out.data && row.cols == features_ && out.rows == 1 && out.cols == outputs_;
  if (!fits || !is_plain_real(row) || outputs_ == 0) return false;
  if (out.scalar == Scalar::float64 && out.col_stride == 1)
    return project(row, 0, outputs_, static_cast<double*>(out.data));
  double values[kRowOutputs];
  for (Index first = 0; first < outputs_; first += kRowOutputs) {
    const Index count = std::min(kRowOutputs, outputs_ - first);
    if (!project(row, first, count, values) || !write(view(values, 1, count), out, 0, first))
      return false;
  }
  return true;
}

bool AffineScorer::score_each_row(const Batch<double>& batch) const {
  const View<double> out = view_of(batch.out);
  double values[kRowOutputs];
  for (Index first = 0; first < outputs_; first += kRowOutputs) {
    const Index count = std::min(kRowOutputs, outputs_ - first);
    for (Index i = 0; i < batch.rows.rows; ++i) {
      if (!project(row_range(batch.rows, i, 1), first, count, values)) return false;
      for (Index k = 0; k < count; ++k) out(first + k, i) = values[k];
    }
  }
  return true;
}

bool AffineScorer::score_sparse(const Batch<double>& batch) const {
  const ByFeature& map = by_feature();
  const View<double> out = view_of(batch.out);
  Vector sum(outputs_);
  bool finite = true;
  for (Index i = 0; i < batch.rows.rows; ++i) {
    sum = map.bias;
    map.origin.for_each_residual(batch.rows, i, [&](Index j, double value) {
      finite &= std::isfinite(value);
      sum += value * map.weights.row(j).head(outputs_).array();
    });
    for (Index k = 0; k < outputs_; ++k) out(k, i) = sum[k];
  }
  return finite;
}

bool AffineScorer::score(const Batch<double>& batch) const {
  constexpr Index kFewRows = 3;  // They would leave most lanes of a product empty.
  if (batch.rows.is_sparse()) return score_sparse(batch);
  if (batch.rows.rows <= kFewRows && is_plain_real(batch.rows) && outputs_ > 0)
    return score_each_row(batch);
  return score_dense(batch, packed_);
}

bool AffineScorer::score(const Batch<float>& batch) const {
  return score_dense(batch, packed_float32());
}

bool AffineScorer::can_score_into(const Input& X, const Output& out) const {
  constexpr Index kFewestRows = 32;
  constexpr Index kMostWeights =
      1 << 15;  // Every few rows read them all, so they must stay in cache.
  const bool plain = has_contiguous_rows(X) && X.scalar == Scalar::float64 &&
                     out.scalar == Scalar::float64 && out.col_stride == 1;
  return plain && X.rows >= kFewestRows && outputs_ >= kFewestAlongVector &&
         features_ * outputs_ <= kMostWeights && !by_feature().is_centred;
}

bool AffineScorer::score_into(const Batch<double>& batch, const Output& out, Index first) const {
  const ByFeature& map = by_feature();
  const Input& X = batch.rows;
  const View<double> values = view(batch.out.data, X.rows, outputs_);
  copy_rows(padded_view(map.bias.data(), X.rows, outputs_, 0), values.data, outputs_);
  multiply(padded_view(static_cast<const double*>(X.data), X.rows, features_, X.row_stride),
           view(map.weights.leftCols(outputs_)), values,
           {Update::add, Shape::full, batch.prefetch});
  return write(values, out, first, 0);
}

}  // namespace dafast::detail
