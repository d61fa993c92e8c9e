// Which rows are the landmarks, which the calibration sample, and which go with those.

#include <random>
#include <set>
#include <unordered_map>

#include "dafast/kernel.hpp"
#include "rows/row_hash.hpp"
#include "statistics/census.hpp"

namespace dafast {

using namespace detail;

namespace {

/// How many rows of each class to take: equally many, as far as the sizes allow, so that a rare
/// class is heard. Leaving out a class's only row says nothing.
Indices quotas_of(Span<const Index> sizes) {
  constexpr Index kMostRows = 1000;  // Enough to fix one number to a few percent.
  Indices classes, quotas(sizes.size);
  for (Index k = 0; k < sizes.size; ++k) {
    if (sizes[k] > 1) classes.push_back(k);
  }
  std::stable_sort(classes.begin(), classes.end(),
                   [&](Index a, Index b) { return sizes[a] < sizes[b]; });
  const Index count = classes.size();
  for (Index i = 0, left = kMostRows; i < count; ++i) {
    // With more classes than rows to take, evenly spaced classes give one each.
    const Index share = count > kMostRows ? i * kMostRows % count < kMostRows : left / (count - i);
    quotas[classes[i]] = std::min(sizes[classes[i]], share);
    left -= quotas[classes[i]];
  }
  return quotas;
}

}  // namespace

std::vector<Index> landmark_rows(Index n_rows, Index count, std::uint64_t seed) {
  require(n_rows >= 0 && count >= 0, "cannot take ", count, " landmarks of ", n_rows, " rows");
  // Floyd's sampling, on raw draws: the standard fixes the engine's output, but no distribution's.
  std::mt19937_64 random(seed);
  std::set<Index> rows;
  for (Index last = n_rows - std::min(count, n_rows); last < n_rows; ++last) {
    if (!rows.insert(static_cast<Index>(random() % (last + 1))).second) rows.insert(last);
  }
  return {rows.begin(), rows.end()};
}

std::vector<Index> calibration_rows(Span<const std::int32_t> labels, Span<const Index> sizes,
                                    Span<const Index> earlier) {
  require(sizes.size == earlier.size, "sizes has ", sizes.size, " entries but earlier has ",
          earlier.size);
  const Indices quotas = quotas_of(sizes);
  Indices passed(earlier.begin(), earlier.end()), rows;
  for (Index i = 0; i < labels.size; ++i) {
    const Index k = labels[i];
    require(k >= 0 && k < sizes.size, "row ", i, " has label ", k, " but there are ", sizes.size,
            " classes");
    if (quotas[k] > 0 && passed[k]++ * quotas[k] % sizes[k] < quotas[k]) rows.push_back(i);
  }
  return rows;
}

std::vector<Index> calibration_rows(Span<const std::int32_t> labels, Index n_classes) {
  Indices sizes(std::max<Index>(n_classes, 0));
  for (const std::int32_t k : labels) {
    if (k >= 0 && k < n_classes) ++sizes[k];
  }
  return calibration_rows(labels, sizes, Indices(sizes.size()));
}

Array copies_by_class(const Dataset& sample, const Dataset& block, const Execution& execution) {
  const Scope scope(execution);
  check_dataset(sample);
  check_dataset(block);
  // Equal rows of the sample share the tally of the first.
  std::unordered_map<std::uint64_t, Index> first_with_hash;
  Indices firsts;
  for (Index i = 0; i < sample.X.rows; ++i)
    firsts.push_back(first_with_hash.emplace(row_hash(sample.X, i), i).first->second);
  const auto add = [&](Index first, Index last, Matrix& tally) {
    for (Index i = first; i < last; ++i) {
      const auto found = first_with_hash.find(row_hash(block.X, i));
      if (found != first_with_hash.end()) tally(found->second, block.labels[i]) += 1;
      if (i % 1024 == 1023) checkpoint();
    }
  };
  const double work = 3 * kElementWork * (stored_entries(block.X) + 16 * block.X.rows);
  const Matrix tally = parallel_sum(block.X.rows, sample.X.rows, block.n_classes, work, add);
  return to_array(gather_rows(view(tally), firsts));
}

std::vector<double> count_copies(const Dataset& sample, const Dataset& block,
                                 const Execution& execution) {
  const Array copies = copies_by_class(sample, block, execution);
  std::vector<double> weights(copies.rows);
  for (Index i = 0; i < copies.rows; ++i) {
    for (Index k = 0; k < copies.cols; ++k)
      weights[i] += copies(i, k) * (k == sample.labels[i] ? 1 : kOtherLabel);
  }
  return weights;
}

std::vector<std::int32_t> folds_of_groups(Span<const Index> group_sizes) {
  constexpr Index kMostFolds = 5;  // Each costs a fit, and a fit on four fifths is near enough.
  require(group_sizes.size >= 2, "groups needs two or more groups, to leave one out; got ",
          group_sizes.size);
  Indices order = all_rows(group_sizes.size);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return group_sizes[a] > group_sizes[b]; });
  Indices filled(std::min(kMostFolds, group_sizes.size));
  std::vector<std::int32_t> folds(group_sizes.size);
  for (const Index group : order) {
    const auto emptiest = std::min_element(filled.begin(), filled.end());
    folds[group] = emptiest - filled.begin();
    *emptiest += group_sizes[group];
  }
  return folds;
}

}  // namespace dafast
