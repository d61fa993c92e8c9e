// What a few values of one column show of how it was recorded.
#pragma once

#include <array>
#include <cmath>

#include "dafast/views.hpp"

namespace dafast::detail {

/// Enough to show a grid, and their median outvotes five outliers.
constexpr Index kSampledRows = 12;

/// The coarsest format that holds a column's values.
struct ColumnPrecision {
  /// For a column whose values were not rounded to decimals.
  static constexpr double kNoDecimals = 99;

  double bits = 0;      ///< Significant bits: 8, 11, 24 or 53. Zero if only zeros were seen.
  double decimals = 0;  ///< Decimal places.

  /// The spacing of its decimal grid, or zero.
  double step() const {
    return bits > 0 && decimals != kNoDecimals ? std::pow(10.0, -decimals) : 0;
  }
};

/// Up to kSampledRows values. It allocates nothing.
class ColumnSample {
 public:
  void add(double value) { values_[count_++] = value; }

  /// `known` is what other values of the column have shown.
  ColumnPrecision precision(ColumnPrecision known = {}) const;
  /// The spread as it would be without a few outlying rows, to within a small factor. Zero if it
  /// is not known.
  double typical_spread() const;

 private:
  double median_gap() const;

  std::array<double, kSampledRows> values_{};
  Index count_ = 0;
};

}  // namespace dafast::detail
