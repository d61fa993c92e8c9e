// Kernel functions and their Gram matrices.
#pragma once

#include <optional>

#include "dafast/execution.hpp"
#include "dafast/views.hpp"

namespace dafast {

struct Kernel {
  enum class Kind : int {
    rbf,          ///< exp(-gamma |x - y|^2)
    poly,         ///< (gamma x.y + coef0)^degree
    linear,       ///< x.y
    sigmoid,      ///< tanh(gamma x.y + coef0)
    laplacian,    ///< exp(-gamma |x - y|_1)
    cosine,       ///< x.y / (|x| |y|)
    precomputed,  ///< Each row holds its kernel values with the training rows.
  };
  Kind kind = Kind::rbf;
  /// Unset, it is 1 / n_features for `gram_matrix` and `default_gamma` for a model.
  std::optional<double> gamma = {};
  double degree = 3;
  double coef0 = 1;
};

/// 1 / (n_features * the variance of all entries of X), or 1 if X is constant.
DAFAST_API double scale_gamma(const Input& X);

/// 1 / (the sum of the columns' variances), or 1 if every column is constant.
DAFAST_API double spread_gamma(const Input& X);

/// `spread_gamma` for the kernels of a distance, which offsets do not change, `scale_gamma` for the
/// others that have a gamma, and 1 for the rest.
DAFAST_API double default_gamma(Kernel::Kind kind, const Input& X);

/// out(i, j) = kernel(X[i], Y[j])
DAFAST_API void gram_matrix(const Input& X, const Input& Y, const Kernel& kernel, const Output& out,
                            const Execution& execution = {});

/// The same with Y = X, at half the arithmetic and exactly symmetric.
DAFAST_API void gram_matrix(const Input& X, const Kernel& kernel, const Output& out,
                            const Execution& execution = {});

}  // namespace dafast
