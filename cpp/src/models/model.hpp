// The state behind `Classifier` and `Projector`.
#pragma once

#include "dafast/classifier.hpp"
#include "models/scoring.hpp"

namespace dafast::detail {

struct Model {
  virtual ~Model() = default;
  /// Log posteriors up to a constant for each row.
  virtual const Scorer& logits() const = 0;

  Vector priors;
};

struct ProjectingModel : Model {
  virtual const Scorer& projection() const = 0;

  Vector eigenvalues;
  Matrix centroids;
};

/// The width of `transform`, for a request of `n_components` (0 for all).
inline Index kept_axes(Index n_components, Index axes) {
  return n_components == 0 ? axes : std::min(n_components, axes);
}

/// Logarithms that are exact for zero and for subnormal priors.
inline Vector log_of(const Vector& priors) {
  return priors.unaryExpr([](double p) { return std::log(p); });
}

}  // namespace dafast::detail
