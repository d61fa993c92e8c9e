#include "statistics/recording.hpp"

#include "rows/row_hash.hpp"
#include "statistics/census.hpp"

namespace dafast::detail {
namespace {

/// Term i of a sequence that fills [0, 1) evenly, however many terms are taken.
double golden(double start, double i) {
  constexpr double kRatio = 0.6180339887498949;
  const double x = start + i * kRatio;
  return x - static_cast<std::int64_t>(x);
}

/// Where row i of the sample lies among `n` rows.
Index position(Index i, Index n) {
  return n > kSampledRows ? static_cast<Index>(golden(0.5, i) * n) : i;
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
  for (Index i = 0; i < std::min(n, kSampledRows); ++i) chosen.push_back(position(i, n));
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

/// Calls use(j, the sample of column j) for each column.
template <class Use>
void Recording::for_columns(Index features, const Use& use) const {
  const Index count = sample_.size();
  Matrix rows = allocate(count, features);
  for (Index i = 0; i < count; ++i)
    read_rows(row_range(sample_[i].rows->input(), sample_[i].row, 1), &rows(i, 0), features);
  parallel_ranges(features, 1, 8 * kElementWork * rows.size(), [&](Index first, Index last) {
    for (Index j = first; j < last; ++j) {
      ColumnSample column;
      for (Index i = 0; i < count; ++i) column.add(rows(i, j));
      use(j, column);
    }
  });
}

Precision Recording::precision(Index features) const {
  Precision precision = known_precision_;
  if (precision.bits.size() == 0) precision = {Vector::Zero(features), Vector::Zero(features)};
  for_columns(features, [&](Index j, const ColumnSample& column) {
    const ColumnPrecision shown = column.precision(precision.of(j));
    precision.bits[j] = shown.bits;
    precision.decimals[j] = shown.decimals;
  });
  return precision;
}

Vector Recording::typical_spreads(Index features) const {
  Vector spreads(features);
  for_columns(features,
              [&](Index j, const ColumnSample& column) { spreads[j] = column.typical_spread(); });
  return larger(spreads, known_typical_);
}

ColumnSampler::ColumnSampler(const Input& X) : X_(X), count_(std::min(X.rows, kSampledRows)) {
  for (Index i = 0; i < count_; ++i)
    starts_[i] = X.row_selection[position(i, X.rows)] * X.row_stride;
}

ColumnSample ColumnSampler::of_column(Index column) const {
  const Index offset = X_.column_selection[column] * X_.col_stride;
  ColumnSample sample;
  for (Index i = 0; i < count_; ++i) {
    const Index at = starts_[i] + offset;
    sample.add(X_.scalar == Scalar::float32 ? static_cast<const float*>(X_.data)[at]
                                            : static_cast<const double*>(X_.data)[at]);
  }
  return sample;
}

}  // namespace dafast::detail
