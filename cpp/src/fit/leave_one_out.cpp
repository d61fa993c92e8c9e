// Leave-one-out: an update wherever it is exact, and a solve for each of the other rows.

#include "fit/downdates.hpp"
#include "fit/training_sets.hpp"
#include "score/scoring.hpp"
#include "solve/options.hpp"
#include "statistics/census.hpp"

namespace dafast {
namespace {

using namespace detail;

template <class Options>
LeaveOneOut with_refits(const Dataset& data, const Options& options, LeaveOneOut result) {
  std::vector<Split> splits;
  for (const Index& row : result.refit) splits.push_back({{&row, 1}});
  const auto refit = [&](Index split, SharedStatistics statistics, const TrainingRows& rows) {
    RowGramCache cache;
    const Classifier model = fit_model(statistics, &rows, options, cache);
    const Index row = result.refit[split];
    const Output out = view(&result.scores.values[row * data.n_classes], 1, data.n_classes);
    model.state().scoring->classify(row_range(data.X, row, 1), Result::logits, out, {});
    checkpoint();
  };
  for_each_training_set(data, splits, needs_class_scatter(options), refit);
  return result;
}

}  // namespace

LeaveOneOut leave_one_out(const Dataset& data, const LinearOptions& options,
                          const Execution& execution) {
  const Scope scope(execution);
  check_dataset(data);
  check_share("shrinkage", options.shrinkage.amount);
  const bool is_rda = options.n_predict_components == 0 && !options.needs_class_scatter() &&
                      options.n_components <= std::min(data.X.cols, data.n_classes - 1);
  const DowndatedModel model{
      {1, options.shrinkage, 0, options.priors, options.unbiased}, {options.tol}, true};
  return with_refits(data, options, is_rda ? downdate(data, model) : refit_all(data));
}

LeaveOneOut leave_one_out(const Dataset& data, const QuadraticOptions& options,
                          const Execution& execution) {
  const Scope scope(execution);
  check_dataset(data);
  check_shares(options);
  return with_refits(data, options, downdate(data, {options, rank_options(options), false}));
}

}  // namespace dafast
