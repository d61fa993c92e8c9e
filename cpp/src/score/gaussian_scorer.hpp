// The class scores of QDA and RDA.
#pragma once

#include "model/model.hpp"
#include "runtime/lazy.hpp"
#include "score/row_weights.hpp"
#include "score/scorer.hpp"

namespace dafast::detail {

class GaussianScorer : public Scorer {
 public:
  /// `form` must outlive the scorer. `bias` takes the place of its own.
  GaussianScorer(const QuadraticForm& form, Vector bias);

  Index outputs() const override { return bias_.size(); }
  void prepare(const Input& X, bool in_float32) const override;
  Index scratch_rows() const override { return 2 * features_ + most_rows_; }
  double row_work() const override { return row_work_; }
  bool has_deep_products() const override { return features_ > kernels::kDeepestUncopied; }
  bool score(const Batch<double>& batch) const override;
  bool allows_float32(const Input& X) const override;
  bool score(const Batch<float>& batch) const override;

 private:
  struct Rounded {
    std::vector<Gaussian<float>> gaussians;
    VectorOf<float> class_bias;
  };

  const Rounded& rounded() const;
  const std::vector<RowWeights>& row_weights() const;
  template <class T>
  bool score(const Batch<T>& batch, const std::vector<Gaussian<T>>& gaussians,
             const VectorOf<T>& bias) const;

  const QuadraticForm& form_;
  Vector bias_;
  Index features_, most_rows_ = 0;
  double row_work_ = 0;
  Lazy<Rounded> rounded_;
  Lazy<std::vector<RowWeights>> row_weights_;
};

/// The same class in float32, whose correction takes up what its mean loses.
Gaussian<float> in_float32(const Gaussian<double>& exact);

/// Multiplies standardized rows, which each have a lane, by the Gaussian's weights.
template <class T>
void apply_weights(const Gaussian<T>& gaussian, const kernels::Panel<T>& rows,
                   const kernels::Panel<T>& out, kernels::Prefetch* prefetch);

}  // namespace dafast::detail
