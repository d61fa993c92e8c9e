// Which rows are the landmarks, and which the calibration sample.

#include <random>
#include <set>
#include <unordered_map>

#include "dafast/kernel.hpp"
#include "statistics/census.hpp"
#include "statistics/fingerprint.hpp"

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
    const Index share = count > kMostRows ? i * kMostRows % count < kMostRows : left / (count - i);
    left -= quotas[classes[i]] = std::min(sizes[classes[i]], share);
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

std::vector<double> count_copies(const Dataset& sample, const Dataset& block,
                                 const Execution& execution) {
  const Scope scope(execution);
  check_dataset(sample);
  check_dataset(block);
  // Equal rows of the sample share a slot. Rows are tallied by slot, and by slot and label.
  std::unordered_map<std::uint64_t, Index> slots, labelled_slots;
  std::vector<std::pair<Index, Index>> slots_of;
  for (Index i = 0; i < sample.X.rows; ++i) {
    const std::uint64_t hash = fingerprint(sample.X, i);
    slots_of.emplace_back(slots.emplace(hash, i).first->second,
                          labelled_slots.emplace(hash + sample.labels[i], i).first->second);
  }
  const double work = 3 * kElementWork * (stored_entries(block.X) + 16 * block.X.rows);
  const Matrix tallies =
      parallel_sum(block.X.rows, 2, sample.X.rows, work, [&](Index first, Index last, Matrix& sum) {
        for (Index i = first; i < last; ++i) {
          if (i % 1024 == 1023) checkpoint();
          const std::uint64_t hash = fingerprint(block.X, i);
          const auto slot = slots.find(hash);
          if (slot == slots.end()) continue;
          sum(0, slot->second) += 1;
          if (const auto same = labelled_slots.find(hash + block.labels[i]);
              same != labelled_slots.end())
            sum(1, same->second) += 1;
        }
      });
  std::vector<double> copies;
  for (const auto& [any, same] : slots_of)
    copies.push_back(tallies(1, same) + kOtherLabel * (tallies(0, any) - tallies(1, same)));
  return copies;
}

}  // namespace dafast
