// The public face of `Scoring`.

#include "model/model_arrays.hpp"
#include "score/scoring.hpp"

namespace dafast {

using namespace detail;

namespace {

/// A predictor's record is empty.
const FitRecord& record_or_none(const Classifier& classifier) {
  static const FitRecord none;
  return classifier.state().record ? *classifier.state().record : none;
}

Predictor predictor_of(Model model) {
  return Predictor(Fitted{std::make_shared<const Scoring>(std::move(model)), nullptr});
}

/// Weights that were trained in float32 have its rounding already, so it will do for their sums.
AffineMap imported_map(const Input& weights, const char* name) {
  check_structure(weights, name);
  require(weights.rows > 0 && weights.cols > 0, name, " is empty: ", weights.rows, " x ",
          weights.cols);
  check_finite(weights, name);
  return {read_matrix(weights), Vector::Zero(weights.rows), weights.scalar == Scalar::float32};
}

}  // namespace

Fitted detail::with_costs(const Fitted& fitted, const Input& costs) {
  Model model = fitted.scoring->model;
  model.costs = checked_costs(costs, fitted.scoring->classes);
  return {std::make_shared<const Scoring>(std::move(model)), fitted.record};
}

Index Classifier::n_features() const { return state_.scoring->model.features; }
Index Classifier::n_classes() const { return state_.scoring->classes; }
std::vector<double> Classifier::priors() const { return to_std(record_or_none(*this).priors); }
std::vector<Index> Classifier::columns() const { return state_.scoring->model.columns; }
View<const double> Classifier::costs() const { return view(state_.scoring->model.costs); }
Predictor Classifier::predictor() const { return Predictor(Fitted{state_.scoring, nullptr}); }

void Classifier::predict(const Input& X, Span<std::int64_t> labels,
                         const Execution& execution) const {
  state_.scoring->predict(X, labels, execution);
}

void Classifier::predict_proba(const Input& X, const Output& out,
                               const Execution& execution) const {
  state_.scoring->classify(X, Result::probabilities, out, execution);
}

void Classifier::predict_log_proba(const Input& X, const Output& out,
                                   const Execution& execution) const {
  state_.scoring->classify(X, Result::log_probabilities, out, execution);
}

void Classifier::decision_function(const Input& X, const Output& out,
                                   const Execution& execution) const {
  state_.scoring->classify(X, Result::decision, out, execution);
}

void Classifier::predict_top(const Input& X, const View<std::int64_t>& labels,
                             const Output& probabilities, const Execution& execution) const {
  state_.scoring->predict_top(X, labels, probabilities, execution);
}

Index Projector::n_components() const { return model_of(*this).n_components; }
std::vector<double> Projector::eigenvalues() const {
  return to_std(record_or_none(*this).eigenvalues);
}
View<const double> Projector::centroids() const { return view(record_or_none(*this).centroids); }

void Projector::transform(const Input& X, const Output& out, const Execution& execution) const {
  const Scoring& scoring = *state().scoring;
  if (scoring.row_projector() && scoring.row_projector()->project(X, out)) return;
  scoring.transform(X, out, execution);
}

const RowProjector* detail::row_projector_of(const Projector& projector) {
  return projector.state().scoring->row_projector();
}

Predictor Predictor::from_linear(const Input& coefficients, Span<const double> intercepts) {
  AffineMap scores = imported_map(coefficients, "coef");
  require(intercepts.size == coefficients.rows, "coef has ", coefficients.rows,
          " rows but intercept has ", intercepts.size, " entries");
  scores.bias = to_vector(intercepts);
  require((scores.bias < kInfinity).all() && (scores.bias > -kInfinity).any(),
          "intercept is not finite");
  if (coefficients.rows == 1) {  // Class 0 is the reference, whose score is zero.
    const AffineMap odds = scores;
    scores.weights = zeros(2, coefficients.cols);
    scores.weights.row(1) = odds.weights;
    scores.bias = Vector::Zero(2);
    scores.bias[1] = odds.bias[0];
  }
  Model model{LinearForm{Vector::Zero(coefficients.cols), std::nullopt, std::move(scores)},
              coefficients.cols};
  model.is_float32 = coefficients.scalar == Scalar::float32;
  return predictor_of(std::move(model));
}

Predictor Predictor::from_projection(const Input& axes, Span<const double> centre) {
  AffineMap map = imported_map(axes, "axes");
  require(centre.empty() || centre.size == axes.cols, "the axes have ", axes.cols,
          " features but centre has ", centre.size);
  const Vector origin = centre.empty() ? Vector::Zero(axes.cols) : to_vector(centre);
  require(origin.allFinite(), "centre is not finite");
  Model model{LinearForm{origin, std::move(map), std::nullopt}, axes.cols};
  model.n_components = axes.rows;
  model.is_float32 =
      axes.scalar == Scalar::float32 && (origin.cast<float>().cast<double>() == origin).all();
  return predictor_of(std::move(model));
}

Predictor Predictor::from_arrays(const Arrays& arrays) {
  ArrayReader in(arrays);
  Model model = read_model(in);
  in.finish();
  return predictor_of(std::move(model));
}

bool Predictor::has_axes() const { return axes_of(model_of(*this)) != nullptr; }

bool Predictor::is_brief(const Input& X) const {
  constexpr double kMostProducts = 20000;
  const Model& model = model_of(*this);
  const double linear_products = double(X.rows) * X.cols * std::max(n_classes(), n_components());
  if (std::holds_alternative<LinearForm>(model.form)) return linear_products < kMostProducts;
  return std::holds_alternative<QuadraticForm>(model.form) &&
         linear_products * X.cols < kMostProducts;
}

Arrays Predictor::arrays() const {
  ArrayWriter out;
  write_model(model_of(*this), Axes::in_use, out);
  return std::move(out.arrays);
}

Arrays Predictor::expansion(const Execution& execution) const {
  const auto* form = std::get_if<KernelForm>(&model_of(*this).form);
  const Scope scope(execution);
  const auto expansion = form ? Expansion::of(*form) : nullptr;
  return expansion ? expansion->arrays() : Arrays{};
}

}  // namespace dafast
