#include "robust/concentration.hpp"

#include <random>

#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

struct Concentrated {
  Vector weights;
  Ellipsoid ellipsoid;
};

using Ranked = std::pair<double, Index>;  // A row's distance, and its number.

/// Gives the nearest of some rows their weights in `subset`, until those sum to `wanted`. With
/// equal weights, `middle` is the last of them, and one round does it. Any further round halves the
/// rest.
void take_nearest(Ranked* first, Ranked* middle, Ranked* last, const Vector& weights, double wanted,
                  Vector& subset) {
  for (; first < last && wanted > 0; middle = first + (last - first) / 2) {
    std::nth_element(first, middle, last);
    double before = 0;
    for (const Ranked* row = first; row < middle; ++row) before += weights[row->second];
    if (before >= wanted) {
      last = middle;
      continue;
    }
    for (; first <= middle; ++first) {
      subset[first->second] = std::min(weights[first->second], wanted);
      wanted -= subset[first->second];
    }
  }
}

/// The `share` of each class that has the least `distances`.
Vector nearest(const Sample& sample, const Vector& distances, double share) {
  Vector subset = Vector::Zero(sample.size());
  for (const Indices& rows : sample.members()) {
    const Index count = rows.size();
    if (count == 0) continue;
    std::vector<Ranked> order(count);
    for (Index i = 0; i < count; ++i) order[i] = {distances[rows[i]], rows[i]};
    const double wanted = std::max(std::round(share * sample.weights(rows).sum()), 1.0);
    const Index likely = std::clamp<Index>(std::round(share * count), 1, count);
    take_nearest(&order[0], &order[likely - 1], &order[0] + count, sample.weights, wanted, subset);
  }
  return subset;
}

/// Starts from the rows that have the least `distances`.
Concentrated concentrate(const Sample& sample, const Vector& distances, double share,
                         int most_steps) {
  constexpr double kLeastGain = 1e-3;  // Reweighting makes up for any less.
  Vector weights = nearest(sample, distances, share);
  Concentrated best{weights, Ellipsoid(sample, weights)};
  for (int step = 1; step < most_steps; ++step) {
    weights = nearest(sample, best.ellipsoid.leverages(sample), share);
    Concentrated next{weights, Ellipsoid(sample, weights)};
    const double gain = best.ellipsoid.log_determinant - next.ellipsoid.log_determinant;
    best = std::move(next);
    if (gain < kLeastGain) break;
    checkpoint();
  }
  return best;
}

/// `count` different rows among `size`. The standard fixes this generator's output.
Indices draw(Index size, Index count, std::mt19937_64& random) {
  Indices rows = all_rows(size);
  for (Index i = 0; i < count; ++i) std::swap(rows[i], rows[i + random() % (size - i)]);
  rows.resize(count);
  return rows;
}

Sample as_one_class(const Sample& sample, const Indices& rows) {
  return {gather_rows(view(sample.rows), rows), std::vector<std::int32_t>(rows.size()), 1,
          sample.weights(rows)};
}

/// A tight cluster of outliers lowers the determinant too, though it stretches the subset one way.
bool is_better(const Ellipsoid& rival, const Ellipsoid& from_medians) {
  constexpr double kMostStretch = 1.5;
  return rival.log_determinant < from_medians.log_determinant &&
         rival.trace < kMostStretch * from_medians.trace;
}

/// The leverages under the best of many random starts, if any beats the start from the medians.
/// They find outliers that no column shows alone, but that go against the correlations.
std::optional<Vector> random_start(Sample sample, double share, const Ellipsoid& from_medians,
                                   std::uint64_t seed) {
  constexpr Index kStarts = 100, kSteps = 3, kMostRows = 600;
  // The rows are about their classes' medians already, so here they are one class.
  std::fill(sample.labels.begin(), sample.labels.end(), 0);
  sample.classes = 1;
  std::mt19937_64 random(seed);
  const Sample few =
      as_one_class(sample, draw(sample.size(), std::min(sample.size(), kMostRows), random));
  const Index columns = few.rows.cols();
  std::vector<Indices> starts;
  for (Index i = 0; i < kStarts; ++i) starts.push_back(draw(few.size(), columns + 1, random));

  std::vector<std::optional<Ellipsoid>> found(kStarts);
  const double work =
      double(kStarts * kSteps) * few.size() * (columns * columns + 100 * kElementWork);
  parallel_for(kStarts, work, [&](Index i) {
    const Ellipsoid start(as_one_class(few, starts[i]), Vector::Ones(columns + 1));
    found[i] = concentrate(few, start.leverages(few), share, kSteps).ellipsoid;
  });
  const Ellipsoid* best = nullptr;
  for (const std::optional<Ellipsoid>& rival : found) {
    if (!is_better(*rival, from_medians)) continue;
    if (!best || rival->log_determinant < best->log_determinant) best = &*rival;
  }
  if (!best) return std::nullopt;
  return best->leverages(sample);
}

/// For each class, the weighted sum of its `members`, and in a last column that of their weights.
Matrix class_sums(const Sample& sample, const Vector& subset, const Indices& members) {
  const Index count = members.size(), columns = sample.rows.cols();
  const auto add = [&](Index first, Index last, Matrix& sums) {
    for (Index i = first; i < last; ++i) {
      const Index row = members[i], k = sample.labels[row];
      sums.row(k).head(columns) += subset[row] * sample.rows.row(row);
      sums(k, columns) += subset[row];
    }
  };
  return parallel_sum(count, sample.classes, columns + 1, kElementWork * count * columns, add);
}

/// The lower triangle of the pooled scatter of `members` about their class `means`.
Matrix scatter_about(const Matrix& means, const Sample& sample, const Vector& subset,
                     const Indices& members) {
  const Index count = members.size(), columns = sample.rows.cols();
  const auto add = [&](Index first, Index last, Matrix& scatter) {
    Matrix residuals(std::min(kDepth, last - first), columns);
    for (; first < last; first += kDepth) {
      const Index rows = std::min(kDepth, last - first);
      for (Index i = 0; i < rows; ++i) {
        const Index row = members[first + i];
        residuals.row(i) =
            std::sqrt(subset[row]) * (sample.rows.row(row) - means.row(sample.labels[row]));
      }
      add_gram(view(residuals.topRows(rows)), scatter);
      checkpoint();
    }
  };
  const double work = double(count) * columns * (columns + kElementWork);
  return parallel_sum(count, columns, columns, work, add);
}

}  // namespace

// `take_statistics` would also read the rows outside the subset, and standardized rows need none of
// its guards.
Ellipsoid::Ellipsoid(const Sample& sample, const Vector& subset) {
  constexpr double kRidge = 1e-10;  // Columns may be linearly related.
  const Index columns = sample.rows.cols();
  const Indices members = where(subset > 0);
  const Matrix sums = class_sums(sample, subset, members);
  counts = sums.col(columns).transpose();
  means_ = scale_rows(sums.leftCols(columns), inverse_or_zero(counts));
  const Matrix scatter = scatter_about(means_, sample, subset, members);
  const Vector diagonal = scatter.diagonal().transpose();
  scatter_ = Cholesky(scatter, Vector::Ones(columns), kRidge * (diagonal + counts.sum()));
  if (!scatter_.factor())
    fail<SingularMatrix>("the rows are too near to singular for a robust fit");
  log_determinant = (2 * scatter_.diagonal().log() - std::log(counts.sum())).sum();
  trace = diagonal.sum() / counts.sum();
}

Vector Ellipsoid::leverages(const Sample& sample) const {
  constexpr Index kLanes = kPanel<double>;
  const Index columns = sample.rows.cols();
  Vector squares(sample.size());
  const double work = double(sample.rows.size()) * (columns + 4 * kElementWork);
  parallel_ranges(sample.size(), kLanes, work, [&](Index first, Index last) {
    const auto strip = Buffer<double>::zeros(columns * kLanes);
    for (; first < last; first += kLanes) {
      const Index count = std::min(kLanes, last - first);
      // The first class's mean is subtracted as the rows are turned, and often there is no other.
      read_lanes<double>(view(sample.rows.middleRows(first, count)), means_.data(), strip.data(),
                         kLanes);
      for (Index i = 0; i < count; ++i) {
        const Index k = sample.labels[first + i];
        for (Index j = 0; j < columns && k > 0; ++j)
          strip.data()[j * kLanes + i] = sample.rows(first + i, j) - means_(k, j);
      }
      scatter_.forward(strip.data(), count, 0, scatter_.panels());
      double sums[kLanes] = {};
      loops_for<double>().add_squares({strip.data(), kLanes, columns, count}, 1, sums);
      std::copy_n(sums, count, &squares[first]);
    }
  });
  return squares;
}

Vector least_scattered(const Sample& sample, double share, std::uint64_t seed) {
  constexpr int kMostSteps = 30;
  constexpr Index kMostColumnsToDraw = 50;  // With more, hardly a random start is free of outliers.
  Concentrated best = concentrate(sample, squared_row_norms(sample.rows), share, kMostSteps);
  if (sample.rows.cols() > kMostColumnsToDraw) return best.weights;
  const std::optional<Vector> start = random_start(sample, share, best.ellipsoid, seed);
  if (!start) return best.weights;
  const Concentrated rival = concentrate(sample, *start, share, kMostSteps);
  return is_better(rival.ellipsoid, best.ellipsoid) ? rival.weights : best.weights;
}

}  // namespace dafast::detail
