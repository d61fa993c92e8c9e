#include "score/scoring.hpp"

#include "model/model_arrays.hpp"
#include "score/gaussian_scorer.hpp"

namespace dafast::detail {

Scoring::Scoring(Model arrays) : model(std::move(arrays)), classes(classes_of(model)) {
  if (const auto* linear = std::get_if<LinearForm>(&model.form)) {
    if (linear->axes) {
      auto axes = std::make_unique<AffineScorer>(*linear->axes, model.n_components, linear->origin);
      axes->prepare_rows();
      if (model.columns.empty() && model.n_components > 0) row_projector_ = axes.get();
      axis_scorer_ = std::move(axes);
    }
    if (linear->class_scores)
      class_scorer_ =
          std::make_unique<AffineScorer>(*linear->class_scores, classes, linear->origin);
  } else if (const auto* quadratic = std::get_if<QuadraticForm>(&model.form)) {
    class_scorer_ = std::make_unique<GaussianScorer>(*quadratic, quadratic->class_bias);
  } else {
    const KernelForm& kernel = std::get<KernelForm>(model.form);
    axis_scorer_ = std::make_unique<KernelScorer>(kernel, support_, model.n_components);
    class_scorer_ = std::make_unique<KernelScorer>(kernel, support_, std::nullopt);
  }
}

const Scorer& Scoring::class_scorer() const {
  require(class_scorer_ != nullptr,
          "this model is a projection without classes, so it can only transform");
  return *class_scorer_;
}

void Scoring::transform(const Input& X, const Output& out, const Execution& execution) const {
  require(axis_scorer_ != nullptr, "this model has no discriminant axes, so it cannot transform");
  const Scope scope(execution);
  with_columns(
      X, [&](const Input& columns) { score_rows(*axis_scorer_, columns, Result::values, out); });
}

void Scoring::predict(const Input& X, Span<std::int64_t> labels, const Execution& execution) const {
  const Scope scope(execution);
  with_columns(
      X, [&](const Input& columns) { predict_rows(class_scorer(), regrets_, columns, labels); });
}

void Scoring::predict_top(const Input& X, const View<std::int64_t>& labels,
                          const Output& probabilities, const Execution& execution) const {
  const Scope scope(execution);
  with_columns(X, [&](const Input& columns) {
    rank_classes(class_scorer(), columns, labels, probabilities);
  });
}

void Scoring::classify(const Input& X, Result result, const Output& out,
                       const Execution& execution) const {
  const Scope scope(execution);
  with_columns(X, [&](const Input& columns) { score_rows(class_scorer(), columns, result, out); });
}

}  // namespace dafast::detail
