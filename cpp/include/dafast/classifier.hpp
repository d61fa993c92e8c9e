// What the models have in common.
#pragma once

#include <memory>

#include "dafast/execution.hpp"
#include "dafast/views.hpp"

namespace dafast {

namespace detail {
struct Model;
}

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

/// A fitted model. It is immutable, so threads may share it, and copies are cheap.
class DAFAST_API Classifier {
 public:
  Index n_features() const;
  Index n_classes() const;
  std::vector<double> priors() const;

  void predict(const Input& X, Span<std::int64_t> labels, const Execution& execution = {}) const;
  /// `out` has one column for each class.
  void predict_proba(const Input& X, const Output& out, const Execution& execution = {}) const;
  void predict_log_proba(const Input& X, const Output& out, const Execution& execution = {}) const;
  /// Log posteriors up to a constant for each row. With two classes `out` has one column, the
  /// log odds of class 1.
  void decision_function(const Input& X, const Output& out, const Execution& execution = {}) const;

  const std::shared_ptr<const detail::Model>& state() const { return state_; }

 protected:
  explicit Classifier(std::shared_ptr<const detail::Model> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const detail::Model> state_;
};

/// A model with discriminant axes.
class DAFAST_API Projector : public Classifier {
 public:
  /// The width of `transform`: the axes that separate the classes, up to `options.n_components`.
  Index n_components() const;
  /// Fisher's criterion of every axis, descending.
  std::vector<double> eigenvalues() const;
  /// The class means on every axis: n_classes x axes.
  View<const double> centroids() const;

  /// Centred scores with unit within-class covariance. A `LinearModel` given one contiguous row
  /// of double or float allocates nothing and enters no parallel region.
  void transform(const Input& X, const Output& out, const Execution& execution = {}) const;

 protected:
  using Classifier::Classifier;
};

}  // namespace dafast
