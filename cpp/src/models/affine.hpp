// bias + weights (x - origin): LDA's projection and its class scores.
#pragma once

#include <mutex>

#include "models/scoring.hpp"

namespace dafast::detail {

class AffineMap : public Scorer {
 public:
  /// Scores with the first `outputs` rows of `weights`. `spreads` is how far rows typically lie
  /// from the origin, which says whether float32 will do.
  AffineMap(const View<const double>& weights, Index outputs, const Vector& origin, Vector bias,
            const Vector& spreads);

  View<const double> weights() const {
    return {weights_.data(), bias_.size(), features_, stride_, 1};
  }
  const Vector& bias() const { return bias_; }
  /// The bias that goes with an origin of zero.
  Vector intercepts() const { return bias_at(Vector::Zero(features_)); }

  Index features() const override { return features_; }
  Index outputs() const override { return outputs_; }
  Index scratch_rows() const override;
  double row_work() const override { return 2.0 * features_ * outputs_; }
  bool score(const Batch<double>& batch) const override;
  bool allows_single() const override;
  bool score(const Batch<float>& batch) const override;
  bool score_row(const Input& row, const Output& out) const override;
  bool score_directly(const Input& X, const Output& out) const override;

 private:
  /// The map with outputs along the vector, centred only in the columns that lie far from zero
  /// beside their spread.
  struct Uncentred {
    Matrix weights;  ///< features x outputs, padded to whole cache lines
    Vector origin, bias;
    Indices shifted;
  };

  const Uncentred& uncentred() const;
  Eigen::Map<const Vector> weight_row(Index k) const {
    return {weights_.data() + k * stride_, features_};
  }
  Vector bias_at(const Vector& origin) const;
  template <class T>
  bool multiply(const Batch<T>& batch, const T* weights, Index stride, const T* origin,
                const T* bias) const;
  bool project(const Input& row, Index first, Index count, double* out) const;
  bool score_sparse(const Batch<double>& batch) const;

  Index features_, outputs_, stride_;
  Buffer<double> weights_, origin_;
  Vector bias_, spreads_;

  // Made when first needed.
  mutable struct {
    std::once_flag made;
    bool allowed = false;
    MatrixOf<float> weights;
    VectorOf<float> origin, bias;
  } single_;
  mutable std::once_flag uncentred_made_;
  mutable Uncentred uncentred_;
};

}  // namespace dafast::detail
