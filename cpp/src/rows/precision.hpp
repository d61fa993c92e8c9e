// Every rule on when float32 will do. Each keeps posteriors within about 1e-4 of float64's.
//
// Rounding that is already in the caller's values is another matter: see solve/rank.hpp.
#pragma once

#include <cmath>

#include "rows/input.hpp"

namespace dafast::detail::float32 {

// The pass over the rows

/// Whether the products of these rows are exact in float32, as those of bytes are.
inline bool has_exact_products(const Dataset& data) {
  return data.X.scalar == Scalar::uint8 && data.weights.empty();
}

/// Whether to multiply rows in float32. `allow_rounding` is for a fit that can ask again.
inline bool suits_pass(const Dataset& data, const Vector& counts, bool allow_rounding) {
  constexpr Index kFewestColumns = 9;   // Fewer fit one vector of float64 as well.
  constexpr double kLeastWork = 2e7;    // Less takes under a millisecond either way.
  constexpr double kLeastCount = 1e-6;  // Smaller weights could make the products underflow.
  const Input& X = data.X;
  if (X.is_sparse() || X.cols < kFewestColumns) return false;
  if (has_exact_products(data)) return true;
  return allow_rounding && X.scalar == Scalar::float32 &&
         (counts == 0 || counts > kLeastCount).all() &&
         double(X.rows) * X.cols * X.cols > kLeastWork;
}

/// Whether columns of these magnitudes had squares in float32's range.
inline bool kept_squares(const Vector& magnitudes) {
  return (magnitudes == 0 || magnitudes >= 1e-10).all();
}

/// How much larger a sum of squares about a shift may be than that about the mean.
constexpr double kMostCancellation = 1e2;

// The solve

/// The smallest eigenvalue of a correlation matrix at which float32 keeps five digits, both of its
/// products and of a distance under it.
constexpr double kSmallestEigenvalue = 3e-3;

/// Whether weights that go with these spreads are far from underflow and overflow.
inline bool has_range_for(const Vector& spreads) {
  return (spreads == 0 || (spreads > 1e-20 && spreads < 1e20)).all();
}

/// Whether each weights[k] . x + bias[k] is a sum of small enough terms, where x is about
/// `spreads`. A bias of minus infinity is exact.
inline bool suits_sums(const Matrix& weights, const Vector& bias, const Vector& spreads) {
  constexpr double kLargestTerms = 1000;  // A float32 sum of these is off by about 1e-4.
  for (Index k = 0; k < weights.rows(); ++k) {
    const double products = (weights.row(k).array() * spreads).matrix().norm();
    const double constant = bias[k] > -kInfinity ? std::abs(bias[k]) : 0;
    if (!(products + constant < kLargestTerms)) return false;
  }
  return has_range_for(spreads);
}

/// The nearest float32 values.
template <class Dense>
Dense rounded(const Dense& values) {
  return values.template cast<float>().template cast<double>();
}

/// The rounding of a Gram matrix in float32, over alpha, is magnified by a weak axis. With no
/// squared canonical correlation below this one, scores keep four digits.
inline double weakest_kernel_axis(double alpha) {
  constexpr double kWeakest = 1e-2, kRoundings = 30;  // The most that was seen, on smooth kernels.
  return std::max(kWeakest, kRoundings * kSingleEpsilon / (1e-4 * alpha));
}

/// Whether to try float32 for the Gram matrix of a kernel whose values are at most 1.
inline bool suits_gram(const Input& X, Index rows, Index classes, double alpha) {
  // With fewer rows little is gained. With few columns, many classes leave some axes weak.
  constexpr Index kFewestRows = 512, kEnoughColumns = 16;
  if (X.scalar != Scalar::float32 || rows < kFewestRows) return false;
  if (X.cols < std::min(classes, kEnoughColumns)) return false;
  // At worst, the roundings add up in a score as a random walk over the rows does.
  constexpr double kLargestBound = 2e-4, kUsualAxis = 0.5;
  return kSingleEpsilon * std::sqrt(rows) < kLargestBound * alpha &&
         weakest_kernel_axis(alpha) < kUsualAxis;
}

// Scoring

/// Whether to score in float32, given a model that allows it and results that need no more.
inline bool suits_scoring(const Input& X) { return is_embedding_type(X.scalar) && !X.is_sparse(); }

/// Fewer rows do not fill a vector of float32, so giving each a lane gains nothing over float64.
constexpr Index kFewestLanes = 16;

/// Whether |z|^2 + |m|^2 - 2 z.m keeps five digits of a typical squared distance, which is about
/// `dimensions`, where the largest |m|^2 is `farthest`.
inline bool suits_distances(double farthest, Index dimensions) {
  return farthest < 100.0 * dimensions;
}

/// With such a model, a row is scored again in float64 if its two best scores are closer than
/// this, or than this share of their size. Both are ten times what float32 is expected to lose.
constexpr float kCloseCall = 1e-3f, kCloseShare = 1e-5f;

template <class T>
bool is_close_call(const kernels::Leader<T>& leader) {
  return !(leader.score - leader.second > kCloseCall + kCloseShare * std::abs(leader.score));
}

/// Whether to take kernel values in float32, where the support's largest squared norm about
/// `origin` is `largest`.
inline bool suits_kernel(bool is_rbf, double gamma, double largest, const Vector& origin) {
  constexpr double kLargestExponent = 16;  // Costs an RBF value 1e-6.
  const auto in_range = [](double value) { return value > 1e-15 && value < 1e15; };
  if (is_rbf && gamma * largest > kLargestExponent) return false;
  return in_range(largest) && in_range(gamma) && (rounded(origin) == origin).all();
}

}  // namespace dafast::detail::float32
