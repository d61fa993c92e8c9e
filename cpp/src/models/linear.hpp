// The state behind `LinearModel`, and its solver.
#pragma once

#include <optional>

#include "models/affine.hpp"
#include "models/covariance.hpp"
#include "models/model.hpp"

namespace dafast::detail {

/// Vectors over the features are in the caller's units.
struct LinearState : ProjectingModel {
  LinearOptions options;
  std::shared_ptr<const Statistics> statistics;
  Index rank = 0;
  Vector shrinkage, origin, spreads;
  Indices collinear_columns;
  std::optional<AffineMap> axes, scores;

  /// Makes `axes` and `scores`, once the other members are set.
  void set_maps(const View<const double>& axis_weights, Vector axis_bias,
                const View<const double>& score_weights, Vector score_bias);

  const Scorer& logits() const override { return *scores; }
  const Scorer& projection() const override { return *axes; }
};

std::shared_ptr<LinearState> solve(std::shared_ptr<const Statistics> statistics,
                                   const LinearOptions& options, const Revisit& revisit,
                                   RowGramCache& cache);

}  // namespace dafast::detail
