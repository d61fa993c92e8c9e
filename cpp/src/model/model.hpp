// A model: arrays, and nothing else. All are in the caller's units.
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "dafast/gram.hpp"
#include "rows/owned_rows.hpp"

namespace dafast::detail {

/// weights x + bias, with a row of weights for each output.
struct AffineMap {
  Matrix weights;
  Vector bias;
  bool float32_suffices = false;  ///< Whether float32 rows may be scored in float32.
};

/// Maps of x - origin. A model from elsewhere may lack either.
struct LinearForm {
  Vector origin;
  std::optional<AffineMap> axes, class_scores;
};

/// How a class measures the squared distance of u = (x - mean - correction) * scale.
enum class Metric : int {
  triangular,  ///< |W u|^2, with W square and lower triangular
  general,     ///< |W u|^2
  low_rank,    ///< |u|^2 - |W u|^2, for a ridge on few rows
};

template <class T>
struct Gaussian {
  Metric metric = Metric::general;
  VectorOf<T> mean, correction, scale;
  MatrixOf<T> weights;
};

/// A class's score is its bias less half its squared distance.
struct QuadraticForm {
  std::vector<Gaussian<double>> gaussians;
  Vector class_bias;
  bool float32_suffices = false;
};

/// `axes` maps the values kernel(x - origin, support row - origin), and `class_scores` the result.
struct KernelForm {
  Kernel kernel;
  std::shared_ptr<const OwnedRows> support;  ///< Null for a precomputed kernel.
  Vector origin;
  Indices support_columns;  ///< Precomputed kernel: where a row has each support row's value.
  AffineMap axes, class_scores;
};

struct Model {
  std::variant<LinearForm, QuadraticForm, KernelForm> form;
  Index features = 0;      ///< The columns that a row has.
  Indices columns = {};    ///< Those that the form reads; empty for all.
  Index n_components = 0;  ///< The leading axes that `transform` returns.
  /// costs(true class, predicted class). If it is not empty, `predict` takes the least expected.
  Matrix costs = {};
  /// Whether the large arrays hold float32 values, so that they can be stored as such.
  bool is_float32 = false;
};

/// The width of `transform`, for a request of `n_components` (0 for all).
inline Index kept_axes(Index n_components, Index axes) {
  return n_components == 0 ? axes : std::min(n_components, axes);
}

/// Logarithms that are exact for zero and for subnormal priors.
inline Vector log_of(const Vector& priors) {
  return priors.unaryExpr([](double p) { return std::log(p); });
}

/// The bias with which a map of x - `to` equals `map` of x - `from`.
inline Vector bias_about(const AffineMap& map, const Vector& from, const Vector& to) {
  const Vector step = to - from;
  Vector bias = map.bias;
  for (Index k = 0; k < bias.size(); ++k) bias[k] += (map.weights.row(k).array() * step).sum();
  return bias;
}

/// Class scores on the axes: log(prior) - |z - centroid|^2 / (2 temperature), up to a constant.
inline AffineMap nearest_centroid(const Matrix& centroids, const Vector& priors,
                                  double temperature) {
  return {centroids / temperature,
          log_of(priors) - squared_row_norms(centroids) / (2 * temperature)};
}

inline bool has_gamma(Kernel::Kind kind) {
  using Kind = Kernel::Kind;
  return kind == Kind::rbf || kind == Kind::laplacian || kind == Kind::poly ||
         kind == Kind::sigmoid;
}

/// Refuses parameters that define no kernel. `gamma` must be set.
inline void check_kernel(const Kernel& kernel) {
  require(*kernel.gamma >= 0 && *kernel.gamma < kInfinity, "gamma is ", *kernel.gamma,
          "; it must be finite and not negative");
  require(kernel.degree >= 0 && kernel.degree < kInfinity, "degree is ", kernel.degree,
          "; it must be finite and not negative");
  require(std::isfinite(kernel.coef0), "coef0 is ", kernel.coef0, "; it must be finite");
}

}  // namespace dafast::detail
