// Scoring with a `QuadraticState`, and its public face.

#include "models/quadratic.hpp"

#include "models/covariance.hpp"

namespace dafast {
namespace detail {

void QuadraticState::prepare() {
  constants_ = log_of(priors) - log_determinants / 2;
  for (const auto& gaussian : gaussians) {
    most_rows_ = std::max(most_rows_, gaussian.weights.rows());
    row_work_ += (gaussian.metric == Metric::triangular ? 1.0 : 2.0) * gaussian.weights.size() +
                 8 * features();
  }
}

template <class T>
bool QuadraticState::score(const Batch<T>& batch, const std::vector<Gaussian<T>>& classes,
                           const T* constants) const {
  const auto& kernel = loops_for<T>();
  const Index stride = batch.out.stride, lanes = batch.out.lanes, d = features();
  T *rows = batch.scratch, *centred = rows + d * stride, *whitened = centred + d * stride;
  if (!read_lanes<T>(batch.rows, nullptr, rows, stride)) return false;
  kernel.fill(batch.out, constants);
  for (Index k = 0; k < outputs(); ++k) {
    if (priors[k] == 0) continue;
    const Gaussian<T>& gaussian = classes[k];
    const bool low_rank = gaussian.metric == Metric::low_rank;
    const Index rank = gaussian.weights.rows();
    T* score = batch.out.data + k * stride;
    kernel.standardize({rows, stride, d, lanes}, gaussian.mean.data(), gaussian.correction.data(),
                       gaussian.scale.data(), centred);
    kernel.multiply(
        {gaussian.weights.data(), d, 1, centred, stride, whitened, stride, rank, lanes, d,
         Update::assign,
         gaussian.metric == Metric::triangular ? kernels::Shape::lower_a : kernels::Shape::full,
         batch.prefetch});
    if (low_rank) kernel.add_squares({centred, stride, d, lanes}, -0.5, score);
    kernel.add_squares({whitened, stride, rank, lanes}, low_rank ? 0.5 : -0.5, score);
    if (gaussian.weights.size() > 1 << 20) checkpoint();
  }
  return true;
}

bool QuadraticState::score(const Batch<double>& batch) const {
  return score(batch, gaussians, constants_.data());
}

bool QuadraticState::allows_single() const {
  if (!well_conditioned) return false;
  std::call_once(single_.made, [this] {
    std::vector<Gaussian<float>> rounded;
    for (const auto& exact : gaussians) {
      const VectorOf<float> mean = exact.mean.cast<float>();
      rounded.push_back({exact.metric, mean,
                         (exact.mean - mean.cast<double>() + exact.correction).cast<float>(),
                         exact.scale.cast<float>(), exact.weights.cast<float>()});
    }
    single_.gaussians = std::move(rounded);
    single_.constants = constants_.cast<float>();
  });
  return true;
}

bool QuadraticState::score(const Batch<float>& batch) const {
  return score(batch, single_.gaussians, single_.constants.data());
}

}  // namespace detail

using namespace detail;

namespace {

const QuadraticState& state_of(const QuadraticModel& model) {
  return static_cast<const QuadraticState&>(*model.state());
}

}  // namespace

const QuadraticOptions& QuadraticModel::options() const { return state_of(*this).options; }
ClassStatistics QuadraticModel::statistics() const {
  return ClassStatistics(state_of(*this).statistics);
}
std::vector<double> QuadraticModel::shrinkage() const { return to_std(state_of(*this).shrinkage); }
std::vector<double> QuadraticModel::log_determinants() const {
  return to_std(state_of(*this).log_determinants);
}

Array QuadraticModel::covariance(Index label, const Execution& execution) const {
  const Scope scope(execution);
  const QuadraticState& model = state_of(*this);
  require(label >= 0 && label < n_classes(), "there is no class ", label, " among ", n_classes());
  return to_array(ClassCovariances(*model.statistics, model.options)
                      .of(label, model.shrinkage[label])
                      .matrix());
}

}  // namespace dafast
