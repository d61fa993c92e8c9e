// Telling rows apart by a hash. It can be inverted, so it never leaves the process.
#pragma once

#include <cstring>

#include "rows/input.hpp"

namespace dafast::detail {

/// Equal rows hash alike whatever their type, layout or sparsity.
inline std::uint64_t row_hash(const Input& X, Index row) {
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

}  // namespace dafast::detail
