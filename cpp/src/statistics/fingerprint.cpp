#include "statistics/fingerprint.hpp"

#include <cstring>

#include "statistics/census.hpp"

namespace dafast::detail {

std::uint64_t fingerprint(const Input& X, Index row) {
  std::uint64_t hash = 0;
  for_each_entry(X, row, [&](Index j, double value) {
    value += 0.0;  // Minus zero becomes zero, which adds nothing.
    std::uint64_t x;
    std::memcpy(&x, &value, sizeof x);
    x = (x ^ x >> 32) * (0x9e3779b97f4a7c15 + 0x7f4a7c159e3779b6 * std::uint64_t(j));
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
    hash += x ^ x >> 32;
  });
  return hash;
}

std::vector<std::uint64_t> collect_fingerprints(const Dataset& data, Index wanted) {
  // Data with few distinct rows among this many is not wide, whatever the rest holds.
  const Index limit = std::min(data.X.rows, 4096 + 64 * wanted);
  const double row_work = 3 * kElementWork * stored_entries(data.X) / data.X.rows;
  std::vector<std::uint64_t> found;
  for (Index first = 0, count = wanted; first < limit && Index(found.size()) < wanted;
       first += count, count *= 2) {
    Indices rows;
    for (Index i = first; i < std::min(limit, first + count); ++i) {
      if (weight_of(data, i) > 0) rows.push_back(i);
    }
    const Index known = found.size();
    found.resize(known + rows.size());
    parallel_ranges(rows.size(), 1, row_work * rows.size(), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) found[known + i] = fingerprint(data.X, rows[i]);
    });
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
  }
  return found;
}

}  // namespace dafast::detail
