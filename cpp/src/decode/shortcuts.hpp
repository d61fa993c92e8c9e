// When a shortcut surely gives the model that an ordinary fit would: no rule of the rank
// policy may come into play, and few digits may be lost.
#pragma once

#include "decode/problem.hpp"
#include "solve/rank.hpp"

namespace dafast::detail {

class ShortcutRules {
 public:
  /// Whether a fit takes all its training rows, and every slice has columns, enough of them for the
  /// axes that LDA is asked for.
  static bool apply_to(const Problem& problem) {
    const LinearOptions* linear = problem.linear();
    const Index axes = linear ? std::max(linear->n_components, linear->n_predict_components) : 0;
    return !problem.options.robust && problem.widest > 0 && axes <= problem.narrowest;
  }
  /// Whether it is an LDA that predicts from fewer axes than its classes have.
  static bool drops_axes(const Problem& problem) {
    const Index kept = problem.linear() ? problem.linear()->n_predict_components : 0;
    return kept > 0 && kept < problem.classes() - 1;
  }

  explicit ShortcutRules(const Problem& problem) : problem_(problem) {}

  /// Whether sums of squares of this size, and their products, are far from the limits of float64.
  static bool is_in_range(double squares) { return squares > 1e-100 && squares < 1e100; }

  /// Above this variance, a column is constant neither to the rank policy nor to a scaler.
  double least_variance(double magnitude) const {
    const double share =
        std::max(16 * precision_of(problem_.data.X), 2 * kEpsilon * problem_.rows());
    return share * magnitude * share * magnitude;
  }

  /// Without a ridge, a direction is real if its standardized variance is above the first of these
  /// and above that of the recording errors, which count for no more than the second.
  double least_share() const {
    const double tol = problem_.linear() ? problem_.linear()->tol : 0;
    return std::max(tol * tol, kOnePassIsExact);
  }
  static double most_share() { return kLargestError * kLargestError; }

  /// At least the variance of a column's recording error, as a fit would judge it from this sample.
  double recording_variance(const ColumnSample& sample, double magnitude) const {
    const ColumnPrecision precision = sample.precision();
    const int bits = precision.bits > 0 ? int(precision.bits) : 53;
    const double rounding = std::max(std::ldexp(2.0, -bits), precision_of(problem_.data.X));
    const double error = std::max(2 * rounding * magnitude, precision.step());
    return error * error;
  }

  /// What the pooled scatter of this many rows is divided by.
  double divisor(Index rows) const {
    return rows - (problem_.is_unbiased() ? problem_.classes() : 0);
  }
  /// Up to a constant.
  double log_prior(Index k, double count) const {
    return std::log(problem_.priors().empty() ? count : problem_.priors()[k]);
  }

 private:
  const Problem& problem_;
};

}  // namespace dafast::detail
