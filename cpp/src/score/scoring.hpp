// A model with its scorers: the state behind `Classifier`.
#pragma once

#include "gram/support_rows.hpp"
#include "model/record.hpp"
#include "runtime/lazy.hpp"
#include "score/scorer.hpp"

namespace dafast::detail {

class Scoring {
 public:
  explicit Scoring(Model arrays);
  Scoring(const Scoring&) = delete;
  Scoring& operator=(const Scoring&) = delete;

  void transform(const Input& X, const Output& out, const Execution& execution) const;
  void predict(const Input& X, Span<std::int64_t> labels, const Execution& execution) const;
  /// The class scores, as any `Result` but `values`.
  void classify(const Input& X, Result result, const Output& out, const Execution& execution) const;

  const Model model;
  const Index classes;

 private:
  const Scorer& class_scorer() const;
  /// Checks X, and calls use(the columns of it that the model reads).
  template <class Use>
  void with_columns(const Input& X, const Use& use) const;

  Lazy<SupportRows> support_;
  std::unique_ptr<const Scorer> axis_scorer_, class_scorer_;
};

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
