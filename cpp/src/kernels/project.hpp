// Products with few outputs, read straight from the caller's rows. Features run along the vector,
// so nothing is transposed and memory is read in order.
#pragma once

#include "kernels/simd.hpp"

namespace dafast::kernels {
namespace {

template <int kOutputs, class T>
double project_onto(const T* x, const double* origin, const double* weights, Index stride,
                    Index features, const double* bias, double* out) {
  constexpr int N = kWidth<double>;
  Vec<double> sums[kOutputs];
  DAFAST_UNROLL
  for (int k = 0; k < kOutputs; ++k) sums[k] = Vec<double>{};
  const auto add = [&](Index j, Vec<double> value) __attribute__((always_inline)) {
    const Vec<double> centred = value - load(origin + j);
    DAFAST_UNROLL
    for (int k = 0; k < kOutputs; ++k) sums[k] += centred * load(weights + k * stride + j);
  };
  Index j = 0;
  for (; j + N <= features; j += N) add(j, load_as<double, N>(x + j));
  if (j < features) add(j, load_first_as<double, N>(x + j, features - j));
  double check = 0;
  DAFAST_UNROLL
  for (int k = 0; k < kOutputs; ++k) {
    const double value = sum(sums[k]);
    check += value;
    out[k] = value + bias[k];
  }
  return check;
}

template <class T>
bool project_row(const T* x, const double* origin, const Panel<const double>& weights,
                 const double* bias, double* out) {
  constexpr int kMostOutputs = 12;  // Sums that fit in 16 registers beside the operands.
  double check = 0;
  for (Index k = 0; k < weights.rows; k += kMostOutputs) {
    with_constant<kMostOutputs>(weights.rows - k, [&](auto outputs) {
      check +=
          project_onto<decltype(outputs)::value>(x, origin, weights.data + k * weights.stride,
                                                 weights.stride, weights.lanes, bias + k, out + k);
    });
  }
  return __builtin_isfinite(check);
}

constexpr int kGroupRows = kWidth<double>;
constexpr int kGroupOutputs = 3;

/// Projects the group of rows from `row` on onto `kOutputs` outputs. Returns 0 times the results.
template <int kOutputs, class S, class T>
Vec<T, kGroupRows> project_group(const Projection<T>& p, Index row, Index output,
                                 Index lines_per_step) {
  constexpr int N = kWidth<T>;
  const Index features = p.rows.cols, row_stride = p.rows.row_stride, stride = p.weight_stride;
  const S* x = static_cast<const S*>(p.rows.data) + row * row_stride;
  const T *weights = p.weights + output * stride, *origin = p.origin;
  const char *next = p.prefetch->next, *end = p.prefetch->end;

  Vec<T> sums[kOutputs][kGroupRows];
  DAFAST_UNROLL
  for (int k = 0; k < kOutputs; ++k) {
    DAFAST_UNROLL
    for (int i = 0; i < kGroupRows; ++i) sums[k][i] = Vec<T>{};
  }
  for (Index start = 0; start < features; start += N) {
    // A ragged end steps back, and gives no weight to the features that it meets again.
    const Index j = lesser(start, features - N);
    Vec<T> w[kOutputs];
    DAFAST_UNROLL
    for (int k = 0; k < kOutputs; ++k) {
      w[k] = load(weights + k * stride + j);
      if (j < start) w[k] -= keep_first<T>(w[k], start - j);
    }
    const Vec<T> centre = load(origin + j);
    DAFAST_UNROLL
    for (int i = 0; i < kGroupRows; ++i) {
      const Vec<T> centred = load_as<T, N>(x + i * row_stride + j) - centre;
      DAFAST_UNROLL
      for (int k = 0; k < kOutputs; ++k) sums[k][i] += centred * w[k];
    }
    if (next >= end) continue;
    for (Index line = 0; line < lines_per_step; ++line, next += 64) __builtin_prefetch(next, 0, 2);
  }
  p.prefetch->next = next;

  Vec<T, kGroupRows> check{};
  DAFAST_UNROLL
  for (int k = 0; k < kOutputs; ++k) {
    Vec<T, kGroupRows> folded[kGroupRows];
    DAFAST_UNROLL
    for (int i = 0; i < kGroupRows; ++i) {
      if constexpr (N == kGroupRows) folded[i] = sums[k][i];
      if constexpr (N > kGroupRows) folded[i] = half<0>(sums[k][i]) + half<1>(sums[k][i]);
    }
    const Vec<T, kGroupRows> values = sum_each(folded);
    check += values * T(0);
    store(p.out.data + (output + k) * p.out.stride + row, values + p.bias[output + k]);
  }
  return check;
}

template <class S, class T>
bool project_rows_of(const Projection<T>& p) {
  const Index passes = (p.out.rows + kGroupOutputs - 1) / kGroupOutputs;
  const Index lines_per_step =
      (kGroupRows * kWidth<T> * sizeof(S) + 64 * passes - 1) / (64 * passes);
  Vec<T, kGroupRows> check{};
  for (Index start = 0; start < p.rows.rows; start += kGroupRows) {
    const Index row = lesser(start, p.rows.rows - kGroupRows);
    for (Index k = 0; k < p.out.rows; k += kGroupOutputs) {
      with_constant<kGroupOutputs>(p.out.rows - k, [&](auto outputs) {
        check += project_group<decltype(outputs)::value, S>(p, row, k, lines_per_step);
      });
    }
  }
  return sum(check) == 0;
}

template <class T>
bool project_rows(const Projection<T>& p) {
  if constexpr (sizeof(T) == 8) {
    if (p.rows.element == Element::float64) return project_rows_of<double>(p);
    if (p.rows.element == Element::uint8) return project_rows_of<std::uint8_t>(p);
    if (p.rows.element == Element::int64) return project_rows_of<std::int64_t>(p);
  }
  return project_rows_of<float>(p);
}

}  // namespace
}  // namespace dafast::kernels
