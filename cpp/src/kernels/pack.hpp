// Getting the caller's data into panels: convert, transpose, centre, weight, check.
#pragma once

#include "kernels/simd.hpp"

namespace dafast::kernels {
namespace {

// Each converter returns the sum of 0 * x, which is NaN if any x is not finite.

template <class T, class S>
T convert_elements(const S* data, const Source& s, const T* shift, T* out, Index stride) {
  bool finite = true;
  const auto convert_one = [&](Index i, Index j) {
    const T value =
        T(number_of(data[i * s.row_stride + j * s.col_stride])) - (shift ? shift[i] : 0);
    finite &= __builtin_isfinite(value);
    out[i * stride + j] = value;
  };
  // The inner loop is the long one, and of two long ones that which stays in a cache line.
  const bool down_columns = __builtin_labs(s.row_stride) < __builtin_labs(s.col_stride);
  if (s.cols < kWidth<double> || (down_columns && s.rows >= 2 * kWidth<double>)) {
    for (Index j = 0; j < s.cols; ++j) {
      for (Index i = 0; i < s.rows; ++i) convert_one(i, j);
    }
  } else {
    for (Index i = 0; i < s.rows; ++i) {
      for (Index j = 0; j < s.cols; ++j) convert_one(i, j);
    }
  }
  return finite ? 0 : __builtin_nan("");
}

// The two vector converters finish a ragged edge by stepping back over the previous vector.

template <int N, class T, class S>
T convert_rows(const S* data, const Source source, const T* shift, T* out, Index stride) {
  Vec<T, N> check{};
  for (Index i = 0; i < source.rows; ++i) {
    const T centre = shift ? shift[i] : 0;
    Vec<T, N> row_check{};
    for (Index next = 0; next < source.cols; next += N) {
      const Index j = lesser(next, source.cols - N);
      const Vec<T, N> v = load_as<T, N>(data + i * source.row_stride + j) - centre;
      row_check += v - v;
      store(out + i * stride + j, v);
    }
    check += row_check;
  }
  return sum(check);
}

template <int N, class T, class S>
T convert_columns(const S* data, const Source source, const T* shift, T* out, Index stride) {
  constexpr int kChecks = 4;  // One would wait on itself.
  Vec<T, N> checks[kChecks] = {};
  const auto convert_square = [&](Index next_row, Index next_col) __attribute__((always_inline)) {
    const Index i = lesser(next_row, source.rows - N), j = lesser(next_col, source.cols - N);
    const Vec<T, N> centre = shift ? load<T, N>(shift + i) : Vec<T, N>{};
    Vec<T, N> square[N];
    DAFAST_UNROLL
    for (int k = 0; k < N; ++k) {
      square[k] = load_as<T, N>(data + (j + k) * source.col_stride + i) - centre;
      checks[k % kChecks] += square[k] * T(0);
    }
    transpose(square);
    DAFAST_UNROLL
    for (int k = 0; k < N; ++k) store(out + (i + k) * stride + j, square[k]);
  };
  // The side with the longer stride is the likelier to be out of cache, so it is walked in order.
  if (stride > source.col_stride) {
    for (Index i = 0; i < source.rows; i += N) {
      for (Index j = 0; j < source.cols; j += N) convert_square(i, j);
    }
  } else {
    for (Index j = 0; j < source.cols; j += N) {
      for (Index i = 0; i < source.rows; i += N) convert_square(i, j);
    }
  }
  return sum((checks[0] + checks[1]) + (checks[2] + checks[3]));
}

// Masks let a transposition that is narrower than a vector on one side stay in registers.

template <class T, class S>
T convert_short_columns(const S* data, const Source source, const T* shift, T* out, Index stride) {
  constexpr int N = kWidth<double>;
  const Vec<T, N> centre = shift ? load_first_as<T, N>(shift, source.rows) : Vec<T, N>{};
  Vec<T, N> check{};
  for (Index next = 0; next < source.cols; next += N) {
    const Index j = lesser(next, source.cols - N);
    Vec<T, N> square[N], square_check{};
    DAFAST_UNROLL
    for (int k = 0; k < N; ++k)
      square[k] = load_first_as<T, N>(data + (j + k) * source.col_stride, source.rows) - centre;
    transpose(square);
    DAFAST_UNROLL
    for (int k = 0; k < N - 1; ++k) {
      if (k < source.rows) store(out + k * stride + j, square[k]), square_check += square[k] * T(0);
    }
    check += square_check;
  }
  return sum(check);
}

template <class T, class S>
T convert_few_columns(const S* data, const Source source, const T* shift, T* out, Index stride) {
  constexpr int N = kWidth<double>;
  Vec<T, N> check{};
  for (Index next = 0; next < source.rows; next += N) {
    const Index i = lesser(next, source.rows - N);
    const Vec<T, N> centre = shift ? load<T, N>(shift + i) : Vec<T, N>{};
    Vec<T, N> square[N], square_check{};
    DAFAST_UNROLL
    for (int k = 0; k < N; ++k) {
      square[k] =
          k < source.cols ? load_as<T, N>(data + k * source.col_stride + i) - centre : Vec<T, N>{};
      square_check += square[k] * T(0);
    }
    check += square_check;
    transpose(square);
    DAFAST_UNROLL
    for (int k = 0; k < N; ++k)
      store_first(out + (i + k) * stride, fill_out<T>(square[k]), source.cols);
  }
  return sum(check);
}

template <class S, class T>
__attribute__((noinline)) bool convert_from(const S* data, const Source& source, const T* shift,
                                            T* out, Index stride) {
  constexpr int kNarrow = kWidth<double>, kWide = sizeof(S) < 8 ? kWidth<T> : kNarrow;
  if (source.col_stride == 1) {
    if (source.cols >= kWide) return convert_rows<kWide>(data, source, shift, out, stride) == 0;
    if (source.cols >= kNarrow) return convert_rows<kNarrow>(data, source, shift, out, stride) == 0;
  }
  if (source.row_stride == 1) {
    const Index side = lesser(source.rows, source.cols);
    if (side >= kWide) return convert_columns<kWide>(data, source, shift, out, stride) == 0;
    if (side >= kNarrow) return convert_columns<kNarrow>(data, source, shift, out, stride) == 0;
  }
  if constexpr (kWidth<double> > 2 && std::is_floating_point_v<S>) {
    if (source.row_stride == 1 && source.rows > 1 && source.cols > 1) {
      if (source.cols >= kWidth<double>)
        return convert_short_columns(data, source, shift, out, stride) == 0;
      if (source.rows >= kWidth<double>)
        return convert_few_columns(data, source, shift, out, stride) == 0;
    }
  }
  return convert_elements(data, source, shift, out, stride) == 0;
}

template <class T>
bool convert(const Source& source, const T* shift, T* out, Index stride) {
  bool finite = false;
  with_elements<double>(
      source, [&](const auto* data) { finite = convert_from(data, source, shift, out, stride); });
  return finite;
}

/// A class's sums in float64, for as many columns as a vector of T has.
template <class T>
struct ClassSum {
  static constexpr int kParts = kWidth<T> / kWidth<double>;

  DAFAST_INLINE explicit ClassSum(const double* sums) {
    for (int i = 0; i < kParts; ++i) parts[i] = load(sums + i * kWidth<double>);
  }
  DAFAST_INLINE void add(Vec<T> values) {
    if constexpr (kParts == 1) {
      parts[0] += values;
    } else {
      parts[0] += widen<0>(values);
      parts[1] += widen<1>(values);
    }
  }
  DAFAST_INLINE void store_at(double* sums) const {
    for (int i = 0; i < kParts; ++i) store(sums + i * kWidth<double>, parts[i]);
  }

  Vec<double> parts[kParts];
};

/// Packs the rows from `first` on, `kRows` at a time. Those have one class, so they share the
/// reading of its shift and the writing of its sum. Returns where it stopped.
template <int kRows, bool kWeighted, class T>
Index pack_rows(const RowBlock<T> block, Index first) {
  // Rows picked by class, or parts of rows, are too far apart for the hardware to foresee.
  constexpr Index kRowsAhead = 6;
  const Index gap_ahead = block.row_stride > block.cols ? kRowsAhead * block.row_stride : 0;
  const auto row_at = [&](Index i) { return block.order ? block.order[i] : i; };
  for (; first + kRows <= block.count; first += kRows) {
    const T *x[kRows], *ahead[kRows];
    T roots[kRows];
    DAFAST_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const Index later = lesser(first + i + kRowsAhead, block.count - 1);
      x[i] = block.data + row_at(first + i) * block.row_stride;
      ahead[i] = block.order ? block.data + row_at(later) * block.row_stride : x[i] + gap_ahead;
      roots[i] = kWeighted ? __builtin_sqrt(block.weights[row_at(first + i)]) : 1;
    }
    const T* shift = block.shifts + block.labels[row_at(first)] * block.class_stride;
    double* sums = block.sums + block.labels[row_at(first)] * block.class_stride;
    if (block.prefetch_classes && first + 2 < block.count) {
      const Index next = block.labels[first + 2] * block.class_stride;
      for (Index j = next; j < next + block.cols; j += 8) {
        __builtin_prefetch(block.shifts + j);
        __builtin_prefetch(block.sums + j, 1);
      }
    }

    T* out = block.ribbons + first * kWidth<T>;
    const auto fetch = [&](Index j) __attribute__((always_inline)) {
      DAFAST_UNROLL
      for (int i = 0; i < kRows; ++i) __builtin_prefetch(ahead[i] + j);
    };
    const auto pack = [&](Index j, Index count) __attribute__((always_inline)) {
      const Vec<T> centre = load(shift + j);
      ClassSum<T> total(sums + j);
      DAFAST_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const Vec<T> value = count < kWidth<T> ? load_first(x[i] + j, count) : load(x[i] + j);
        const Vec<T> residual = (value - centre) * roots[i];
        store(out + i * kWidth<T>, residual);
        total.add(residual * roots[i]);
      }
      total.store_at(sums + j);
      out += block.ribbon_stride;
    };
    constexpr Index kLine = 64 / sizeof(T);
    Index j = 0;
    while (j + kLine <= block.cols) {
      fetch(j);
      DAFAST_UNROLL
      for (Index k = 0; k < kLine; k += kWidth<T>, j += kWidth<T>) pack(j, kWidth<T>);
    }
    fetch(block.cols - 1);
    for (; j + kWidth<T> <= block.cols; j += kWidth<T>) pack(j, kWidth<T>);
    if (j < block.cols) pack(j, block.cols - j);
  }
  return first;
}

template <bool kWeighted, class T>
void pack_block(const RowBlock<T>& block) {
  constexpr int kRowsTogether = 4;  // Their addresses, and those ahead, just fit the registers.
  const Index done = block.order ? pack_rows<kRowsTogether, kWeighted>(block, 0) : 0;
  pack_rows<1, kWeighted>(block, done);
}

template <class T>
void pack_residuals(const RowBlock<T>& block) {
  block.weights ? pack_block<true>(block) : pack_block<false>(block);
}

}  // namespace
}  // namespace dafast::kernels
