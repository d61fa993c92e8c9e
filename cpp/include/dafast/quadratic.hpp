// Quadratic and regularized discriminant analysis.
#pragma once

#include "dafast/classifier.hpp"
#include "dafast/eigh.hpp"
#include "dafast/statistics.hpp"

namespace dafast {

/// The defaults give QDA. A class covariance is pooled, then shrunk, then regularized.
struct QuadraticOptions {
  double pooling = 0;  ///< C = (1 - pooling) C_k + pooling C_pooled: Friedman's RDA.
  Shrinkage shrinkage = {};
  double reg_param = 0;             ///< C = (1 - reg_param) C + reg_param I.
  std::vector<double> priors = {};  ///< Empty for the class proportions; scaled to sum to 1.
  bool unbiased = false;            ///< Divide by n_k - 1 and n - K instead of n_k and n.
};

class DAFAST_API QuadraticModel : public Classifier {
 public:
  using Classifier::Classifier;

  const QuadraticOptions& options() const;
  ClassStatistics statistics() const;
  std::vector<double> shrinkage() const;  ///< The amount used for each class.
  std::vector<double> log_determinants() const;
  Array covariance(Index label, const Execution& execution = {}) const;
  /// The directions that a class's density varies along, and its variance along each.
  Eigenpairs principal_axes(Index label, const Execution& execution = {}) const;
};

DAFAST_API QuadraticModel fit_quadratic(const Dataset& data, const QuadraticOptions& options = {},
                                        const Execution& execution = {});
DAFAST_API QuadraticModel fit_quadratic_from(const RowSource& rows,
                                             const QuadraticOptions& options = {},
                                             const Execution& execution = {});

/// Throws `SingularMatrix` for a class whose covariance is singular where the others' is not.
DAFAST_API QuadraticModel solve_quadratic(const ClassStatistics& statistics,
                                          const QuadraticOptions& options = {},
                                          const Revisit& revisit = {},
                                          const Execution& execution = {});

}  // namespace dafast
