// From rows to scores, classes and probabilities.

#include "capi/arguments.hpp"

using namespace dafast;
using namespace dafast::capi;

namespace {

template <class Model>
using Method = void (Model::*)(const Input&, const Output&, const Execution&) const;

/// Not inline, or the short cut for one row would pay for its registers.
template <class Model, Method<Model> method>
__attribute__((noinline)) dafast_status score(const dafast_model* model, const dafast_input* X,
                                              const dafast_output* out,
                                              const dafast_execution* execution) {
  return guarded([&] {
    const Model& predictor = given(model, "model").predictor;
    const Input rows = input_of(given(X, "X"));
    (predictor.*method)(rows, output_of(given(out, "out")), execution_of(execution));
  });
}

/// The short cut for one dense row. Whatever it declines, `score` answers or explains.
bool project_row(const dafast_model* model, const dafast_input* X, const dafast_output* out) {
  const bool applies = model && X && out && model->row_projector && X->rows == 1 &&
                       out->rows == 1 && !X->offsets && !X->indices;
  return __builtin_expect(applies, true) &&
         model->row_projector->project(input_of(*X), output_of(*out));
}

}  // namespace

dafast_status dafast_transform(const dafast_model* model, const dafast_input* X,
                               const dafast_output* out, const dafast_execution* execution) {
  bool is_done = false;
  guarded([&] { is_done = project_row(model, X, out); });  // `score` meets any error again.
  return is_done ? DAFAST_OK : score<Projector, &Projector::transform>(model, X, out, execution);
}

dafast_status dafast_predict(const dafast_model* model, const dafast_input* X, int64_t* classes,
                             int64_t count, const dafast_execution* execution) {
  return guarded([&] {
    const Predictor& predictor = given(model, "model").predictor;
    const Input rows = input_of(given(X, "X"));
    predictor.predict(rows, given_array(classes, count, "classes"), execution_of(execution));
  });
}

dafast_status dafast_predict_top(const dafast_model* model, const dafast_input* X, int64_t* classes,
                                 const dafast_output* probabilities,
                                 const dafast_execution* execution) {
  return guarded([&] {
    const Predictor& predictor = given(model, "model").predictor;
    const Output out = output_of(given(probabilities, "probabilities"));
    require(classes || out.rows <= 0, "classes is NULL");
    predictor.predict_top(input_of(given(X, "X")), view(classes, out.rows, out.cols), out,
                          execution_of(execution));
  });
}

dafast_status dafast_predict_proba(const dafast_model* model, const dafast_input* X,
                                   const dafast_output* out, const dafast_execution* execution) {
  return score<Classifier, &Classifier::predict_proba>(model, X, out, execution);
}

dafast_status dafast_predict_log_proba(const dafast_model* model, const dafast_input* X,
                                       const dafast_output* out,
                                       const dafast_execution* execution) {
  return score<Classifier, &Classifier::predict_log_proba>(model, X, out, execution);
}

dafast_status dafast_decision_function(const dafast_model* model, const dafast_input* X,
                                       const dafast_output* out,
                                       const dafast_execution* execution) {
  return score<Classifier, &Classifier::decision_function>(model, X, out, execution);
}
