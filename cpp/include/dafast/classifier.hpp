// What the models have in common, and a model with nothing else: the `Predictor`.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>

#include "dafast/execution.hpp"
#include "dafast/views.hpp"

namespace dafast {

namespace detail {
struct FitRecord;
class Scoring;

/// What every fitted model consists of.
struct Fitted {
  std::shared_ptr<const Scoring> scoring;
  std::shared_ptr<const FitRecord> record;  ///< What the fit found besides the model.
};

DAFAST_API Fitted with_costs(const Fitted& fitted, const Input& costs);
}  // namespace detail

/// How a covariance C becomes (1 - amount) C + amount T.
struct Shrinkage {
  enum class Rule : int {
    fixed,                  ///< `amount`, towards `target`.
    ledoit_wolf_per_class,  ///< scikit-learn's "auto".
    ledoit_wolf,            ///< Estimated once from the pooled residuals. LDA only.
    oas,                    ///< Likewise, by oracle approximating shrinkage.
  };
  /// The estimating rules standardize the columns, so their target is always the diagonal.
  enum class Target : int { identity, diagonal };

  double amount = 0;
  Target target = Target::identity;
  Rule rule = Rule::fixed;
};

class Predictor;

/// A fitted model. It is immutable, so threads may share it, and copies are cheap.
class DAFAST_API Classifier {
 public:
  explicit Classifier(detail::Fitted state) : state_(std::move(state)) {}

  Index n_features() const;
  Index n_classes() const;
  std::vector<double> priors() const;
  /// The columns that the model reads, or none if it reads them all.
  std::vector<Index> columns() const;
  /// Empty unless `with_costs` gave it some.
  View<const double> costs() const;
  /// The model alone, without the options and statistics of its fit.
  Predictor predictor() const;

  /// The most probable class or, with costs, that of the least expected cost.
  void predict(const Input& X, Span<std::int64_t> labels, const Execution& execution = {}) const;
  /// `out` has one column for each class.
  void predict_proba(const Input& X, const Output& out, const Execution& execution = {}) const;
  void predict_log_proba(const Input& X, const Output& out, const Execution& execution = {}) const;
  /// Log posteriors up to a constant for each row. With two classes `out` has one column, the
  /// log odds of class 1.
  void decision_function(const Input& X, const Output& out, const Execution& execution = {}) const;
  /// The most probable classes of each row, from the first down, and their probabilities. Both
  /// results have a column for each class that is wanted. Costs play no part.
  void predict_top(const Input& X, const View<std::int64_t>& labels, const Output& probabilities,
                   const Execution& execution = {}) const;

  const detail::Fitted& state() const { return state_; }

 private:
  detail::Fitted state_;
};

/// The same model, of any kind, in which calling a row of class i class j costs costs(i, j). An
/// empty matrix takes the costs away.
template <class Model>
Model with_costs(const Model& model, const Input& costs) {
  return Model(detail::with_costs(model.state(), costs));
}

/// A model with discriminant axes.
class DAFAST_API Projector : public Classifier {
 public:
  using Classifier::Classifier;

  /// The width of `transform`: the axes that separate the classes, up to `options.n_components`.
  Index n_components() const;
  /// Fisher's criterion of every axis, descending.
  std::vector<double> eigenvalues() const;
  /// The class means on every axis: n_classes x axes.
  View<const double> centroids() const;

  /// Centred scores with unit within-class covariance. A linear model given one contiguous row
  /// allocates nothing and enters no parallel region.
  void transform(const Input& X, const Output& out, const Execution& execution = {}) const;
};

/// Numbers in row-major order. An empty shape is a single number.
struct Tensor {
  std::vector<Index> shape;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::int64_t>> values;
};

/// Arrays by name. docs/predictor.md lists those that define a model.
using Arrays = std::map<std::string, Tensor>;

/// A model as plain arrays. It knows nothing of a fit, so `priors`, `eigenvalues` and `centroids`
/// are empty. Without classes it only transforms, and without axes it only predicts; the other
/// calls throw `InvalidInput`.
class DAFAST_API Predictor : public Projector {
 public:
  using Projector::Projector;

  /// Class scores `coefficients` x + `intercepts`, with a row for each class. A single row is the
  /// log odds of class 1 against class 0.
  static Predictor from_linear(const Input& coefficients, Span<const double> intercepts);
  /// The projection `axes` (x - `centre`), with a row for each axis. An empty centre is zero.
  static Predictor from_projection(const Input& axes, Span<const double> centre = {});
  static Predictor from_arrays(const Arrays& arrays);

  bool has_axes() const;
  bool has_classes() const { return n_classes() > 0; }
  /// Whether scoring these rows is over too soon to be worth cancelling.
  bool is_brief(const Input& X) const;
  /// A copy of all that defines the model.
  Arrays arrays() const;
  /// Further arrays, with which a polynomial kernel is scored under an offset; for other models,
  /// none. They follow from `arrays`, and are for code that must give the same digits.
  Arrays expansion(const Execution& execution = {}) const;
};

}  // namespace dafast
