// `AffineScorer` for many outputs of rows that lie in place.
//
// Labels of float32 rows are found in float32 whatever the model's condition. A bound on the
// rounding says which classes could have the highest score, and where there are several, those
// alone are scored again in float64. So the labels are float64's.

#include "rows/precision.hpp"
#include "score/affine_scorer.hpp"

namespace dafast::detail {
namespace {

/// Fewer rows are quicker one by one.
constexpr Index kFewestRows = 4;

/// Rows in a block: a multiple of every register tile's height.
Index block_rows(Index rows, Index row_bytes, Index weight_bytes, int threads) {
  // Weights that stay in the second-level cache leave little of it. Others come from afar for each
  // block, so that is as tall as its rows and results allow.
  constexpr Index kTile = 8, kCachedWeights = 320 << 10, kBesideWeights = 48 << 10;
  constexpr Index kAlone = 1 << 20, kMostTiles = 12;
  const Index bytes = weight_bytes <= kCachedWeights ? kBesideWeights : kAlone;
  const Index fitting = std::max<Index>(bytes / (kTile * row_bytes), 1);
  // A block or two more would not divide evenly among the threads, so each takes a taller one.
  const Index each = ceil_div(rows, kTile * threads);
  const Index tiles = each < 3 * fitting && each <= kMostTiles ? each : fitting;
  return std::min(rows, kTile * std::min(tiles, kMostTiles));
}

/// Where runs of blocks start, and then the end. Within a run, each block fetches the next one's
/// rows, so the first runs are long. The last are short, so that the threads finish together.
Indices tapering_runs(Index rows, Index height, int threads) {
  constexpr Index kRunsPerThread = 3;  // Of what is left.
  Indices starts{0};
  while (starts.back() < rows) {
    const Index blocks = ceil_div(rows - starts.back(), height);
    const Index taken = threads == 1 ? blocks : ceil_div(blocks, kRunsPerThread * threads);
    starts.push_back(std::min(rows, starts.back() + taken * height));
  }
  return starts;
}

}  // namespace

template <class T>
const T* AffineScorer::strips() const {
  const auto make = [this] {
    auto strips = Buffer<T>::zeros(Buffer<T>::padded(outputs_) * features_);
    loops_for<T>().pack_strips(source_of(row_range(view(map_.weights), 0, outputs_)),
                               strips.data());
    return strips;
  };
  return packed<T>().strips.get(make).data();
}

/// Each term of a score is rounded with its weight, with its residual, and by at most every
/// addition. Cauchy and Schwarz bound the sum of the terms' sizes, in units that even them out.
const AffineScorer::RoundingBound& AffineScorer::rounding_bound() const {
  return rounding_bound_.get([this] {
    constexpr double kRounding = kSingleEpsilon / 2;
    constexpr double kSlack = 1.01;        // For terms of second order, and this bound's rounding.
    constexpr double kUnderflows = 1e-12;  // More than squares too small for float32 can hide.
    const Vector reach = largest_weights();
    const Vector per_reach = inverse_or_zero(reach);
    double norm = 0;
    for (Index k = 0; k < outputs_; ++k)
      norm = std::max(norm, (map_.weights.row(k).array() * per_reach).matrix().norm());
    const Vector bias = packed<float>().bias.cast<double>();
    const double largest_bias =
        (map_.bias.head(outputs_) > -kInfinity).select(bias.abs(), 0).maxCoeff();
    RoundingBound bound{Buffer<float>::zeros(Buffer<float>::padded(features_)),
                        kSlack * (features_ + 3) * kRounding * norm,
                        kSlack * 2 * kRounding * largest_bias + kUnderflows};
    std::copy(reach.begin(), reach.end(), bound.reach.data());
    if (!float32::has_range_for(reach) || bias.hasNaN()) bound.constant = kInfinity;
    return bound;
  });
}

bool AffineScorer::suits_in_place(const Input& X) const {
  constexpr Index kFewestOutputs = 16;   // Padding fewer to whole vectors wastes too much.
  constexpr Index kFewestFeatures = 16;  // The widest vector.
  constexpr Index kMostFeatures = 8192;  // A block of such rows takes half a megabyte.
  return has_contiguous_rows(X) && X.rows >= kFewestRows && outputs_ >= kFewestOutputs &&
         features_ >= kFewestFeatures && features_ <= kMostFeatures;
}

/// Calls step(projection, first row) for each block, until one returns false. The projection is
/// ready to run, into scratch.
template <class T, class Step>
bool AffineScorer::for_row_blocks(const Input& X, const Step& step) const {
  const T* weights = strips<T>();
  const Index stride = packed<T>().stride, out_stride = Buffer<T>::padded(outputs_);
  const double work = X.rows * (row_work() + kElementWork * (features_ + outputs_));
  const int threads = threads_for(work);
  const Index height = block_rows(X.rows, (stride + out_stride) * sizeof(T),
                                  features_ * outputs_ * sizeof(T), threads);
  const Indices starts = tapering_runs(X.rows, height, threads);
  std::atomic<bool> succeeded{true};
  parallel_for(starts.size() - 1, work, [&](Index run) {
    const Index last = starts[run + 1];
    const Buffer<T> memory(height * (out_stride + stride));
    for (Index first = starts[run]; first < last && succeeded; first += height) {
      const Index count = std::min(height, last - first);
      kernels::Prefetch ahead =
          memory_of(row_range(X, first + count, std::min(height, last - first - count)));
      kernels::Projection<T> block = projection<T>(row_range(X, first, count), 0,
                                                   {memory.data(), out_stride, count, outputs_});
      block.weights = weights;
      block.scratch = memory.data() + height * out_stride;
      block.prefetch = &ahead;
      if (!step(block, first)) succeeded = false;
      checkpoint();
    }
  });
  return succeeded;
}

template <class T>
bool AffineScorer::write_values(const Input& X, const Output& out) const {
  const bool is_direct = out.scalar == scalar_of<T>() && out.col_stride == 1;
  return for_row_blocks<T>(X, [&](kernels::Projection<T>& block, Index first) {
    if (is_direct) {
      block.out.data = static_cast<T*>(out.data) + first * out.row_stride;
      block.out.stride = out.row_stride;
    }
    if (!loops_for<T>().project_many(block)) return false;
    return is_direct || write(view_of(block.out), out, first, 0);
  });
}

bool AffineScorer::score_in_place(const Input& X, const Output& out) const {
  if (!suits_in_place(X)) return false;
  if (out.scalar == Scalar::float32 && map_.float32_suffices && float32::suits_scoring(X))
    return write_values<float>(X, out);
  return write_values<double>(X, out);
}

bool AffineScorer::use_in_place(const Input& X, const UseRows& use) const {
  if (!suits_in_place(X) || !map_.float32_suffices || !float32::suits_scoring(X)) return false;
  return for_row_blocks<float>(X, [&](const kernels::Projection<float>& block, Index first) {
    return loops_for<float>().project_many(block) && use(view_of(block.out), first);
  });
}

/// Returns false if a score is not finite or, in float32, if too many classes are close calls.
template <class T>
bool AffineScorer::label_block(const kernels::Projection<T>& block, const Input& rows,
                               std::int64_t* labels) const {
  constexpr Index kCostAlone = 8;  // A score on its own takes this many times one in a product.
  const kernels::Loops<T>& loops = loops_for<T>();
  if (!loops.project_many(block)) return false;
  Index affordable = rows.rows * outputs_ / kCostAlone;
  for (Index i = 0; i < rows.rows; ++i) {
    const T* scores = block.out.data + i * block.out.stride;
    const kernels::Leader<T> leader = loops.find_leader(scores, outputs_);
    double margin = 0;
    if constexpr (std::is_same_v<T, float>) {
      const RoundingBound& bound = rounding_bound();
      const T* centred = block.scratch + i * block.weight_stride;
      const double norm = loops.weighted_norm(centred, bound.reach.data(), features_);
      margin = 2 * (bound.slope * norm + bound.constant);
    }
    const double least = leader.score - margin;
    if (!std::isfinite(least)) return false;
    labels[i] = leader.position;
    if (leader.second < least) continue;
    double best = -kInfinity;
    for (Index k = 0; k < outputs_; ++k) {
      if (scores[k] < least) continue;
      double score = scores[k];
      if constexpr (std::is_same_v<T, float>) {
        if (--affordable < 0 || !project_onto(start_of(rows, i), k, 1, &score)) return false;
      }
      if (score <= best) continue;
      best = score;
      labels[i] = k;
    }
  }
  return true;
}

template <class T>
bool AffineScorer::write_labels(const Input& X, std::int64_t* labels) const {
  return for_row_blocks<T>(X, [&](const kernels::Projection<T>& block, Index first) {
    const Input rows = row_range(X, first, block.out.rows);
    if (label_block(block, rows, labels + first)) return true;
    if constexpr (std::is_same_v<T, float>) return write_labels<double>(rows, labels + first);
    return false;
  });
}

/// Returns false for a close call too.
template <class T>
bool AffineScorer::label_row(const Input& row, std::int64_t& label) const {
  T scores[kRowOutputs];
  if (outputs_ > kRowOutputs || !project_onto(start_of(row, 0), 0, outputs_, scores)) return false;
  const kernels::Leader<T> leader = loops_for<T>().find_leader(scores, outputs_);
  label = leader.position;
  return !float32::is_close_call(leader);
}

bool AffineScorer::predict_in_place(const Input& X, std::int64_t* labels) const {
  if (X.rows == 1 && has_contiguous_rows(X)) {
    const bool in_float32 = map_.float32_suffices && float32::suits_scoring(X);
    return in_float32 ? label_row<float>(X, *labels) : label_row<double>(X, *labels);
  }
  // Shorter rows cost less to transpose than the search along each one's scores does.
  constexpr Index kFewestFeatures = 64;
  if (features_ < kFewestFeatures || !suits_in_place(X)) return false;
  if (float32::suits_scoring(X) && rounding_bound().constant < kInfinity)
    return write_labels<float>(X, labels);
  return write_labels<double>(X, labels);
}

}  // namespace dafast::detail
