// The public face of kernel discriminant analysis.

#include "fit/kernel_steps.hpp"
#include "score/scoring.hpp"
#include "statistics/census.hpp"

namespace dafast {
namespace {

using namespace detail;

std::vector<KernelModel> fit(const Dataset& data, KernelOptions options, Span<const double> alphas,
                             Array* scores, const Execution& execution,
                             const RidgeSolver& solver = {}) {
  const Scope scope(execution);
  require(data.weights.empty(), "kernel models do not take sample weights");
  const Census census(data);
  check_options(options, alphas);
  check_classes(options, census.counts);
  Kernel& kernel = options.kernel;
  if (kernel.kind == Kernel::Kind::precomputed) check_precomputed(data.X, all_rows(data.X.rows));
  if (!kernel.gamma) kernel.gamma = default_gamma(kernel.kind, data.X);
  if (options.n_landmarks == 0) return fit_exactly(data, options, alphas, scores, solver);

  std::vector<KernelModel> models = fit_landmarks(data, options, alphas);
  if (scores) {
    const Index width = models[0].n_components();
    *scores = {data.X.rows, width, std::vector<double>(data.X.rows * width)};
    models[0].transform(data.X, view(scores->values.data(), data.X.rows, width));
  }
  return models;
}

}  // namespace

KernelModel fit_kernel(const Dataset& data, const KernelOptions& options,
                       const Execution& execution) {
  return fit(data, options, {&options.alpha, 1}, nullptr, execution)[0];
}

KernelModel fit_transform_kernel(const Dataset& data, const KernelOptions& options, Array& scores,
                                 const Execution& execution) {
  return fit(data, options, {&options.alpha, 1}, &scores, execution)[0];
}

KernelModel fit_kernel_with(const RidgeSolver& solver, const Dataset& data,
                            const KernelOptions& options, Array* scores,
                            const Execution& execution) {
  return fit(data, options, {&options.alpha, 1}, scores, execution, solver)[0];
}

std::vector<KernelModel> fit_kernel_path(const Dataset& data, const KernelOptions& options,
                                         Span<const double> alphas, const Execution& execution) {
  return fit(data, options, alphas, nullptr, execution);
}

const KernelOptions& KernelModel::options() const { return record_of<KernelRecord>(*this).options; }
double KernelModel::temperature() const { return record_of<KernelRecord>(*this).temperature; }
Index KernelModel::n_support() const {
  return std::get<KernelForm>(model_of(*this).form).axes.weights.cols();
}

}  // namespace dafast
