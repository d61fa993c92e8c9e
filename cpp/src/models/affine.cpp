#include "models/affine.hpp"

#include "rows/owned_rows.hpp"

namespace dafast::detail {
namespace {

/// Features converted at a time, so that very wide rows stay in the second-level cache.
constexpr Index kChunk = 1024;
/// Past this many outputs, reading the rows again for every three of them costs more than packing.
constexpr Index kMostInPlace = 18;
/// With fewer outputs than this, padding them to whole vectors wastes too much.
constexpr Index kFewestDirect = 16;
/// Outputs that `project` is given at a time, on the stack.
constexpr Index kRowOutputs = 48;

bool is_plain_row(const Input& row) {
  return !row.is_sparse() && row.col_stride == 1 &&
         (row.scalar == Scalar::float64 || row.scalar == Scalar::float32);
}

}  // namespace

AffineMap::AffineMap(const View<const double>& weights, Index outputs, const Vector& origin,
                     Vector bias, const Vector& spreads)
    : features_(weights.cols),
      outputs_(outputs),
      stride_(Buffer<double>::padded(features_)),
      weights_(weights.rows * stride_),
      origin_(Buffer<double>::zeros(stride_)),
      bias_(std::move(bias)),
      spreads_(spreads) {
  parallel_ranges(weights.rows, 1, kElementWork * weights_.size(), [&](Index first, Index last) {
    std::fill(weights_.data() + first * stride_, weights_.data() + last * stride_, 0.0);
    read_rows(row_range(weights, first, last - first), weights_.data() + first * stride_, stride_);
  });
  std::copy_n(origin.data(), features_, origin_.data());
}

Index AffineMap::scratch_rows() const { return std::min(features_, kChunk); }

Vector AffineMap::bias_at(const Vector& origin) const {
  const Vector step = origin - Eigen::Map<const Vector>(origin_.data(), features_);
  Vector moved = bias_;
  for (Index k = 0; k < moved.size(); ++k) moved[k] += (weight_row(k) * step).sum();
  return moved;
}

template <class T>
bool AffineMap::multiply(const Batch<T>& batch, const T* weights, Index stride, const T* origin,
                         const T* bias) const {
  const auto& kernel = loops_for<T>();
  const kernels::Panel<T>& out = batch.out;
  // For few outputs, a horizontal sum for each costs less than transposing the rows.
  const bool in_place =
      batch.rows.col_stride == 1 && batch.prefetch && out.lanes >= 8 && features_ * sizeof(T) >= 64;
  if (in_place && outputs_ > 0 &&
      outputs_ <= std::min<Index>(features_ * sizeof(T) / 32, kMostInPlace)) {
    return kernel.project_rows(
        {source_of(batch.rows), origin, weights, stride, bias, out, batch.prefetch});
  }
  kernel.fill(out, bias);
  for (Index first = 0; first < features_; first += kChunk) {
    const Index depth = std::min(kChunk, features_ - first);
    if (!read_lanes(column_range(batch.rows, first, depth), origin + first, batch.scratch,
                    out.stride))
      return false;
    kernel.multiply({weights + first, stride, 1, batch.scratch, out.stride, out.data, out.stride,
                     outputs_, out.lanes, depth, Update::add, kernels::Shape::full,
                     batch.prefetch});
  }
  return true;
}

inline bool AffineMap::project(const Input& row, Index first, Index count, double* out) const {
  const kernels::Panel<const double> weights{weights_.data() + first * stride_, stride_, count,
                                             features_};
  const double* bias = bias_.data() + first;
  return row.scalar == Scalar::float64
             ? loops_for<double>().project_row(static_cast<const double*>(row.data), origin_.data(),
                                               weights, bias, out)
             : loops_for<float>().project_row(static_cast<const float*>(row.data), origin_.data(),
                                              weights, bias, out);
}

bool AffineMap::score_row(const Input& row, const Output& out) const {
  const bool fits =
      row.data && out.data && row.cols == features_ && out.rows == 1 && out.cols == outputs_;
  if (!fits || !is_plain_row(row) || outputs_ == 0) return false;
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

bool AffineMap::score(const Batch<double>& batch) const {
  constexpr Index kFewRows = 3;  // They would leave most lanes of a product empty.
  if (batch.rows.is_sparse()) return score_sparse(batch);
  if (batch.rows.rows > kFewRows || !is_plain_row(batch.rows) || outputs_ == 0) {
    return multiply(batch, weights_.data(), stride_, origin_.data(), bias_.data());
  }
  double values[kRowOutputs];
  for (Index first = 0; first < outputs_; first += kRowOutputs) {
    const Index count = std::min(kRowOutputs, outputs_ - first);
    for (Index i = 0; i < batch.rows.rows; ++i) {
      if (!project(row_range(batch.rows, i, 1), first, count, values)) return false;
      for (Index k = 0; k < count; ++k)
        batch.out.data[(first + k) * batch.out.stride + i] = values[k];
    }
  }
  return true;
}

const AffineMap::Uncentred& AffineMap::uncentred() const {
  std::call_once(uncentred_made_, [this] {
    Uncentred& map = uncentred_;
    map.weights =
        zeros(features_, outputs_ < kFewestDirect ? outputs_ : Buffer<double>::padded(outputs_));
    read_lanes<double>(row_range(weights(), 0, outputs_), nullptr, map.weights.data(),
                       map.weights.cols());
    const Eigen::Map<const Vector> origin(origin_.data(), features_);
    map.origin = (origin.abs() > 16 * spreads_).select(origin, 0.0);
    map.shifted = where(map.origin != 0);
    map.bias = bias_at(map.origin).head(outputs_);
  });
  return uncentred_;
}

/// A small map with many outputs costs less than transposing its rows and results, so multiply
/// straight from the caller's rows into the caller's output.
bool AffineMap::score_directly(const Input& X, const Output& out) const {
  constexpr Index kBlock = 32, kMostWeights = 1 << 15;
  const bool plain = X.data && !X.is_sparse() && X.scalar == Scalar::float64 && X.col_stride == 1 &&
                     X.cols == features_ && out.scalar == Scalar::float64 && out.col_stride == 1;
  const bool suits = X.rows >= kBlock && outputs_ >= kFewestDirect &&
                     features_ * outputs_ <= kMostWeights && (spreads_ < kInfinity).all();
  if (!plain || !suits || !uncentred().shifted.empty()) return false;
  const Uncentred& map = uncentred();
  const auto& kernel = loops_for<double>();
  std::atomic<bool> finite{true};
  parallel_ranges(X.rows, kBlock, X.rows * (row_work() + kElementWork * outputs_),
                  [&](Index first, Index last) {
                    const auto block = Buffer<double>::zeros(kBlock * map.weights.cols());
                    for (; first < last && finite; first += kBlock) {
                      const Index count = std::min(kBlock, last - first);
                      kernels::Prefetch ahead = memory_of(
                          row_range(X, first + count, std::min(kBlock, last - first - count)));
                      read_rows(View<const double>{map.bias.data(), count, outputs_, 0, 1},
                                block.data(), map.weights.cols());
                      kernel.multiply({static_cast<const double*>(X.data) + first * X.row_stride,
                                       X.row_stride, 1, map.weights.data(), map.weights.cols(),
                                       block.data(), map.weights.cols(), count, outputs_, features_,
                                       Update::add, kernels::Shape::full, &ahead});
                      if (!write(View<double>{block.data(), count, outputs_, map.weights.cols(), 1},
                                 out, first, 0))
                        finite = false;
                      if (first % (64 * kBlock) == 0) checkpoint();
                    }
                  });
  return finite;
}

bool AffineMap::score_sparse(const Batch<double>& batch) const {
  const Uncentred& map = uncentred();
  Vector sum(outputs_);
  double check = 0;
  for (Index i = 0; i < batch.rows.rows; ++i) {
    sum = map.bias;
    for_each_residual(batch.rows, i, map.origin.data(), map.shifted, [&](Index j, double value) {
      check += 0 * value;
      sum += value * map.weights.row(j).head(outputs_).array();
    });
    for (Index k = 0; k < outputs_; ++k) batch.out.data[k * batch.out.stride + i] = sum[k];
  }
  return check == 0;
}

bool AffineMap::allows_single() const {
  // A float32 sum of terms this large is off by about 1e-4.
  constexpr double kLargestTerms = 1000;
  std::call_once(single_.made, [this] {
    single_.origin = Eigen::Map<const Vector>(origin_.data(), features_).cast<float>();
    const Vector bias = bias_at(single_.origin.cast<double>()).head(outputs_);
    single_.bias = bias.cast<float>();
    single_.weights.resize(outputs_, features_);
    single_.allowed = (spreads_ < 1e20).all();  // Larger ones have weights that underflow.
    for (Index k = 0; k < outputs_; ++k) {
      single_.weights.row(k) = weight_row(k).cast<float>();
      const double terms = (weight_row(k) * spreads_).matrix().norm() +
                           (bias[k] > -kInfinity ? std::abs(bias[k]) : 0);
      single_.allowed &= terms < kLargestTerms;
    }
  });
  return single_.allowed;
}

bool AffineMap::score(const Batch<float>& batch) const {
  return multiply(batch, single_.weights.data(), features_, single_.origin.data(),
                  single_.bias.data());
}

}  // namespace dafast::detail
