#include "score/gaussian_scorer.hpp"

#include "rows/precision.hpp"

namespace dafast::detail {

Gaussian<float> in_float32(const Gaussian<double>& exact) {
  const VectorOf<float> mean = exact.mean.cast<float>();
  const Vector correction = exact.mean - mean.cast<double>() + exact.correction;
  return {exact.metric, mean, correction.cast<float>(), exact.scale.cast<float>(),
          exact.weights.cast<float>()};
}

template <class T>
void apply_weights(const Gaussian<T>& gaussian, const kernels::Panel<T>& rows,
                   const kernels::Panel<T>& out, kernels::Prefetch* prefetch) {
  const Shape shape = gaussian.metric == Metric::triangular ? Shape::lower_a : Shape::full;
  multiply(view(gaussian.weights), view_of(rows), view_of(out), {Update::assign, shape, prefetch});
}

template void apply_weights(const Gaussian<double>&, const kernels::Panel<double>&,
                            const kernels::Panel<double>&, kernels::Prefetch*);
template void apply_weights(const Gaussian<float>&, const kernels::Panel<float>&,
                            const kernels::Panel<float>&, kernels::Prefetch*);

GaussianScorer::GaussianScorer(const QuadraticForm& form, Vector bias)
    : form_(form), bias_(std::move(bias)), features_(form.gaussians[0].mean.size()) {
  for (const auto& gaussian : form.gaussians) {
    most_rows_ = std::max(most_rows_, gaussian.weights.rows());
    const double work_per_weight = gaussian.metric == Metric::triangular ? 1 : 2;
    row_work_ += work_per_weight * gaussian.weights.size() + 8 * features_;
  }
}

const GaussianScorer::Rounded& GaussianScorer::rounded() const {
  return rounded_.get([this] {
    Rounded copy{{}, bias_.cast<float>()};
    for (const auto& exact : form_.gaussians) copy.gaussians.push_back(in_float32(exact));
    return copy;
  });
}

const std::vector<RowWeights>& GaussianScorer::row_weights() const {
  return row_weights_.get([this] {
    std::vector<RowWeights> each;
    for (const auto& gaussian : form_.gaussians)
      each.emplace_back(gaussian.weights, gaussian.metric == Metric::triangular, outputs());
    return each;
  });
}

bool GaussianScorer::allows_float32(const Input& X) const {
  return form_.float32_suffices && X.rows >= float32::kFewestLanes;
}

void GaussianScorer::prepare(const Input&, bool in_float32) const {
  if (in_float32) rounded();
}

template <class T>
bool GaussianScorer::score(const Batch<T>& batch, const std::vector<Gaussian<T>>& gaussians,
                           const VectorOf<T>& bias) const {
  constexpr Index kWeightsPerCheckpoint = 1 << 20;  // A class this large takes a millisecond.
  const kernels::Loops<T>& loops = loops_for<T>();
  const Index stride = batch.out.stride, lanes = batch.out.lanes;
  const kernels::Panel<T> rows{batch.scratch, stride, features_, lanes};
  const kernels::Panel<T> centred{rows.data + features_ * stride, stride, features_, lanes};
  if (!read_lanes<T>(batch.rows, nullptr, rows.data, stride)) return false;
  loops.fill(batch.out, bias.data());
  for (Index k = 0; k < outputs(); ++k) {
    if (bias[k] == -kInfinity) continue;
    const Gaussian<T>& gaussian = gaussians[k];
    const kernels::Panel<T> whitened{centred.data + features_ * stride, stride,
                                     gaussian.weights.rows(), lanes};
    loops.standardize(rows, gaussian.mean.data(), gaussian.correction.data(), gaussian.scale.data(),
                      centred.data);
    if (RowWeights::suit(centred)) {
      row_weights()[k].multiply(centred, whitened);
    } else {
      apply_weights(gaussian, centred, whitened, batch.prefetch);
    }

    T* score = batch.out.data + k * stride;
    if (gaussian.metric == Metric::low_rank) {
      loops.add_squares(centred, -0.5, score);
      loops.add_squares(whitened, 0.5, score);
    } else {
      loops.add_squares(whitened, -0.5, score);
    }
    if (gaussian.weights.size() > kWeightsPerCheckpoint) checkpoint();
  }
  return true;
}

bool GaussianScorer::score(const Batch<double>& batch) const {
  return score(batch, form_.gaussians, bias_);
}

bool GaussianScorer::score(const Batch<float>& batch) const {
  return score(batch, rounded().gaussians, rounded().class_bias);
}

}  // namespace dafast::detail
