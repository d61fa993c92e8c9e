#include "score/affine_scorer.hpp"

#include "rows/precision.hpp"

namespace dafast::detail {
namespace {

/// Features converted at a time, so that very wide rows stay in the second-level cache.
constexpr Index kChunk = 1024;

/// Elements from one row of weights to the next. Rows a multiple of a kilobyte apart would
/// compete for the same few places in the cache.
template <class T>
Index stride_for(Index features) {
  const Index padded = Buffer<T>::padded(features);
  return padded * sizeof(T) % 1024 == 0 ? Buffer<T>::padded(padded + 1) : padded;
}

}  // namespace

template <class T>
AffineScorer::Packed<T>::Packed(const AffineMap& map, Index outputs, const Vector& exact_origin)
    : stride(stride_for<T>(exact_origin.size())),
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

template struct AffineScorer::Packed<float>;

AffineScorer::AffineScorer(const AffineMap& map, Index outputs, const Vector& origin)
    : RowProjector(origin.size(), outputs), map_(map), packed_(map, outputs, origin) {}

Vector AffineScorer::largest_weights() const {
  Vector largest = Vector::Zero(features_);
  for (Index k = 0; k < outputs_; ++k) largest = largest.max(map_.weights.row(k).array().abs());
  return largest;
}

const AffineScorer::ByFeature& AffineScorer::by_feature() const {
  return by_feature_.get([this] {
    constexpr double kLargestUncentredTerm = 100;  // It adds a rounding of 1e-14 to a score.
    const Vector centre = origin();
    const Vector kept =
        (centre.abs() * largest_weights() > kLargestUncentredTerm).select(centre, 0.0);
    return ByFeature{to_matrix(transposed(row_range(view(map_.weights), 0, outputs_))),
                     SparseOrigin(kept), bias_about(map_, centre, kept).head(outputs_)};
  });
}

void AffineScorer::prepare(const Input& X, bool in_float32) const {
  if (in_float32) packed<float>();
  if (X.is_sparse()) by_feature();
}

void AffineScorer::prepare_rows() const {
  if (map_.float32_suffices) packed<float>();
}

AffineScorer::Route AffineScorer::route_for(const Input& X, Index element_bytes) const {
  constexpr Index kFewRows = 3;  // They would leave most lanes of a product empty.
  // Past this many outputs, or one for every 32 bytes of a row, a horizontal sum for each costs
  // more than transposing the rows.
  constexpr Index kFewOutputs = 18, kBytesPerOutput = 32, kCacheLine = 64;
  if (!has_contiguous_rows(X) || outputs_ == 0) return Route::lanes;
  const Index row_bytes = features_ * element_bytes;
  const bool has_few_outputs =
      row_bytes >= kCacheLine && outputs_ <= std::min(row_bytes / kBytesPerOutput, kFewOutputs);
  if (X.rows <= kFewRows) return Route::each_row;
  if (!has_few_outputs) return Route::lanes;
  return X.rows < kernels::kMostGroupRows ? Route::each_row : Route::few_outputs;
}

Index AffineScorer::scratch_rows() const { return std::min(features_, kChunk); }

Index AffineScorer::scratch_for(const Input& X, bool in_float32, Index lanes) const {
  if (X.is_sparse()) return 0;
  switch (route_for(X, in_float32 ? sizeof(float) : sizeof(double))) {
    case Route::each_row: return 0;
    case Route::few_outputs:
      return kernels::kMostGroupRows *
             Buffer<float>::padded(std::min(features_, kernels::kMostKeptFeatures));
    default: return scratch_rows() * lanes;
  }
}

template <class T>
bool AffineScorer::score_dense(const Batch<T>& batch) const {
  const kernels::Panel<T>& out = batch.out;
  const Route route = route_for(batch.rows, sizeof(T));
  if (route == Route::each_row) {
    for (Index i = 0; i < batch.rows.rows; ++i) {
      if (!project_onto(start_of(batch.rows, i), 0, outputs_, out.data + i, out.stride))
        return false;
    }
    return true;
  }
  if (route == Route::few_outputs) {
    kernels::Projection<T> few = projection(batch.rows, 0, out);
    few.scratch = batch.scratch;
    return loops_for<T>().project_few(few);
  }
  const Packed<T>& map = packed<T>();
  const View<T> weights = padded_view(map.weights.data(), outputs_, features_, map.stride);
  loops_for<T>().fill(out, map.bias.data());
  for (Index first = 0; first < features_; first += kChunk) {
    const Index depth = std::min(kChunk, features_ - first);
    const Input columns = column_range(batch.rows, first, depth);
    if (!read_lanes(columns, map.origin.data() + first, batch.scratch, out.stride)) return false;
    multiply(column_range(weights, first, depth),
             padded_view(batch.scratch, depth, out.lanes, out.stride), view_of(out),
             {Update::add, Shape::full, batch.prefetch});
  }
  return true;
}

/// Computes in float64, for results of float32.
bool AffineScorer::project_and_round(RowStart row, const View<float>& out) const {
  double values[kRowOutputs];
  for (Index first = 0; first < outputs_; first += kRowOutputs) {
    const Index count = std::min(kRowOutputs, outputs_ - first);
    if (!project_onto(row, first, count, values) || !write(view(values, 1, count), out, 0, first))
      return false;
  }
  return true;
}

bool AffineScorer::project_row(RowStart row, void* out, Scalar scalar, Index stride) const {
  if (scalar == Scalar::float64)
    return project_onto(row, 0, outputs_, static_cast<double*>(out), stride);
  float* const rounded = static_cast<float*>(out);
  if (map_.float32_suffices && is_embedding_type(row.scalar))
    return project_onto(row, 0, outputs_, rounded, stride);
  return project_and_round(row, {rounded, 1, outputs_, 0, stride});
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
      sum += value * map.weights.row(j).array();
    });
    for (Index k = 0; k < outputs_; ++k) out(k, i) = sum[k];
  }
  return finite;
}

bool AffineScorer::score(const Batch<double>& batch) const {
  return batch.rows.is_sparse() ? score_sparse(batch) : score_dense(batch);
}

bool AffineScorer::score(const Batch<float>& batch) const { return score_dense(batch); }

}  // namespace dafast::detail
