// weights (x - origin) + bias: LDA's projection and its class scores.
//
// The product is laid out by the shape of the call:
//   up to three rows    each row on its own, with features along the vector
//   few outputs         rows read in place, with features along the vector
//   many outputs        rows transposed, so that each has a lane
//   sparse rows, and many outputs of a small map    outputs along the vector
#pragma once

#include "model/model.hpp"
#include "rows/sparse_origin.hpp"
#include "runtime/lazy.hpp"
#include "score/scorer.hpp"

namespace dafast::detail {

class AffineScorer : public Scorer {
 public:
  /// Scores with the first `outputs` rows of `map`, which must outlive the scorer.
  AffineScorer(const AffineMap& map, Index outputs, const Vector& origin);

  Index outputs() const override { return outputs_; }
  void prepare(const Input& X, bool in_float32) const override;
  Index scratch_rows() const override;
  double row_work() const override { return 2.0 * features_ * outputs_; }
  bool score(const Batch<double>& batch) const override;
  bool allows_float32() const override { return map_.float32_suffices; }
  bool score(const Batch<float>& batch) const override;
  bool score_row(const Input& row, const Output& out) const override;
  bool can_score_into(const Input& X, const Output& out) const override;
  bool score_into(const Batch<double>& batch, const Output& out, Index first) const override;

 private:
  /// The map in one precision. The origin and each row of weights are padded with zeros.
  template <class T>
  struct Packed {
    Packed(const AffineMap& map, Index outputs, const Vector& exact_origin);
    Index stride;
    Buffer<T> weights, origin;
    VectorOf<T> bias;
  };

  /// The map with a row for each feature, centred only in the columns where that saves digits.
  struct ByFeature {
    Matrix weights;
    SparseOrigin origin;
    bool is_centred;
    Vector bias;
  };

  Vector origin() const { return to_vector({packed_.origin.data(), features_}); }
  const Packed<float>& packed_float32() const;
  const ByFeature& by_feature() const;
  template <class T>
  bool score_dense(const Batch<T>& batch, const Packed<T>& packed) const;
  bool score_each_row(const Batch<double>& batch) const;
  bool score_sparse(const Batch<double>& batch) const;
  bool project(const Input& row, Index first, Index count, double* out) const;

  const AffineMap& map_;
  Index features_, outputs_;
  Packed<double> packed_;
  Lazy<Packed<float>> packed_float32_;
  Lazy<ByFeature> by_feature_;
};

}  // namespace dafast::detail
