// Vectors of the instruction set being compiled. Everything here has internal linkage.
#pragma once

#include <type_traits>
#include <utility>

#include "kernels/kernels.hpp"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define DAFAST_INLINE inline __attribute__((always_inline))
#define DAFAST_UNROLL _Pragma("GCC unroll 16")

namespace dafast::kernels {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

template <class T>
constexpr int kWidth = kVectorBytes / sizeof(T);

template <class T, int N>
struct VectorOf {
  typedef T type __attribute__((vector_size(N * sizeof(T))));
};

template <class T, int N = kWidth<T>>
using Vec = typename VectorOf<T, N>::type;

template <class T>
using Integer = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

DAFAST_INLINE Index lesser(Index a, Index b) { return a < b ? a : b; }

template <class T, int N = kWidth<T>>
DAFAST_INLINE Vec<T, N> load(const T* from) {
  Vec<T, N> v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <class T, class V>
DAFAST_INLINE void store(T* to, V v) {
  typedef T Unaligned __attribute__((vector_size(sizeof(V)), aligned(sizeof(T))));
  *reinterpret_cast<Unaligned*>(to) = v;
}

template <class T>
DAFAST_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};  // Unlike adding zero, subtracting it is exact and compiles to nothing.
}

template <class T, std::size_t... I>
DAFAST_INLINE auto first_lanes(Index count, std::index_sequence<I...>) {
  return Vec<Integer<T>>{I...} < static_cast<Integer<T>>(count);
}

/// The first `count` elements, then zeros. Touches no memory past them.
template <class T>
DAFAST_INLINE Vec<T> load_first(const T* from, Index count) {
#if defined(__AVX512F__)
  const unsigned mask = (1u << count) - 1;
  if constexpr (sizeof(T) == 8) return _mm512_maskz_loadu_pd(mask, from);
  if constexpr (sizeof(T) == 4) return _mm512_maskz_loadu_ps(mask, from);
#elif defined(__AVX2__)
  const auto mask = (__m256i)first_lanes<T>(count, std::make_index_sequence<kWidth<T>>{});
  if constexpr (sizeof(T) == 8) return _mm256_maskload_pd(from, mask);
  if constexpr (sizeof(T) == 4) return _mm256_maskload_ps(from, mask);
#else
  Vec<T> v{};
  for (int i = 0; i < kWidth<T>; ++i) v[i] = i < count ? from[i] : 0;
  return v;
#endif
}

template <class T>
DAFAST_INLINE void store_first(T* to, Vec<T> v, Index count) {
#if defined(__AVX512F__)
  const unsigned mask = (1u << count) - 1;
  if constexpr (sizeof(T) == 8) _mm512_mask_storeu_pd(to, mask, v);
  if constexpr (sizeof(T) == 4) _mm512_mask_storeu_ps(to, mask, v);
#else
  DAFAST_UNROLL
  for (int i = 0; i < kWidth<T>; ++i) {
    if (i < count) to[i] = v[i];
  }
#endif
}

/// Zeroes the lanes from `count` on.
template <class T>
DAFAST_INLINE Vec<T> keep_first(Vec<T> v, Index count) {
  const auto mask = first_lanes<T>(lesser(count, kWidth<T>), std::make_index_sequence<kWidth<T>>{});
  return mask ? v : Vec<T>{};
}

template <int kFirst, class V, std::size_t... I>
DAFAST_INLINE auto slice(V v, std::index_sequence<I...>) {
  return __builtin_shufflevector(v, v, (kFirst + I)...);
}

template <int kWhich, class V>
DAFAST_INLINE auto half(V v) {
  constexpr int kHalf = sizeof(V) / sizeof(v[0]) / 2;
  return slice<kWhich * kHalf>(v, std::make_index_sequence<kHalf>{});
}

template <class V>
DAFAST_INLINE auto sum(V v) {
  if constexpr (sizeof(V) == 2 * sizeof(v[0])) {
    return v[0] + v[1];
  } else {
    return sum(half<0>(v) + half<1>(v));
  }
}

/// Widens N bytes. GCC would do it one at a time.
template <int N>
DAFAST_INLINE Vec<std::int32_t, N> load_bytes(const std::uint8_t* from) {
#if defined(__AVX2__)
  if constexpr (N == 4) return (Vec<std::int32_t, N>)_mm_cvtepu8_epi32(_mm_loadu_si32(from));
  if constexpr (N == 8) return (Vec<std::int32_t, N>)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
#endif
  return __builtin_convertvector((load<std::uint8_t, N>(from)), Vec<std::int32_t, N>);
}

template <class T, int N, class S>
DAFAST_INLINE Vec<T, N> load_as(const S* from) {
#if defined(__AVX512F__)  // GCC splits the portable forms into two narrower conversions.
  if constexpr (sizeof(T) == 8 && sizeof(S) == 4)
    return _mm512_maskz_cvtps_pd(0xff, load<S, N>(from));
  if constexpr (sizeof(T) == 8 && sizeof(S) == 1)
    return _mm512_maskz_cvtepi32_pd(0xff, (__m256i)load_bytes<N>(from));
#endif
  if constexpr (sizeof(S) == 1) {
    return __builtin_convertvector(load_bytes<N>(from), Vec<T, N>);
  } else {
    return __builtin_convertvector((load<S, N>(from)), Vec<T, N>);
  }
}

template <int kWhich>
DAFAST_INLINE Vec<double> widen(Vec<float> v) {
#if defined(__AVX512F__)  // GCC splits the portable form into two narrower conversions.
  return _mm512_maskz_cvtps_pd(0xff, half<kWhich>(v));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(half<kWhich>(v));
#else
  return __builtin_convertvector(half<kWhich>(v), Vec<double>);
#endif
}

/// `load_first` of reals, as a vector with as many lanes as one of double.
template <class T, int N, class S>
DAFAST_INLINE Vec<T, N> load_first_as(const S* from, Index count) {
  const Vec<S> v = load_first(from, count);
  if constexpr (sizeof(S) == 8) return __builtin_convertvector(v, Vec<T, N>);
  if constexpr (sizeof(S) == 4 && sizeof(T) == 8) return widen<0>(v);
  if constexpr (sizeof(S) == 4 && sizeof(T) == 4) return half<0>(v);
}

/// A whole vector that starts with `v`.
template <class T, class V>
DAFAST_INLINE Vec<T> fill_out(V v) {
  return slice<0>(v, std::make_index_sequence<kWidth<T>>{});
}

/// Exchanges the off-diagonal blocks of `kBlock` lanes between two rows of a square.
template <int kBlock, class V, std::size_t... I>
DAFAST_INLINE void exchange(V& a, V& b, std::index_sequence<I...>) {
  constexpr int kLanes = sizeof...(I);
  const V upper = __builtin_shufflevector(a, b, (I & kBlock ? I - kBlock + kLanes : I)...);
  b = __builtin_shufflevector(a, b, (I & kBlock ? I + kLanes : I + kBlock)...);
  a = upper;
}

template <int kBlock = 1, class V, int N>
DAFAST_INLINE void transpose(V (&square)[N]) {
  if constexpr (kBlock < N) {
    DAFAST_UNROLL
    for (int i = 0; i < N; ++i) {
      if (!(i & kBlock)) {
        exchange<kBlock>(square[i], square[i | kBlock], std::make_index_sequence<N>{});
      }
    }
    transpose<2 * kBlock>(square);
  }
}

/// The vector whose lane i is the sum of rows[i]: a transposition that adds as it goes.
template <int kBlock = 1, class V, int N>
DAFAST_INLINE V sum_each(V (&rows)[N]) {
  if constexpr (kBlock < N) {
    DAFAST_UNROLL
    for (int i = 0; i < N; i += 2 * kBlock) {
      exchange<kBlock>(rows[i], rows[i + kBlock], std::make_index_sequence<N>{});
      rows[i] += rows[i + kBlock];
    }
    return sum_each<2 * kBlock>(rows);
  } else {
    return rows[0];
  }
}

template <class T>
DAFAST_INLINE Vec<T> magnitude(Vec<T> v) {
  using Bits = Vec<Integer<T>>;
  return (Vec<T>)((Bits)v & ~(Bits)splat<T>(-0.0));
}

/// exp(x) for x <= 0, within a few ulp. Results below the normal range are zero; NaN stays NaN.
template <class T>
DAFAST_INLINE Vec<T> exp_negative(Vec<T> x) {
  constexpr bool kDouble = sizeof(T) == 8;
  constexpr int kDegree = kDouble ? 11 : 7, kMantissa = kDouble ? 52 : 23;
  constexpr T kSmallest = kDouble ? -708 : -87;
  // Adding this rounds to an integer and leaves it, with the exponent's bias, in the low bits.
  constexpr T kRounder = kDouble ? 0x1.8p52 + 1023 : 0x1.8p23 + 127;
  constexpr T kLn2High = kDouble ? 0x1.62e42fee00000p-1 : 0x1.62e4p-1;
  constexpr T kLn2Low = kDouble ? 0x1.a39ef35793c76p-33 : 0x1.7f7d1cp-20;

  const auto underflows = x < kSmallest;
  x = underflows ? Vec<T>{} : x;
  const Vec<T> rounded = x * T(1.4426950408889634) + kRounder;
  const Vec<T> exponent = rounded - kRounder;
  const Vec<T> r = x - exponent * kLn2High - exponent * kLn2Low;
  // The even and odd terms of the Taylor series are two chains, each half as long as one.
  const Vec<T> square = r * r;
  double factorial = kDouble ? 39916800 : 5040;
  Vec<T> odd = splat<T>(1 / factorial), even = splat<T>(kDegree / factorial);
  if constexpr (kDouble) even += square * (1 / factorial / (kDegree + 1));
  DAFAST_UNROLL
  for (int k = kDegree - 2; k > 0; k -= 2) {
    factorial /= (k + 1) * (k + 2);
    odd = odd * square + T(1 / factorial);
    even = even * square + T(k / factorial);
  }
  const Vec<T> series = even + r * odd;
  const auto power = (Vec<T>)((Vec<std::make_unsigned_t<Integer<T>>>)rounded << kMantissa);
  return underflows ? Vec<T>{} : series * power;
}

/// Calls `body` with `value`, which lies in [1, kMost], as a compile-time constant.
template <int kMost, class Body>
DAFAST_INLINE void with_constant(Index value, Body body) {
  if (value >= kMost) {
    body(std::integral_constant<int, kMost>{});
  } else if constexpr (kMost > 1) {
    with_constant<kMost - 1>(value, body);
  }
}

}  // namespace
}  // namespace dafast::kernels
