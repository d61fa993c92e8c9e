#include "models/model.hpp"

namespace dafast {

using namespace detail;

namespace {

const ProjectingModel& projecting(const Projector& model) {
  return static_cast<const ProjectingModel&>(*model.state());
}

}  // namespace

Index Classifier::n_features() const { return state_->logits().features(); }
Index Classifier::n_classes() const { return state_->priors.size(); }
std::vector<double> Classifier::priors() const { return to_std(state_->priors); }

void Classifier::predict(const Input& X, Span<std::int64_t> labels,
                         const Execution& execution) const {
  predict_rows(state_->logits(), X, labels, execution);
}

void Classifier::predict_proba(const Input& X, const Output& out,
                               const Execution& execution) const {
  score_rows(state_->logits(), X, Result::probabilities, out, execution);
}

void Classifier::predict_log_proba(const Input& X, const Output& out,
                                   const Execution& execution) const {
  score_rows(state_->logits(), X, Result::log_probabilities, out, execution);
}

void Classifier::decision_function(const Input& X, const Output& out,
                                   const Execution& execution) const {
  score_rows(state_->logits(), X, Result::decision, out, execution);
}

Index Projector::n_components() const { return projecting(*this).projection().outputs(); }
std::vector<double> Projector::eigenvalues() const { return to_std(projecting(*this).eigenvalues); }
View<const double> Projector::centroids() const { return view(projecting(*this).centroids); }

void Projector::transform(const Input& X, const Output& out, const Execution& execution) const {
  score_rows(projecting(*this).projection(), X, Result::values, out, execution);
}

}  // namespace dafast
