// The public face of LDA.

#include "fit/driver.hpp"
#include "score/affine_scorer.hpp"
#include "score/scoring.hpp"
#include "statistics/saved_form.hpp"

namespace dafast {

using namespace detail;

namespace {

const LinearRecord& record(const LinearModel& model) { return record_of<LinearRecord>(model); }
const LinearForm& form(const LinearModel& model) {
  return std::get<LinearForm>(model_of(model).form);
}

}  // namespace

LinearModel fit_linear(const Dataset& data, const LinearOptions& options,
                       const Execution& execution) {
  return fit_from_rows(DatasetRows(data), options, execution);
}

LinearModel fit_linear_from(const RowSource& rows, const LinearOptions& options,
                            const Execution& execution) {
  return fit_from_rows(rows, options, execution);
}

LinearModel solve_linear(const ClassStatistics& statistics, const LinearOptions& options,
                         const Revisit& revisit, const Execution& execution) {
  return solve_linear_path(statistics, {options}, revisit, execution)[0];
}

std::vector<LinearModel> solve_linear_path(const ClassStatistics& statistics,
                                           const std::vector<LinearOptions>& candidates,
                                           const Revisit& revisit, const Execution& execution) {
  const Scope scope(execution);
  SharedStatistics best = statistics.state();
  const RevisitedRows rows(*statistics.state(), revisit);
  RowGramCache cache;
  std::vector<LinearModel> models;
  for (const LinearOptions& options : candidates) {
    models.push_back(fit_model(best, rows.if_any(), options, cache));
    checkpoint();
  }
  return models;
}

const LinearOptions& LinearModel::options() const { return record(*this).options; }
ClassStatistics LinearModel::statistics() const {
  return ClassStatistics(record(*this).statistics);
}
Index LinearModel::rank() const { return record(*this).rank; }
std::vector<double> LinearModel::shrinkage() const { return to_std(record(*this).shrinkage); }
std::vector<double> LinearModel::centre() const { return to_std(record(*this).centre); }
std::vector<double> LinearModel::spreads() const { return to_std(record(*this).spreads); }
std::vector<Index> LinearModel::constant_columns() const { return record(*this).constant_columns; }
std::vector<Index> LinearModel::collinear_columns() const {
  return record(*this).collinear_columns;
}
View<const double> LinearModel::axes() const { return view(form(*this).axes->weights); }
View<const double> LinearModel::coefficients() const {
  return view(form(*this).class_scores->weights);
}

std::vector<double> LinearModel::intercepts() const {
  const Vector& origin = form(*this).origin;
  return to_std(bias_about(*form(*this).class_scores, origin, Vector::Zero(origin.size())));
}

bool LinearModel::wants_shrinkage() const {
  // With fewer, the smallest eigenvalues are under a hundredth of what they should be.
  constexpr double kFewestRowsPerColumn = 1.25;
  const LinearRecord& fit = record(*this);
  const Statistics& s = *fit.statistics;
  const double varying = s.features() - Index(fit.constant_columns.size());
  return (fit.shrinkage == 0).all() &&
         s.rows.sum() - s.classes_seen() < kFewestRowsPerColumn * varying;
}

Array LinearModel::covariance(const Execution& execution) const {
  const Scope scope(execution);
  // From the saved form, so that a loaded model gives the same bits.
  return to_array(covariance_of(record(*this), *saved_form(record(*this).statistics)).matrix());
}

Array LinearModel::loadings(const Execution& execution) const {
  const Scope scope(execution);
  return to_array(loadings_of(record(*this), form(*this).axes->weights));
}

void LinearModel::inverse_transform(const Input& scores, const Output& out,
                                    const Execution& execution) const {
  const Scope scope(execution);
  const Index axes = n_components();
  check_structure(scores);
  require(scores.cols == axes, "X has ", scores.cols, " features, but the model is expecting ",
          axes, " features as input");
  const AffineMap inverse{means_from_scores(record(*this)).topRows(axes).transpose(),
                          record(*this).centre};
  const Vector scores_of_centre =
      bias_about(*form(*this).axes, form(*this).origin, inverse.bias).head(axes);
  score_rows(AffineScorer(inverse, inverse.bias.size(), scores_of_centre), scores, Result::values,
             out);
}

}  // namespace dafast
