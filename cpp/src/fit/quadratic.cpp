// The public face of QDA and RDA.

#include "fit/driver.hpp"
#include "score/scoring.hpp"
#include "solve/eigenpairs.hpp"
#include "statistics/saved_form.hpp"

namespace dafast {

using namespace detail;

namespace {

const QuadraticRecord& record(const QuadraticModel& model) {
  return record_of<QuadraticRecord>(model);
}

void check_label(const QuadraticModel& model, Index label) {
  require(label >= 0 && label < model.n_classes(), "there is no class ", label, " among ",
          model.n_classes());
}

}  // namespace

QuadraticModel fit_quadratic(const Dataset& data, const QuadraticOptions& options,
                             const Execution& execution) {
  return fit_from_rows(DatasetRows(data), options, execution);
}

QuadraticModel fit_quadratic_from(const RowSource& rows, const QuadraticOptions& options,
                                  const Execution& execution) {
  return fit_from_rows(rows, options, execution);
}

QuadraticModel solve_quadratic(const ClassStatistics& statistics, const QuadraticOptions& options,
                               const Revisit& revisit, const Execution& execution) {
  const Scope scope(execution);
  SharedStatistics best = statistics.state();
  const RevisitedRows rows(*statistics.state(), revisit);
  RowGramCache cache;
  return fit_model(best, rows.if_any(), options, cache);
}

const QuadraticOptions& QuadraticModel::options() const { return record(*this).options; }
ClassStatistics QuadraticModel::statistics() const {
  return ClassStatistics(record(*this).statistics);
}
std::vector<double> QuadraticModel::shrinkage() const { return to_std(record(*this).shrinkage); }
std::vector<double> QuadraticModel::log_determinants() const {
  return to_std(record(*this).log_determinants);
}

Array QuadraticModel::covariance(Index label, const Execution& execution) const {
  const Scope scope(execution);
  check_label(*this, label);
  const QuadraticRecord& fit = record(*this);
  // From the saved form, so that a loaded model gives the same bits.
  const SharedStatistics statistics = saved_form(fit.statistics);
  const RankPolicy policy(*statistics, {});
  return to_array(ClassCovariances(policy, fit.options).of(label, fit.shrinkage[label]).matrix());
}

Eigenpairs QuadraticModel::principal_axes(Index label, const Execution& execution) const {
  const Scope scope(execution);
  check_label(*this, label);
  Spectrum axes =
      detail::principal_axes(std::get<QuadraticForm>(model_of(*this).form).gaussians[label]);
  return to_eigenpairs({axes.values, std::move(axes.vectors)});
}

}  // namespace dafast
