// From a regression to class statistics that LDA's solver can finish.
#pragma once

#include "gda/regression.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "models/covariance.hpp"

namespace dafast::detail {

/// The canonical variates of a regression: combinations of its outputs whose within-class
/// scatter, ridge included, is diagonal.
struct Variates {
  /// With less than this unexplained, the classes have collapsed to points, and LDA treats the
  /// variate as a separator.
  static constexpr double kCollapsed = kSeparatorSpread * kSeparatorSpread;

  explicit Variates(const Regression& regression) {
    Spectrum spectrum = symmetric_eigen(regression.explained);
    spectrum.truncate(spectrum.count_above(
        std::max(1e-10 * spectrum.values[0], std::min(regression.noise, 1e-6))));
    if (spectrum.values.size() == 0)
      spectrum = {Vector::Zero(1), zeros(1, regression.explained.rows())};
    mixes = std::move(spectrum.vectors);
    explained = spectrum.values.min(1);
    unexplained = (1 - explained > kCollapsed).select(1 - explained, 0.0);
  }

  std::shared_ptr<Statistics> statistics(const Vector& counts) const {
    auto s = std::make_shared<Statistics>();
    s->per_class = false;
    s->resize(counts.size(), explained.size());
    s->counts = counts;
    s->observations = kInfinity;  // The ridge, not the row count, decides what separates.
    s->means = scale_rows(scale_rows(mixes, explained).transpose(), inverse_or_zero(counts.sqrt()));
    s->scatters[0].square = (explained * unexplained).matrix().asDiagonal();
    return s;
  }

  Matrix mixes;                   ///< variates x classes
  Vector explained, unexplained;  ///< The squared canonical correlations, and one less each.
};

}  // namespace dafast::detail
