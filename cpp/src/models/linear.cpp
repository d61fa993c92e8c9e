// The public face of `LinearState`.

#include "models/linear.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/product.hpp"
#include "models/from_rows.hpp"

namespace dafast {

using namespace detail;

namespace {

const LinearState& state_of(const LinearModel& model) {
  return static_cast<const LinearState&>(*model.state());
}

Covariance covariance_of(const LinearState& model) {
  return pooled_covariance(*model.statistics, model.options, model.priors, model.shrinkage);
}

/// The least-squares map from the centroids to the centred class means.
Matrix from_scores(const LinearState& model) {
  const Statistics& s = *model.statistics;
  const Vector scale = inverse_or_zero(model.eigenvalues.sqrt());
  const Matrix centroids = scale_columns(scale_rows(model.centroids, model.priors.sqrt()), scale);
  Matrix means = s.means_from(model.origin / s.units);
  means.array().rowwise() -= weighted_sum(means, model.priors);
  means = scale_rows(std::move(means), model.priors.sqrt());
  Cholesky normal(gram(view(centroids)));
  if (!normal.factor()) fail<SingularMatrix>("the discriminant axes are not independent");
  const Matrix solved = normal.solve(product(view(means.transpose()), view(centroids)));
  return scale_columns(scale_rows(solved.transpose(), scale), s.units);
}

}  // namespace

LinearModel fit_linear(const Dataset& data, const LinearOptions& options,
                       const Execution& execution) {
  const Scope scope(execution);
  return solve_from_rows(
      data, options.needs_class_scatter(), [&](auto statistics, const Revisit& revisit) {
        return solve_linear(ClassStatistics(std::move(statistics)), options, revisit);
      });
}

LinearModel solve_linear(const ClassStatistics& statistics, const LinearOptions& options,
                         const Revisit& revisit, const Execution& execution) {
  const Scope scope(execution);
  RowGramCache cache;
  return LinearModel(solve(statistics.state(), options, revisit, cache));
}

std::vector<LinearModel> solve_linear_path(const ClassStatistics& statistics,
                                           const std::vector<LinearOptions>& candidates,
                                           const Revisit& revisit, const Execution& execution) {
  const Scope scope(execution);
  RowGramCache cache;
  std::vector<LinearModel> models;
  for (const LinearOptions& options : candidates) {
    models.emplace_back(solve(statistics.state(), options, revisit, cache));
    checkpoint();
  }
  return models;
}

const LinearOptions& LinearModel::options() const { return state_of(*this).options; }
ClassStatistics LinearModel::statistics() const {
  return ClassStatistics(state_of(*this).statistics);
}
Index LinearModel::rank() const { return state_of(*this).rank; }
std::vector<double> LinearModel::shrinkage() const { return to_std(state_of(*this).shrinkage); }
std::vector<double> LinearModel::centre() const { return to_std(state_of(*this).origin); }
View<const double> LinearModel::axes() const { return state_of(*this).axes->weights(); }
View<const double> LinearModel::coefficients() const { return state_of(*this).scores->weights(); }
std::vector<double> LinearModel::intercepts() const {
  return to_std(state_of(*this).scores->intercepts());
}
std::vector<double> LinearModel::spreads() const { return to_std(state_of(*this).spreads); }
std::vector<Index> LinearModel::collinear_columns() const {
  return state_of(*this).collinear_columns;
}

std::vector<Index> LinearModel::constant_columns() const {
  const Statistics& s = *state_of(*this).statistics;
  return where(Covariance(s, pooling_weights(s, false)).real_deviations() == 0);
}

Array LinearModel::covariance(const Execution& execution) const {
  const Scope scope(execution);
  return to_array(covariance_of(state_of(*this)).matrix());
}

Array LinearModel::loadings(const Execution& execution) const {
  const Scope scope(execution);
  return to_array(covariance_of(state_of(*this)).times(read_matrix(axes())));
}

void LinearModel::inverse_transform(const Input& scores, const Output& out,
                                    const Execution& execution) const {
  const Scope scope(execution);
  const LinearState& model = state_of(*this);
  const Index axes = n_components();
  const AffineMap inverse(view(from_scores(model).topRows(axes).transpose()), n_features(),
                          model.axes->bias().head(axes), model.origin,
                          Vector::Constant(axes, kInfinity));
  score_rows(inverse, scores, Result::values, out, execution);
}

}  // namespace dafast
