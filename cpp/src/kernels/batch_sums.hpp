// The sums of a class's rows, with a labelling in each lane.
#pragma once

#include "kernels/batch_algebra.hpp"

namespace dafast::kernels::batch {
namespace {

/// offsets[i], by a load that it shares with its neighbour. Loads are what limits `sum_chosen`.
DAFAST_INLINE std::uint32_t read_in_pairs(const std::int32_t* offsets, int i) {
  std::uint64_t pair;
  __builtin_memcpy(&pair, offsets + i / 2 * 2, sizeof pair);
  asm("" : "+r"(pair));  // Or the compiler would load each half for itself.
  const bool is_high = i % 2 == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  return is_high ? pair >> 32 : pair;
}

void sum_chosen(const ChosenRows& chosen, const Panel<double>& sums) {
  constexpr int kVectors = kStripColumns / kLanes;
  for (Index column = 0; column < sums.rows; column += kStripColumns) {
    const double* strip = chosen.strips + column / kStripColumns * chosen.strip_stride;
    for (Index first = 0; first < sums.lanes; first += kLanes) {
      // Here a vector runs along a row, until it is transposed.
      Entry totals[kVectors][kLanes];
      DAFAST_UNROLL
      for (int at = 0; at < kStripColumns; ++at) totals[at / kLanes][at % kLanes] = Entry{};
      for (Index i = 0; i < chosen.count; ++i) {
        DAFAST_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          const std::int32_t* offsets = chosen.offsets + i * kPanel<double> + first;
          const Entry* row = entries(strip + read_in_pairs(offsets, lane));
          DAFAST_UNROLL
          for (int v = 0; v < kVectors; ++v) totals[v][lane] += row[v];
        }
      }
      DAFAST_UNROLL
      for (int v = 0; v < kVectors; ++v) transpose(totals[v]);
      DAFAST_UNROLL
      for (int j = 0; j < kStripColumns; ++j) {
        if (column + j < sums.rows)
          store(sums.data + (column + j) * sums.stride + first, totals[j / kLanes][j % kLanes]);
      }
    }
  }
}

void sum_left_over(const LeftOver& left, double* sums) {
  const auto [whole, tested, counts, means, scales, columns] = left;
  for (Index j = 0; j < columns; ++j) {
    const double mean = means[j], scale = scales[j];
    DAFAST_UNROLL
    for (Index v = 0; v < kPanelEntries; ++v) {
      const Index at = j * kPanelEntries + v;
      const Entry rest = entries(whole)[at] - entries(tested)[at];
      entries(sums)[at] = scale * (rest - mean * entries(counts)[v]);
    }
  }
}

}  // namespace
}  // namespace dafast::kernels::batch
