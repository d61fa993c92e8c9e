// Checks of the options that the models share.
#pragma once

#include "dafast/quadratic.hpp"
#include "linalg/matrix.hpp"

namespace dafast::detail {

/// Checks explicit priors and scales them to sum to 1. A class without rows gets zero.
inline Vector resolve_priors(const Vector& counts, const std::vector<double>& priors) {
  const Index seen = (counts > 0).count();
  require(seen >= 2, "The number of classes has to be greater than one; got ", seen, " class",
          seen == 1 ? "" : "es");
  if (priors.empty()) return counts / counts.sum();
  require(Index(priors.size()) == counts.size(), "priors has ", priors.size(),
          " entries but y has ", counts.size(), " classes");
  Vector given = to_vector(priors);
  require(given.allFinite() && (given >= 0).all(), "priors must be non-negative and finite");
  given = (counts > 0).select(given, 0.0);
  require(given.sum() > 0 && given.sum() < kInfinity,
          "priors must have a positive, finite sum over the classes that have rows");
  return given / given.sum();
}

inline void check_share(const char* name, double value) {
  require(value >= 0 && value <= 1, name, " is ", value, "; it must lie in [0, 1]");
}

inline void check_shares(const QuadraticOptions& options) {
  check_share("pooling", options.pooling);
  check_share("reg_param", options.reg_param);
  check_share("shrinkage", options.shrinkage.amount);
}

}  // namespace dafast::detail
