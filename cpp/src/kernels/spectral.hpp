// Inner loops of the symmetric eigen-solve.
#pragma once

#include "kernels/simd.hpp"

namespace dafast::kernels {
namespace {

void add_symmetric_product(const double* panel, Index first, Index count, const double* x,
                           double* y) {
  constexpr int N = kWidth<double>;
  constexpr Index kSide = kPanel<double>, kLine = 64 / sizeof(double);
  constexpr int kVectors = kSide / N;
  constexpr Index kAhead = 16 * kSide;  // Sixteen columns cover the wait for the last cache.
  // The sums are passed on after each tile, which rounds less than one long sum would.
  Vec<double> sums[kVectors];
  DAFAST_UNROLL
  for (int v = 0; v < kVectors; ++v) sums[v] = Vec<double>{};
  const auto pass_on_sums = [&]() __attribute__((always_inline)) {
    DAFAST_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      store(y + first + v * N, load(y + first + v * N) + sums[v]);
      sums[v] = Vec<double>{};
    }
  };

  // An entry left of the diagonal tile is read once, for its own row and for its mirror's.
  for (Index tile = 0; tile < first; tile += kSide) {
    for (Index j = tile; j < tile + kSide; j += N) {
      const double* columns = panel + j * kSide;
      Vec<double> mirrored[N];
      DAFAST_UNROLL
      for (int c = 0; c < N; ++c) mirrored[c] = Vec<double>{};
      DAFAST_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec<double> own_x = load(x + first + v * N);
        DAFAST_UNROLL
        for (int c = 0; c < N; ++c) {
          const Index done = (v * N + c) * N;  // Entries of these columns.
          if (done % kLine == 0) __builtin_prefetch(columns + done + kAhead, 0, 2);
          const Vec<double> entries = load(columns + c * kSide + v * N);
          sums[v] += entries * x[j + c];
          mirrored[c] += entries * own_x;
        }
      }
      store(y + j, load(y + j) + sum_each(mirrored));
    }
    pass_on_sums();
  }
  for (Index j = first; j < first + count; ++j) {
    DAFAST_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v] += load(panel + j * kSide + v * N) * x[j];
  }
  pass_on_sums();
}

// Rows that share one pass over a vector: enough sums in flight to hide the wait for each.
constexpr int kRowsAtOnce = 6;

void dot_rows(const Panel<const double>& rows, const double* x, double* out) {
  constexpr int N = kWidth<double>;
  const Index stride = rows.stride;
  const Index rest = rows.lanes % N;
  const Index whole = rows.lanes - rest;
  for (Index i = 0; i < rows.rows; i += kRowsAtOnce) {
    const double* top = rows.data + i * stride;
    with_constant<kRowsAtOnce>(rows.rows - i, [&](auto count) {
      constexpr int kRows = decltype(count)::value;
      Vec<double> sums[kRows];
      DAFAST_UNROLL
      for (int r = 0; r < kRows; ++r)
        sums[r] = load_first(top + r * stride + whole, rest) * load_first(x + whole, rest);
      for (Index j = 0; j < whole; j += N) {
        DAFAST_UNROLL
        for (int r = 0; r < kRows; ++r) sums[r] += load(top + r * stride + j) * load(x + j);
      }
      DAFAST_UNROLL
      for (int r = 0; r < kRows; ++r) out[i + r] = sum(sums[r]);
    });
  }
}

void subtract_rows(const Panel<const double>& rows, const double* amounts, double* y) {
  constexpr int N = kWidth<double>;
  const Index stride = rows.stride;
  const Index lanes = rows.lanes;
  for (Index i = 0; i < rows.rows; i += kRowsAtOnce) {
    const double* top = rows.data + i * stride;
    with_constant<kRowsAtOnce>(rows.rows - i, [&](auto count) {
      constexpr int kRows = decltype(count)::value;
      Vec<double> factors[kRows];
      DAFAST_UNROLL
      for (int r = 0; r < kRows; ++r) factors[r] = splat(amounts[i + r]);
      Index j = 0;
      for (; j + N <= lanes; j += N) {
        Vec<double> total{};
        DAFAST_UNROLL
        for (int r = 0; r < kRows; ++r) total += factors[r] * load(top + r * stride + j);
        store(y + j, load(y + j) - total);
      }
      for (; j < lanes; ++j) {
        double total = 0;
        DAFAST_UNROLL
        for (int r = 0; r < kRows; ++r) total += factors[r][0] * top[r * stride + j];
        y[j] -= total;
      }
    });
  }
}

PoleSums sum_poles(const double* poles, const double* weights, Index count, double origin,
                   double offset) {
  constexpr int N = kWidth<double>;
  Vec<double> values{};
  Vec<double> slopes{};
  const auto add = [&](Vec<double> weight, Vec<double> inverse) {
    const Vec<double> term = weight * inverse;
    values += term;
    slopes += term * inverse;
  };
  Index i = 0;
  for (; i + N <= count; i += N) add(load(weights + i), 1 / (load(poles + i) - origin - offset));
  if (i < count) {
    const Index rest = count - i;
    const Vec<double> inverse = 1 / (load_first(poles + i, rest) - origin - offset);
    add(load_first(weights + i, rest), keep_first<double>(inverse, rest));
  }
  return {sum(values), sum(slopes)};
}

}  // namespace
}  // namespace dafast::kernels
