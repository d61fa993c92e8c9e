// What a fit found besides the model. Scoring needs none of it.
#pragma once

#include "dafast/kernel.hpp"
#include "dafast/linear.hpp"
#include "dafast/quadratic.hpp"
#include "model/model.hpp"

namespace dafast::detail {

struct FitRecord {
  Vector priors;
  Vector eigenvalues;  ///< These two are empty for a model without axes.
  Matrix centroids;
};

/// Vectors over the features are in the caller's units.
struct LinearRecord : FitRecord {
  LinearOptions options;
  std::shared_ptr<const Statistics> statistics;
  Index rank = 0;
  Vector shrinkage, centre, spreads;
  Indices constant_columns, collinear_columns;
  Matrix loadings;  ///< Only if the statistics have no scatter to compute them from.
};

struct QuadraticRecord : FitRecord {
  QuadraticOptions options;
  std::shared_ptr<const Statistics> statistics;
  Vector shrinkage, log_determinants;
};

struct KernelRecord : FitRecord {
  KernelOptions options;
  double temperature = 1;
};

/// What a solve gives.
template <class Record>
struct Solution {
  Model model;
  Record record;
};

}  // namespace dafast::detail
