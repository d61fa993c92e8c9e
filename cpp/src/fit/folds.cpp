#include <chrono>

#include "fit/training_sets.hpp"
#include "statistics/census.hpp"

namespace dafast {
namespace {

using namespace detail;

/// One fit for each of `candidates`, which fit() makes together. They share its time, or its error.
template <class Model, class Fit>
std::vector<FoldFit<Model>> attempt(Index split, const Indices& candidates, const Fit& fit) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<Model> models;
  std::exception_ptr error;
  try {
    models = fit();
  } catch (const InvalidInput&) {
    error = std::current_exception();
  } catch (const SingularMatrix&) {
    error = std::current_exception();
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::vector<FoldFit<Model>> fits;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    fits.push_back({split, candidates[i], std::nullopt, error, taken.count() / candidates.size()});
    if (!error) fits.back().model = models[i];
  }
  checkpoint();
  return fits;
}

template <class Options, class Model>
void fit_gaussian_folds(const Dataset& data, const std::vector<Split>& splits,
                        const std::vector<Options>& candidates, const VisitFit<Model>& visit,
                        const Execution& execution) {
  const Scope scope(execution);
  check_dataset(data);
  const bool per_class =
      std::any_of(candidates.begin(), candidates.end(),
                  [](const Options& options) { return needs_class_scatter(options); });
  const auto fit_each = [&](Index split, SharedStatistics statistics, const TrainingRows& rows) {
    RowGramCache cache;
    for (Index i = 0; i < Index(candidates.size()); ++i) {
      const auto fit = [&] {
        return std::vector<Model>{fit_model(statistics, &rows, candidates[i], cache)};
      };
      visit(attempt<Model>(split, {i}, fit)[0]);
    }
  };
  for_each_training_set(data, splits, per_class, fit_each);
}

bool differ_only_in_alpha(const KernelOptions& a, const KernelOptions& b) {
  const auto rest = [](const KernelOptions& o) {
    return std::tie(o.kernel.kind, o.kernel.gamma, o.kernel.degree, o.kernel.coef0, o.priors,
                    o.n_components, o.n_landmarks, o.seed);
  };
  return rest(a) == rest(b);
}

std::vector<Indices> paths_among(const std::vector<KernelOptions>& candidates) {
  std::vector<Indices> paths;
  for (Index i = 0; i < Index(candidates.size()); ++i) {
    const auto fits = [&](const Indices& path) {
      return differ_only_in_alpha(candidates[path[0]], candidates[i]);
    };
    const auto found = std::find_if(paths.begin(), paths.end(), fits);
    if (found == paths.end()) {
      paths.push_back({i});
    } else {
      found->push_back(i);
    }
  }
  return paths;
}

void fit_path(const Dataset& data, const Indices& rows, Index split,
              const std::vector<KernelOptions>& candidates, const Indices& path,
              const VisitFit<KernelModel>& visit) {
  const KernelOptions& options = candidates[path[0]];
  DataSubset training(data, rows);
  if (options.kernel.kind == Kernel::Kind::precomputed) {
    require(data.X.rows == data.X.cols, "a precomputed kernel must be square, but it is ",
            data.X.rows, " x ", data.X.cols);
    training.keep_columns(rows);
  }
  std::vector<double> alphas;
  for (const Index i : path) alphas.push_back(candidates[i].alpha);
  const auto fits = attempt<KernelModel>(
      split, path, [&] { return fit_kernel_path(training.dataset(), options, alphas); });
  if (fits[0].error && path.size() > 1) {  // One alpha must not fail the others.
    for (const Index i : path) fit_path(data, rows, split, candidates, {i}, visit);
    return;
  }
  for (const FoldFit<KernelModel>& fit : fits) visit(fit);
}

}  // namespace

void fit_folds(const Dataset& data, const std::vector<Split>& splits,
               const std::vector<LinearOptions>& candidates, const VisitFit<LinearModel>& visit,
               const Execution& execution) {
  fit_gaussian_folds(data, splits, candidates, visit, execution);
}

void fit_folds(const Dataset& data, const std::vector<Split>& splits,
               const std::vector<QuadraticOptions>& candidates,
               const VisitFit<QuadraticModel>& visit, const Execution& execution) {
  fit_gaussian_folds(data, splits, candidates, visit, execution);
}

void fit_folds(const Dataset& data, const std::vector<Split>& splits,
               const std::vector<KernelOptions>& candidates, const VisitFit<KernelModel>& visit,
               const Execution& execution) {
  const Scope scope(execution);
  check_dataset(data);
  const std::vector<Indices> paths = paths_among(candidates);
  for (Index split = 0; split < Index(splits.size()); ++split) {
    const Indices rows = TrainingRows(data, splits[split]).rows();
    for (const Indices& path : paths) fit_path(data, rows, split, candidates, path, visit);
  }
}

}  // namespace dafast
