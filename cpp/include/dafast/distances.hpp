// How far rows lie from each class of a Gaussian model.
#pragma once

#include "dafast/linear.hpp"
#include "dafast/quadratic.hpp"

namespace dafast {

namespace detail {
struct Distances;
}

/// Measures with the covariances that a model used, in all the directions that it kept. For LDA,
/// making one takes about as long as the solve did. Threads may share it, and copies are cheap.
class DAFAST_API ClassDistances {
 public:
  explicit ClassDistances(const LinearModel& model, const Execution& execution = {});
  explicit ClassDistances(const QuadraticModel& model, const Execution& execution = {});

  Index n_features() const;
  Index n_classes() const;

  /// Squared distances, with a column for each class. Infinite for a class without rows.
  void mahalanobis(const Input& X, const Output& out, const Execution& execution = {}) const;
  /// The chance that a new row of each class lies at least as far from it.
  void typicality(const Input& X, const Output& out, const Execution& execution = {}) const;
  /// In one column, the log density under the mixture of the classes.
  void score_samples(const Input& X, const Output& out, const Execution& execution = {}) const;

  /// A copy of all that defines the distances and the density, for code that computes them
  /// elsewhere. docs/predictor.md lists the arrays.
  Arrays arrays() const;
  /// The typicalities that go with these squared distances.
  void typicality_of(const View<const double>& distances, const Output& out,
                     const Execution& execution = {}) const;

 private:
  std::shared_ptr<const detail::Distances> state_;
};

/// Fisher's classification functions: for each class, the weights of its columns and then a
/// constant. They differ from `coefficients` and `intercepts` by a function that the classes share.
DAFAST_API Array classification_functions(const LinearModel& model,
                                          const Execution& execution = {});

}  // namespace dafast
