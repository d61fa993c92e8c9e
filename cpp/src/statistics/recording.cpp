#include "statistics/recording.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "rows/row_hash.hpp"
#include "statistics/census.hpp"

namespace dafast::detail {
namespace {

/// Enough to show a grid, and their median outvotes five outliers.
constexpr Index kSampledRows = 12;
/// Fewer rows say too little about which of them is the outlier.
constexpr std::size_t kFewestForSpread = 8;
/// A normal spread is about this many times the median gap between twelve sorted values.
constexpr double kGapsInSpread = 4.5;

/// Term i of a sequence that fills [0, 1) evenly, however many terms are taken.
double golden(double start, double i) {
  constexpr double kRatio = 0.6180339887498949;
  const double x = start + i * kRatio;
  return x - static_cast<std::int64_t>(x);
}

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
  for (std::size_t places = 0; places < std::size(kPowers); ++places) {
    const double scaled = std::abs(value) * kPowers[places];
    const double gap = scaled < kRounder ? std::abs((scaled + kRounder) - kRounder - scaled) : 0;
    if (places == 0 && gap == 0) return 0;
    const double slack = epsilon * scaled;
    if (slack > kMostSlack) break;
    if (gap <= slack) return places;
  }
  return Precision::kNoDecimals;
}

/// The decimal places of a column's sampled values, but for its zeros.
class Places {
 public:
  void add(double places) { places_[count_++] = static_cast<std::uint8_t>(places); }

  /// Some rows may have been recorded more finely than the rest, or computed from them. So in a
  /// full sample the majority decides, which chance puts on a coarser grid once in 20,000.
  double typical() {
    if (count_ == 0) return 0;
    std::sort(places_.begin(), places_.begin() + count_);
    return places_[count_ == kSampledRows ? count_ / 2 : count_ - 1];
  }

 private:
  std::array<std::uint8_t, kSampledRows> places_;
  std::uint8_t count_ = 0;
};

/// The lower median of the gaps between distinct values, or zero if all are equal.
double median_gap(std::array<double, kSampledRows> values, Index count) {
  std::sort(values.begin(), values.begin() + count);
  Index gaps = 0;
  for (Index i = 1; i < count; ++i) {
    const double gap = values[i] - values[i - 1];
    if (gap > 0) values[gaps++] = gap;
  }
  std::sort(values.begin(), values.begin() + gaps);
  return gaps > 0 ? values[(gaps - 1) / 2] : 0;
}

/// The larger of each pair. An empty vector knows nothing.
Vector larger(const Vector& a, const Vector& b) {
  if (a.size() == 0) return b;
  if (b.size() == 0) return a;
  return a.max(b);
}

}  // namespace

Recording::Recording(Precision precision, Vector typical)
    : known_precision_(std::move(precision)), known_typical_(std::move(typical)) {}

Indices Recording::positions(Index n) {
  Indices chosen;
  for (Index i = 0; i < std::min(n, kSampledRows); ++i)
    chosen.push_back(n > kSampledRows ? static_cast<Index>(golden(0.5, i) * n) : i);
  return chosen;
}

Recording Recording::of(const Dataset& data, double rows) {
  const Index n = data.X.rows;
  Indices chosen;
  if (rows > kSampledRows) {
    for (Index row : positions(n)) {
      while (weight_of(data, row) == 0) row = (row + 1) % n;
      chosen.push_back(row);
    }
  }
  for (Index row = 0; row < n && rows <= kSampledRows; ++row) {
    if (weight_of(data, row) > 0) chosen.push_back(row);
  }
  return of(data.X, chosen, rows);
}

Recording Recording::of(const Input& X, Span<const Index> chosen, double rows) {
  const auto owned = std::make_shared<const OwnedRows>(OwnedRows::gather(X, chosen));
  const double start = row_hash(X, chosen[0]) * 0x1p-64;
  Recording recording;
  recording.sample_.reserve(chosen.size);
  // Of many random tickets, the lowest are about this far apart.
  for (Index i = 0; i < owned->rows(); ++i)
    recording.sample_.push_back({(i + golden(start, i)) / rows, owned, i});
  return recording;
}

void Recording::offer(const Input& X, Index row, double seen) {
  constexpr double kLongestSequence = 1e15;  // `golden` has digits left up to here.
  const double ticket = golden(0, std::min(seen, kLongestSequence));
  if (Index(sample_.size()) == kSampledRows && ticket >= sample_.back().ticket) return;
  sample_.push_back(
      {ticket, std::make_shared<const OwnedRows>(OwnedRows::gather(X, {&row, 1})), 0});
  keep_lowest_tickets();
}

void Recording::merge(const Recording& other) {
  sample_.insert(sample_.end(), other.sample_.begin(), other.sample_.end());
  keep_lowest_tickets();
  known_precision_.bits = larger(known_precision_.bits, other.known_precision_.bits);
  known_precision_.decimals = larger(known_precision_.decimals, other.known_precision_.decimals);
  known_typical_ = larger(known_typical_, other.known_typical_);
}

void Recording::keep_lowest_tickets() {
  std::stable_sort(sample_.begin(), sample_.end(),
                   [](const SampledRow& a, const SampledRow& b) { return a.ticket < b.ticket; });
  if (Index(sample_.size()) > kSampledRows) sample_.resize(kSampledRows);
}

Precision Recording::precision(Index features) const {
  Precision precision = known_precision_;
  if (precision.bits.size() == 0) precision = {Vector::Zero(features), Vector::Zero(features)};
  std::vector<Places> places(features);
  for (const SampledRow& sampled : sample_) {
    for_each_entry(sampled.rows->input(), sampled.row, [&](Index j, double value) {
      if (value == 0) return;
      const double bits = bits_of(value);
      precision.bits[j] = std::max(precision.bits[j], bits);
      places[j].add(decimals_of(value, bits == 24 ? kSingleEpsilon : kEpsilon));
    });
  }
  for (Index j = 0; j < features; ++j)
    precision.decimals[j] = std::max(precision.decimals[j], places[j].typical());
  if (sample_.size() < kFewestForSpread ||
      (precision.bits == 53 && precision.decimals == Precision::kNoDecimals).all())
    return precision;
  // Dummies and ratings lie on a grid too, but fill it. They are exact, not rounded.
  constexpr double kFewestStepsInGap = 1.5;
  const Vector gaps = median_gaps(features);
  for (Index j = 0; j < features; ++j) {
    if (precision.bits[j] == 0 || gaps[j] > kFewestStepsInGap * precision.step(j)) continue;
    precision.decimals[j] = Precision::kNoDecimals;
    precision.bits[j] = std::max(precision.bits[j], 24.0);
  }
  return precision;
}

Vector Recording::median_gaps(Index features) const {
  const Index count = sample_.size();
  Matrix rows = allocate(count, features);
  for (Index i = 0; i < count; ++i)
    read_rows(row_range(sample_[i].rows->input(), sample_[i].row, 1), &rows(i, 0), features);
  Vector gaps(features);
  parallel_ranges(features, 1, 8 * kElementWork * rows.size(), [&](Index first, Index last) {
    std::array<double, kSampledRows> values{};
    for (Index j = first; j < last; ++j) {
      for (Index i = 0; i < count; ++i) values[i] = rows(i, j);
      gaps[j] = median_gap(values, count);
      // A column that looks constant at a whole number is taken for a rare dummy or count.
      if (gaps[j] == 0 && values[0] == std::floor(values[0])) gaps[j] = 1;
    }
  });
  return gaps;
}

Vector Recording::typical_spreads(Index features) const {
  if (sample_.size() < kFewestForSpread) return larger(Vector::Zero(features), known_typical_);
  return larger(kGapsInSpread * median_gaps(features), known_typical_);
}

}  // namespace dafast::detail
