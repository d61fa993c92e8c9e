#include "statistics/statistics.hpp"

#include <cmath>
#include <iterator>

namespace dafast::detail {
namespace {

/// Whether each column has shown anything but zeros.
Eigen::Array<bool, 1, Eigen::Dynamic> is_used(const Statistics& s) {
  return (s.means.array() != 0).colwise().any() || s.within().diagonal() > 0;
}

void change_units(Statistics& s, const Vector& units) {
  const Vector factors = is_used(s).select(s.units / units, 1.0);
  s.means = scale_columns(std::move(s.means), factors);
  s.corrections = scale_columns(std::move(s.corrections), factors);
  for (Scatter& scatter : s.scatters) scatter.scale_columns(factors);
  s.units = units;
}

}  // namespace

void Statistics::resize(Index n_classes, Index n_features) {
  if (features() == 0) units = Vector::Ones(n_features);
  if (n_classes <= classes() && means.cols() == features()) return;
  n_classes = std::max(n_classes, classes());
  counts.conservativeResizeLike(Vector::Zero(n_classes));
  for (Matrix* matrix : {&means, &corrections}) {
    Matrix larger = zeros(n_classes, features());
    if (matrix->size() > 0) larger.topRows(matrix->rows()) = *matrix;
    *matrix = std::move(larger);
  }
  scatters.resize(per_class ? n_classes : 1);
}

void Statistics::move_mean(Index label, const Vector& step) {
  auto high = means.row(label).array(), low = corrections.row(label).array();
  // Knuth's two-sum
  low += step;
  const Vector sum = high + low;
  low = (high - (sum - (sum - high))) + (low - (sum - high));
  high = sum;
}

void Statistics::merge(const Statistics& other) {
  if (other.features() == 0) return resize(other.classes(), features());
  require(features() == 0 || features() == other.features(), "these statistics have ", features(),
          " features but the others have ", other.features());
  resize(other.classes(), other.features());
  if ((units != other.units).any()) {
    const Vector common =
        is_used(*this).select(is_used(other).select(units.max(other.units), units), other.units);
    Statistics converted = other;
    change_units(converted, common);
    change_units(*this, common);
    return merge(converted);
  }
  if (per_class && !other.per_class) {
    for (std::size_t k = 1; k < scatters.size(); ++k) scatters[0].add(scatters[k]);
    scatters.resize(1);
    per_class = false;
  }
  for (std::size_t k = 0; k < other.scatters.size(); ++k)
    scatters[group_of(k)].add(other.scatters[k]);

  // The gap between two means of a class adds one row to its scatter (Chan, Golub and LeVeque).
  Matrix gaps(per_class ? 0 : other.classes_seen(), features());
  Index gap_count = 0;
  Vector gap(features());
  for (Index k = 0; k < other.classes(); ++k) {
    const double mine = counts[k], theirs = other.counts[k], total = mine + theirs;
    if (theirs == 0) continue;
    gap = (other.means.row(k) - means.row(k)) + (other.corrections.row(k) - corrections.row(k));
    counts[k] = total;
    if (theirs > mine) {  // The step from the heavier mean is the smaller one.
      means.row(k) = other.means.row(k);
      corrections.row(k) = other.corrections.row(k);
    }
    if (mine == 0) continue;
    move_mean(k, gap * (theirs > mine ? -mine / total : theirs / total));
    gap *= std::sqrt(mine / total * theirs);
    if (per_class) {
      scatters[k].add_row(gap);
    } else {
      gaps.row(gap_count++) = gap;
    }
  }
  if (gap_count > 0)
    scatters[0].add(std::make_shared<RootRows>(OwnedRows{gaps.topRows(gap_count)}));

  observations += other.observations;
  precision = std::max(precision, other.precision);
  single_products |= other.single_products;
  if (Index(fingerprints.size()) < fingerprints_wanted()) {
    std::vector<std::uint64_t> both;
    std::set_union(fingerprints.begin(), fingerprints.end(), other.fingerprints.begin(),
                   other.fingerprints.end(), std::back_inserter(both));
    fingerprints = std::move(both);
  }
}

ScatterSum Statistics::within(const Vector& weights) const {
  ScatterSum sum(features());
  for (Index k = 0; k < std::min<Index>(scatters.size(), classes()); ++k)
    sum.add(weights[k], scatters[k]);
  return sum;
}

Vector Statistics::centre(const Vector& shares) const {
  // Differences from one class's mean keep a constant column exact.
  Index base;
  shares.maxCoeff(&base);
  Vector offset = Vector::Zero(features());
  for (Index k = 0; k < classes(); ++k)
    offset += shares[k] * (means.row(k) - means.row(base)).array();
  return means.row(base).array() + offset;
}

Matrix Statistics::means_from(const Vector& origin) const {
  Matrix centred = allocate(classes(), features());
  for_rows(centred, [&](Index k) {
    centred.row(k) =
        ((means.row(k).array() - origin) + corrections.row(k).array()) * (counts[k] > 0);
  });
  return centred;
}

}  // namespace dafast::detail
