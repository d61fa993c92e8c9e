// weights (x - origin) + bias: LDA's projection and its class scores.
//
// The product is laid out by the shape of the call:
//   up to three rows    each row on its own, with features along the vector
//   few outputs         a group of rows in place, with features along the vector
//   many outputs        values and classes: rows in place, with outputs along the vector
//   sparse rows         outputs along the vector too
//   anything else       rows transposed, so that each has a lane
#pragma once

#include "model/model.hpp"
#include "rows/sparse_origin.hpp"
#include "runtime/lazy.hpp"
#include "score/row_projector.hpp"
#include "score/scorer.hpp"

namespace dafast::detail {

class AffineScorer final : public Scorer, public RowProjector {
 public:
  /// Scores with the first `outputs` rows of `map`, which must outlive the scorer.
  AffineScorer(const AffineMap& map, Index outputs, const Vector& origin);

  Index outputs() const override { return outputs_; }
  void prepare(const Input& X, bool in_float32) const override;
  Index scratch_rows() const override;
  Index scratch_for(const Input& X, bool in_float32, Index lanes) const override;
  double row_work() const override { return 2.0 * features_ * outputs_; }
  bool score(const Batch<double>& batch) const override;
  bool allows_float32(const Input&) const override { return map_.float32_suffices; }
  bool score(const Batch<float>& batch) const override;

  /// Makes what `project` needs, so that it allocates nothing.
  void prepare_rows() const;
  bool score_in_place(const Input& X, const Output& out) const override;
  bool predict_in_place(const Input& X, std::int64_t* labels) const override;
  bool use_in_place(const Input& X, const UseRows& use) const override;

 private:
  /// Outputs that one row is projected onto at a time, on the stack.
  static constexpr Index kRowOutputs = 240;

  enum class Route { each_row, few_outputs, lanes };

  /// The map in one precision. The origin and each row of weights are padded with zeros.
  template <class T>
  struct Packed {
    Packed(const AffineMap& map, Index outputs, const Vector& exact_origin);
    Index stride;
    Buffer<T> weights, origin;
    VectorOf<T> bias;
    Lazy<Buffer<T>> strips;  ///< The weights with outputs along the vector.
  };

  /// The map with a row for each feature, centred only in the columns where that saves digits.
  struct ByFeature {
    Matrix weights;
    SparseOrigin origin;
    Vector bias;
  };

  /// A float32 score is off by at most `slope` |reach (x - origin)| + `constant`.
  struct RoundingBound {
    Buffer<float> reach;  ///< The largest weight of each feature.
    double slope, constant;
  };

  Vector origin() const { return to_vector({packed_.origin.data(), features_}); }
  Vector largest_weights() const;
  template <class T>
  const Packed<T>& packed() const;
  template <class T>
  const T* strips() const;
  const ByFeature& by_feature() const;
  const RoundingBound& rounding_bound() const;

  Route route_for(const Input& X, Index element_bytes) const;
  /// The outputs from `first` on of these rows, to be written to `out`.
  template <class T>
  kernels::Projection<T> projection(const Input& rows, Index first,
                                    const kernels::Panel<T>& out) const;
  template <class T>
  bool project_onto(RowStart row, Index first, Index count, T* out, Index stride = 1) const;
  bool project_and_round(RowStart row, const View<float>& out) const;
  bool project_row(RowStart row, void* out, Scalar scalar, Index stride) const override;
  template <class T>
  bool score_dense(const Batch<T>& batch) const;
  bool score_sparse(const Batch<double>& batch) const;

  // In affine_rows.cpp: one row's label, and many outputs of rows in place.
  template <class T>
  bool label_row(const Input& row, std::int64_t& label) const;
  bool suits_in_place(const Input& X) const;
  template <class T, class Step>
  bool for_row_blocks(const Input& X, const Step& step) const;
  template <class T>
  bool write_values(const Input& X, const Output& out) const;
  template <class T>
  bool write_labels(const Input& X, std::int64_t* labels) const;
  template <class T>
  bool label_block(const kernels::Projection<T>& block, const Input& rows,
                   std::int64_t* labels) const;

  const AffineMap& map_;
  Packed<double> packed_;
  Lazy<Packed<float>> packed_float32_;
  Lazy<ByFeature> by_feature_;
  Lazy<RoundingBound> rounding_bound_;
};

/// Of contiguous rows.
inline RowStart start_of(const Input& X, Index row) {
  return {row_range(X, row, 1).data, X.scalar};
}

template <class T>
const AffineScorer::Packed<T>& AffineScorer::packed() const {
  if constexpr (std::is_same_v<T, double>) {
    return packed_;
  } else {
    return packed_float32_.get([this] { return Packed<float>(map_, outputs_, origin()); });
  }
}

template <class T>
kernels::Projection<T> AffineScorer::projection(const Input& rows, Index first,
                                                const kernels::Panel<T>& out) const {
  const Packed<T>& map = packed<T>();
  kernels::Projection<T> projection;  // Clearing it first would cost one row a tenth of its time.
  projection.rows = source_of(rows);
  projection.origin = map.origin.data();
  projection.weights = map.weights.data() + first * map.stride;
  projection.weight_stride = map.stride;
  projection.bias = map.bias.data() + first;
  projection.out = out;
  projection.scratch = nullptr;
  projection.prefetch = nullptr;
  return projection;
}

template <class T>
bool AffineScorer::project_onto(RowStart row, Index first, Index count, T* out,
                                Index stride) const {
  Input X = view(static_cast<const double*>(row.data), 1, features_);
  X.scalar = row.scalar;
  return loops_for<T>().project_row(projection<T>(X, first, {out, stride, count, 1}));
}

}  // namespace dafast::detail
