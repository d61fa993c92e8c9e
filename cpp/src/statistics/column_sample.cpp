#include "statistics/column_sample.hpp"

#include <cstring>

#include "linalg/matrix.hpp"

namespace dafast::detail {
namespace {

/// Fewer rows say too little about which of them is the outlier.
constexpr Index kFewestForSpread = 8;
/// A normal spread is about this many times the median gap between twelve sorted values.
constexpr double kGapsInSpread = 4.5;

double bits_of(double value) {
  std::uint64_t pattern;
  std::memcpy(&pattern, &value, sizeof pattern);
  for (const int bits : {8, 11, 24}) {  // Of bfloat16, float16 and float32.
    if (pattern << (11 + bits) == 0) return bits;
  }
  return 53;
}

/// The fewest decimal places that write a value whose rounding is `epsilon`.
double decimals_of(double value, double epsilon) {
  static constexpr double kPowers[] = {1,   1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                       1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
  constexpr double kMostSlack = 0.02;  // With more, any number would pass for a decimal.
  constexpr double kRounder = 0x1p52;  // Adding it rounds to a whole number.
  const auto gap_of = [](double scaled) {
    return scaled < kRounder ? std::abs((scaled + kRounder) - kRounder - scaled) : 0;
  };
  // A value that lies well off the finest grid is on no other.
  constexpr double kWellOff = 4;
  const double finest = std::abs(value) * kPowers[std::size(kPowers) - 1];
  if (gap_of(finest) > kWellOff * epsilon * finest) return ColumnPrecision::kNoDecimals;

  for (std::size_t places = 0; places < std::size(kPowers); ++places) {
    const double scaled = std::abs(value) * kPowers[places];
    const double gap = gap_of(scaled);
    if (places == 0 && gap == 0) return 0;
    const double slack = epsilon * scaled;
    if (slack > kMostSlack) break;
    if (gap <= slack) return places;
  }
  return ColumnPrecision::kNoDecimals;
}

/// Sorts the first `count` values, and overwrites the rest. With loops of a fixed length and no
/// branch on a value, they stay in registers, which is several times as fast.
void sort_first(std::array<double, kSampledRows>& values, Index count) {
  std::fill(values.begin() + count, values.end(), kInfinity);
#pragma GCC unroll 12
  for (Index i = 1; i < kSampledRows; ++i) {
    double moving = values[i];
#pragma GCC unroll 12
    for (Index j = i; j > 0; --j) {
      values[j] = std::max(values[j - 1], moving);
      moving = std::min(values[j - 1], moving);
    }
    values[0] = moving;
  }
}

}  // namespace

ColumnPrecision ColumnSample::precision(ColumnPrecision known) const {
  std::array<double, kSampledRows> places;  // Of the values that are not zero.
  Index count = 0;
  for (Index i = 0; i < count_; ++i) {
    if (values_[i] == 0) continue;
    const double bits = bits_of(values_[i]);
    known.bits = std::max(known.bits, bits);
    places[count++] = decimals_of(values_[i], bits == 24 ? kSingleEpsilon : kEpsilon);
  }
  // Some rows may have been recorded more finely than the rest, or computed from them. So in a full
  // sample the majority decides, which chance puts on a coarser grid once in 20,000.
  if (!std::is_sorted(places.begin(), places.begin() + count)) sort_first(places, count);
  if (count > 0)
    known.decimals =
        std::max(known.decimals, places[count == kSampledRows ? count / 2 : count - 1]);

  // Dummies and ratings lie on a grid too, but fill it. They are exact, not rounded.
  constexpr double kFewestStepsInGap = 1.5;
  const bool may_fill_grid = count_ >= kFewestForSpread && known.bits > 0 &&
                             (known.bits < 24 || known.decimals != ColumnPrecision::kNoDecimals);
  if (!may_fill_grid || median_gap() > kFewestStepsInGap * known.step()) return known;
  return {std::max(known.bits, 24.0), ColumnPrecision::kNoDecimals};
}

double ColumnSample::typical_spread() const {
  return count_ < kFewestForSpread ? 0 : kGapsInSpread * median_gap();
}

/// The lower median of the gaps between distinct values.
double ColumnSample::median_gap() const {
  std::array<double, kSampledRows> sorted = values_, gaps;
  sort_first(sorted, count_);
  Index count = 0;
  for (Index i = 1; i < count_; ++i) {
    if (sorted[i] > sorted[i - 1]) gaps[count++] = sorted[i] - sorted[i - 1];
  }
  // A column that looks constant at a whole number is taken for a rare dummy or count.
  if (count == 0) return sorted[0] == std::floor(sorted[0]) ? 1 : 0;
  sort_first(gaps, count);
  return gaps[(count - 1) / 2];
}

}  // namespace dafast::detail
