// A model with its scorers: the state behind `Classifier`.
#pragma once

#include "model/record.hpp"
#include "rows/selection.hpp"
#include "runtime/lazy.hpp"
#include "score/kernel_scorer.hpp"

namespace dafast::detail {

class Scoring {
 public:
  explicit Scoring(Model arrays);
  Scoring(const Scoring&) = delete;
  Scoring& operator=(const Scoring&) = delete;

  void transform(const Input& X, const Output& out, const Execution& execution) const;
  void predict(const Input& X, Span<std::int64_t> labels, const Execution& execution) const;
  void predict_top(const Input& X, const View<std::int64_t>& labels, const Output& probabilities,
                   const Execution& execution) const;
  /// The class scores, as any `Result` but `values`.
  void classify(const Input& X, Result result, const Output& out, const Execution& execution) const;
  const RowProjector* row_projector() const { return row_projector_; }
  /// Checks X, and calls use(the columns of it that the model reads).
  template <class Use>
  void with_columns(const Input& X, const Use& use) const;

  const Model model;
  const Index classes;

 private:
  const Scorer& class_scorer() const;

  const Matrix regrets_ = regrets_of(model.costs);
  Lazy<KernelSupport> support_;
  std::unique_ptr<const Scorer> axis_scorer_, class_scorer_;
  const RowProjector* row_projector_ = nullptr;
};

template <class Use>
void Scoring::with_columns(const Input& X, const Use& use) const {
  check_structure(X);
  require(X.cols == model.features, "X has ", X.cols, " features, but the model is expecting ",
          model.features, " features as input");
  if (model.columns.empty()) return use(X);
  if (!X.column_selection.positions) return use(X.select_columns(model.columns));
  Subset subset(X);
  use(subset.keep_columns(model.columns));
}

/// What the public model classes are made from.
template <class Record>
Fitted fitted(Solution<Record> solution) {
  return {std::make_shared<const Scoring>(std::move(solution.model)),
          std::make_shared<const Record>(std::move(solution.record))};
}

inline const Model& model_of(const Classifier& classifier) {
  return classifier.state().scoring->model;
}

template <class Record>
const Record& record_of(const Classifier& classifier) {
  return static_cast<const Record&>(*classifier.state().record);
}

}  // namespace dafast::detail
