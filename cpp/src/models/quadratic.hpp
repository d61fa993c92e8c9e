// The state behind `QuadraticModel`.
#pragma once

#include <mutex>

#include "dafast/quadratic.hpp"
#include "models/model.hpp"
#include "statistics/statistics.hpp"

namespace dafast::detail {

/// How a class measures the squared distance of u = (x - mean) * scale.
enum class Metric : int {
  triangular,  ///< |W u|^2, with W lower triangular
  general,     ///< |W u|^2
  low_rank,    ///< |u|^2 - |W u|^2, for a ridge on few rows
};

template <class T>
struct Gaussian {
  Metric metric = Metric::general;
  VectorOf<T> mean, correction, scale;  ///< In the caller's units.
  MatrixOf<T> weights;
};

struct QuadraticState : Model, Scorer {
  QuadraticOptions options;
  std::shared_ptr<const Statistics> statistics;
  Vector shrinkage, log_determinants;
  std::vector<Gaussian<double>> gaussians;
  bool well_conditioned = false;

  /// Call once the members above are set.
  void prepare();

  const Scorer& logits() const override { return *this; }
  Index features() const override { return statistics->features(); }
  Index outputs() const override { return priors.size(); }
  Index scratch_rows() const override { return 2 * features() + most_rows_; }
  double row_work() const override { return row_work_; }
  bool score(const Batch<double>& batch) const override;
  bool allows_single() const override;
  bool score(const Batch<float>& batch) const override;

 private:
  template <class T>
  bool score(const Batch<T>& batch, const std::vector<Gaussian<T>>& classes,
             const T* constants) const;

  Index most_rows_ = 0;
  double row_work_ = 0;
  Vector constants_;
  mutable struct {
    std::once_flag made;
    std::vector<Gaussian<float>> gaussians;
    VectorOf<float> constants;
  } single_;
};

}  // namespace dafast::detail
