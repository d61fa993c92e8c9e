#include "robust/medians.hpp"

#include <mutex>

namespace dafast::detail {
namespace {

/// Farther rows are outliers all the same, and their squares would swamp the others'.
constexpr double kFarthest = 1e6;

struct Centre {
  double median;
  double most_tied;  ///< The largest weight that one value has.
};

Centre centre_of(const Vector& values, const Vector& weights) {
  std::vector<std::pair<double, double>> sorted(values.size());
  for (Index i = 0; i < values.size(); ++i) sorted[i] = {values[i], weights[i]};
  std::sort(sorted.begin(), sorted.end());
  const double half = weights.sum() / 2;
  double lower = sorted[0].first, upper = lower, below = 0, tied = 0, most_tied = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const auto [value, weight] = sorted[i];
    if (below < half) lower = value;
    if (below <= half) upper = value;
    below += weight;
    tied = i > 0 && value == sorted[i - 1].first ? tied + weight : weight;
    most_tied = std::max(most_tied, tied);
  }
  return {lower / 2 + upper / 2, most_tied};
}

/// Subtracts each class's median, and returns the share of the rows that repeat a class's most
/// common value.
double centre_column(Vector& column, const Sample& sample, const std::vector<Indices>& members) {
  double repeats = 0, possible = 0;
  for (const Indices& rows : members) {
    if (rows.empty()) continue;
    const Vector weights = sample.weights(rows);
    const Centre centre = centre_of(column(rows), weights);
    column(rows) -= centre.median;
    repeats += std::max(centre.most_tied - 1, 0.0);
    possible += std::max(weights.sum() - 1, 0.0);
  }
  return possible > 0 ? repeats / possible : 0;
}

/// In a centred column that is mostly zero, the rows that lie far beyond the other departures.
Mask gross_rows(const Vector& column, const Vector& weights) {
  constexpr double kGross =
      100;  // Counts and amounts have long tails. Missing-value codes are worse.
  const Indices departing = where(column != 0);
  if (departing.empty()) return column != 0;
  return column.abs() / kGross > weighted_median(column(departing).abs(), weights(departing));
}

}  // namespace

std::vector<Indices> Sample::members() const {
  if (classes == 1) return {all_rows(size())};
  std::vector<Indices> of_class(classes);
  for (Index i = 0; i < size(); ++i) of_class[labels[i]].push_back(i);
  return of_class;
}

double weighted_median(const Vector& values, const Vector& weights) {
  return centre_of(values, weights).median;
}

Standardized standardize(Sample sample) {
  constexpr double kMostTied = 0.5, kSortingWork = 100 * kElementWork;
  const std::vector<Indices> members = sample.members();
  Mask is_gross = Mask::Constant(sample.size(), false);
  std::mutex gross_rows_lock;
  Vector tied_shares(sample.rows.cols());
  parallel_for(sample.rows.cols(), kSortingWork * sample.rows.size(), [&](Index j) {
    Vector column = sample.rows.col(j).transpose();
    tied_shares[j] = centre_column(column, sample, members);
    const double spread = kDeviationPerMedian * weighted_median(column.abs(), sample.weights);
    if (tied_shares[j] < kMostTied && spread > 0 && spread < kInfinity) {
      sample.rows.col(j) = (column / spread).min(kFarthest).max(-kFarthest).transpose();
      return;
    }
    tied_shares[j] = 1;
    const Mask gross = gross_rows(column, sample.weights);
    const std::lock_guard lock(gross_rows_lock);
    is_gross = is_gross || gross;
  });
  const Indices kept = where(tied_shares < kMostTied);
  if (Index(kept.size()) < sample.rows.cols())
    sample.rows = Matrix(sample.rows(all_rows(sample.size()), kept));
  const double tied_share = kept.empty() ? 0 : tied_shares(kept).maxCoeff();
  return {std::move(sample), std::move(is_gross), tied_share};
}

}  // namespace dafast::detail
