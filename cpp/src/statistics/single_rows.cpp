#include "statistics/single_rows.hpp"

#include <cmath>

#include "statistics/census.hpp"

namespace dafast::detail {
namespace {

/// A step towards a much heavier row would round away what the mean had.
bool suits_weight(double weight, double count) {
  constexpr double kMostTimesHeavier = 1e3;
  return weight > 1e-50 && weight < (count > 0 ? kMostTimesHeavier * count : 1e50);
}

void add_row(Statistics& s, const Dataset& batch, Index i, Vector& gap) {
  const Index k = batch.labels[i];
  const double count = s.counts[k], weight = weight_of(batch, i), total = count + weight;
  s.recording.offer(batch.X, i, s.rows[k] * s.classes() + k + 1);
  read_rows(row_range(batch.X, i, 1), gap.data(), gap.size());
  if (count == 0) {
    s.means.row(k) = gap;
  } else {
    gap = (gap - s.means.row(k).array()) - s.corrections.row(k).array();
    gap *= std::sqrt(count / total * weight);
    s.scatters[s.scatter_of(k)].add_row(gap);
    gap *= std::sqrt(weight / count / total);
    s.move_mean(k, gap);
  }
  s.counts[k] = total;
  s.squared_weights[k] += weight * weight;
  s.rows[k] += 1;
}

}  // namespace

bool is_few_rows(const Dataset& batch) {
  constexpr double kMostWork = 2e7;  // A few milliseconds, as it cannot be cancelled.
  const Index rows = batch.X.rows;
  // A pass costs about as much as this many rows do, because it sets up every class.
  const Index worth_a_pass = 4 + batch.n_classes / 4;
  return rows <= 1 ||
         (rows <= worth_a_pass && double(rows) * batch.X.cols * batch.X.cols <= kMostWork);
}

bool suits_single_rows(const Statistics& s, const Dataset& batch, Vector& scratch) {
  const Index n = batch.X.rows, d = s.features();
  const bool fits = batch.labels.size == n && (batch.weights.empty() || batch.weights.size == n) &&
                    batch.n_classes == s.classes() && batch.X.cols == d && d > 0;
  if (!fits || n <= 0 || !is_few_rows(batch) || !s.has_scatter || (s.units != 1).any())
    return false;
  check_structure(batch.X);
  scratch.resize(d);
  for (Index i = 0; i < n; ++i) {
    const Index k = batch.labels[i];
    if (k < 0 || k >= s.classes() || !suits_weight(weight_of(batch, i), s.counts[k])) return false;
    const Scatter& scatter = s.scatters[s.scatter_of(k)];
    if (!scatter.is_square() && scatter.root_rows + n >= d) return false;  // Memory may run out.
    if (!read_rows(row_range(batch.X, i, 1), scratch.data(), d)) return false;
    if (!std::all_of(scratch.begin(), scratch.end(),
                     [](double x) { return is_ordinary(std::abs(x)); }))
      return false;
  }
  return true;
}

void add_single_rows(Statistics& s, const Dataset& batch, Vector& scratch) {
  const bool is_float32 = batch.X.scalar == Scalar::float32;
  const bool only_float32 = is_float32 && (s.only_float32 || s.classes_seen() == 0);
  for (Index i = 0; i < batch.X.rows; ++i) add_row(s, batch, i, scratch);
  s.only_float32 = only_float32;
  s.type_epsilon = std::max(s.type_epsilon, precision_of(batch.X));
}

}  // namespace dafast::detail
