// Linear discriminant analysis.
#pragma once

#include "dafast/classifier.hpp"
#include "dafast/statistics.hpp"

namespace dafast {

struct LinearOptions {
  Shrinkage shrinkage = {};
  std::vector<double> priors = {};  ///< Empty for the class proportions; scaled to sum to 1.
  Index n_components = 0;           ///< Axes that `transform` returns; 0 for all.
  Index n_predict_components = 0;   ///< Axes that prediction uses; 0 for all.
  double tol = 1e-4;                ///< Smallest singular value kept of the standardized residuals.
  bool unbiased = false;            ///< Divide the scatter by n - K instead of n.
  bool pool_by_priors = false;      ///< Average the class covariances by `priors`, not by size.

  /// Whether the pooled scatter alone is too little.
  bool needs_class_scatter() const {
    return shrinkage.rule == Shrinkage::Rule::ledoit_wolf_per_class ||
           (pool_by_priors && !priors.empty());
  }
};

class DAFAST_API LinearModel : public Projector {
 public:
  using Projector::Projector;

  const LinearOptions& options() const;
  ClassStatistics statistics() const;
  Index rank() const;  ///< Within-class directions kept.
  /// Whether the rows are so few for the columns that the model, having no shrinkage, will
  /// predict poorly.
  bool wants_shrinkage() const;
  /// The amount used: one for each class with `ledoit_wolf_per_class`, else one.
  std::vector<double> shrinkage() const;
  std::vector<double> centre() const;       ///< The class means averaged by the priors.
  View<const double> axes() const;          ///< axes x n_features
  View<const double> coefficients() const;  ///< n_classes x n_features
  std::vector<double> intercepts() const;
  /// Within-class standard deviation of each column, as the model has it.
  std::vector<double> spreads() const;
  std::vector<Index> constant_columns() const;   ///< Constant within every class.
  std::vector<Index> collinear_columns() const;  ///< Part of an exact linear relation.
  Array covariance(const Execution& execution = {}) const;
  /// Within-class covariance of each axis with each column: axes x n_features.
  Array loadings(const Execution& execution = {}) const;

  /// Points in the span of the class means whose `transform` is `scores`.
  void inverse_transform(const Input& scores, const Output& out,
                         const Execution& execution = {}) const;
};

DAFAST_API LinearModel fit_linear(const Dataset& data, const LinearOptions& options = {},
                                  const Execution& execution = {});
DAFAST_API LinearModel fit_linear_from(const RowSource& rows, const LinearOptions& options = {},
                                       const Execution& execution = {});

/// Fisher's axes and the linear scores of each class.
DAFAST_API LinearModel solve_linear(const ClassStatistics& statistics,
                                    const LinearOptions& options = {}, const Revisit& revisit = {},
                                    const Execution& execution = {});

/// One model for each of `candidates`. Neighbours that differ only in the amount of shrinkage
/// share the Gram matrix of wide data.
DAFAST_API std::vector<LinearModel> solve_linear_path(const ClassStatistics& statistics,
                                                      const std::vector<LinearOptions>& candidates,
                                                      const Revisit& revisit = {},
                                                      const Execution& execution = {});

}  // namespace dafast
