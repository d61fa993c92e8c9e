#include "statistics/shifts.hpp"

namespace dafast::detail {
namespace {

/// For each of `classes`, its first row of any weight on a walk from `start` in steps of `step`.
Indices find_rows(const Dataset& data, const Indices& classes, Index start, Index step) {
  constexpr Index kUnwanted = -1, kWanted = -2;
  Indices found(data.n_classes, kUnwanted);
  for (const Index k : classes) found[k] = kWanted;
  for (Index row = start, left = classes.size(); left > 0; row += step) {
    if (row == data.X.rows) row = 0;
    if (found[data.labels[row]] != kWanted || weight_of(data, row) == 0) continue;
    found[data.labels[row]] = row;
    --left;
  }
  Indices rows;
  for (const Index k : classes) rows.push_back(found[k]);
  return rows;
}

/// Calls body(first, size) on runs of [0, count), few enough classes to gather in cache.
template <class Body>
void in_groups(Index count, Index features, const Body& body) {
  constexpr Index kClassesAtOnce = 64;
  parallel_for(
      ceil_div(count, kClassesAtOnce), 4 * kElementWork * count * features, [&](Index task) {
        body(task * kClassesAtOnce, std::min(kClassesAtOnce, count - task * kClassesAtOnce));
      });
}

}  // namespace

Matrix choose_shifts(const Dataset& data, const Census& census, const FeatureRows& source,
                     const Indices& slots) {
  // A small class takes any row, which cannot cost it more than a factor of its size.
  constexpr Index kSmallClass = 16;
  Indices seen, large;
  for (Index k = 0; k < data.n_classes; ++k) {
    if (slots[k] >= 0 && census.rows[k] > 0) seen.push_back(k);
    if (slots[k] >= 0 && census.rows[k] > kSmallClass) large.push_back(k);
  }
  Matrix shifts = zeros(data.n_classes, source.features());
  const Indices first = find_rows(data, seen, 0, 1);
  in_groups(seen.size(), shifts.cols(), [&](Index start, Index size) {
    const Matrix rows = source.gather({&first[start], size});
    for (Index i = 0; i < size; ++i) shifts.row(seen[start + i]) = rows.row(i);
  });

  const Indices last = find_rows(data, large, data.X.rows - 1, -1);
  Indices middle = find_rows(data, large, data.X.rows / 2, 1);
  for (std::size_t i = 0; i < large.size(); ++i) {
    // In sorted rows, the walk from the middle finds a class's first row again.
    const Index between = (middle[i] + last[i]) / 2;
    if (data.labels[between] == large[i] && weight_of(data, between) > 0) middle[i] = between;
  }
  in_groups(large.size(), shifts.cols(), [&](Index start, Index size) {
    const Matrix b = source.gather({&middle[start], size});
    const Matrix c = source.gather({&last[start], size});
    for (Index i = 0; i < size; ++i) {
      auto a = shifts.row(large[start + i]);
      a = a.cwiseMin(b.row(i)).cwiseMax(a.cwiseMax(b.row(i)).cwiseMin(c.row(i)));
    }
  });
  return shifts;
}

}  // namespace dafast::detail
