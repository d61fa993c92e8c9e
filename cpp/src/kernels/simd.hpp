// Vectors of the instruction set being compiled. Everything here has internal linkage.
#pragma once

#include <type_traits>
#include <utility>

#include "kernels/halves.hpp"
#include "kernels/kernels.hpp"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define DAFAST_INLINE inline __attribute__((always_inline))
#define DAFAST_UNROLL _Pragma("GCC unroll 16")

namespace dafast::kernels {
namespace {

#if defined(__AVX512F__) || defined(DAFAST_WIDE_VECTORS)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

#if defined(__AVX512F__) || defined(DAFAST_WIDE_VECTORS) || defined(__aarch64__)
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

/// Notes whether vectors are finite. v - v is zero or NaN, and gathering its bits, unlike adding it
/// up, does not wait on the previous vector.
template <class T>
class FiniteCheck {
 public:
  DAFAST_INLINE void see(Vec<T> v) { bits_ |= (Vec<Integer<T>>)(v - v); }
  /// Whether the first `lanes` of every vector were finite.
  DAFAST_INLINE bool passed(Index lanes = kWidth<T>) const {
    return sum(keep_first<T>((Vec<T>)bits_, lanes)) == 0;
  }

 private:
  Vec<Integer<T>> bits_{};
};

/// N small integers, as 32-bit ones. GCC would widen them one at a time.
template <int N, class S>
DAFAST_INLINE Vec<std::int32_t, N> load_integers(const S* from) {
  using Wide = Vec<std::int32_t, N>;
#if defined(__AVX2__)
  constexpr bool kWords = sizeof(S) == 2, kSigned = std::is_signed_v<S>;
  if constexpr (N == 4) {
    if constexpr (kWords) return (Wide)_mm_cvtepu16_epi32(_mm_loadu_si64(from));
    const __m128i bytes = _mm_loadu_si32(from);
    return (Wide)(kSigned ? _mm_cvtepi8_epi32(bytes) : _mm_cvtepu8_epi32(bytes));
  }
  if constexpr (N == 8) {
    if constexpr (kWords) return (Wide)_mm256_cvtepu16_epi32((__m128i)load<S, N>(from));
    const __m128i bytes = _mm_loadu_si64(from);
    return (Wide)(kSigned ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
  }
#endif
#if defined(__AVX512F__)
  if constexpr (N == 16 && kWords) {
    return (Wide)_mm512_maskz_cvtepu16_epi32(0xffff, (__m256i)load<S, N>(from));
  } else if constexpr (N == 16) {
    const auto bytes = (__m128i)load<S, N>(from);
    return (Wide)(kSigned ? _mm512_maskz_cvtepi8_epi32(0xffff, bytes)
                          : _mm512_maskz_cvtepu8_epi32(0xffff, bytes));
  }
#endif
  return __builtin_convertvector((load<S, N>(from)), Wide);
}

template <int N>
DAFAST_INLINE Vec<float, N> load_floats(const float* from) {
  return load<float, N>(from);
}

template <int N>
DAFAST_INLINE Vec<float, N> load_floats(const Brain* from) {
  return (Vec<float, N>)((Vec<std::uint32_t, N>)load_integers<N>(&from->bits) << 16);
}

template <int N>
DAFAST_INLINE Vec<float, N> load_floats(const Half* from) {
#if defined(__AVX2__)
  if constexpr (N == 4) return _mm_cvtph_ps(_mm_loadu_si64(from));
  if constexpr (N == 8) return _mm256_cvtph_ps((__m128i)load<std::uint16_t, N>(&from->bits));
#endif
#if defined(__AVX512F__)
  if constexpr (N == 16)
    return _mm512_maskz_cvtph_ps(0xffff, (__m256i)load<std::uint16_t, N>(&from->bits));
#endif
  // As `number_of` does it.
  using Bits = Vec<std::uint32_t, N>;
  const Vec<std::int32_t, N> bits = load_integers<N>(&from->bits), size = bits & 0x7fff;
  const Bits exponent_step = size >= 0x7c00 ? Bits{} + (255 - 31) : Bits{} + (127 - 15);
  const auto normal = (Vec<float, N>)(((Bits)size << 13) + (exponent_step << 23));
  const Vec<float, N> subnormal = __builtin_convertvector(size, Vec<float, N>) * 0x1p-24f;
  return (Vec<float, N>)((Bits)(size < 0x0400 ? subnormal : normal) | (Bits)(bits ^ size) << 16);
}

/// Converts floats or 32-bit integers. GCC splits the portable form into two narrower conversions.
template <class T, class V>
DAFAST_INLINE auto convert_to(V v) {
  constexpr int N = sizeof(V) / sizeof(v[0]);
  if constexpr (sizeof(T) == 8 && N == kWidth<double>) {
    [[maybe_unused]] constexpr bool kFloats = std::is_same_v<V, Vec<float, N>>;
#if defined(__AVX512F__)
    return (Vec<T, N>)(kFloats ? _mm512_maskz_cvtps_pd(0xff, (__m256)v)
                               : _mm512_maskz_cvtepi32_pd(0xff, (__m256i)v));
#elif defined(__AVX2__)
    return (Vec<T, N>)(kFloats ? _mm256_cvtps_pd((__m128)v) : _mm256_cvtepi32_pd((__m128i)v));
#endif
  }
  return __builtin_convertvector(v, Vec<T, N>);
}

template <class T, int N, class S>
DAFAST_INLINE Vec<T, N> load_as(const S* from) {
  if constexpr (sizeof(S) == 8) {
    return __builtin_convertvector((load<S, N>(from)), Vec<T, N>);
  } else if constexpr (sizeof(S) == 1) {
    return convert_to<T>(load_integers<N>(from));
  } else {
    return convert_to<T>(load_floats<N>(from));
  }
}

template <int kWhich>
DAFAST_INLINE Vec<double> widen(Vec<float> v) {
  return convert_to<double>(half<kWhich>(v));
}

/// `load_first` of reals, as a vector with as many lanes as one of double.
template <class T, int N, class S>
DAFAST_INLINE Vec<T, N> load_first_as(const S* from, Index count) {
  const Vec<S> v = load_first(from, count);
  if constexpr (sizeof(S) == 8) return __builtin_convertvector(v, Vec<T, N>);
  if constexpr (sizeof(S) == 4 && sizeof(T) == 8) return widen<0>(v);
  if constexpr (sizeof(S) == 4 && sizeof(T) == 4) return half<0>(v);
}

/// `load_first` of any elements, as a whole vector of T.
template <class T, class S>
DAFAST_INLINE Vec<T> load_rest_as(const S* from, Index count) {
  if constexpr (std::is_same_v<S, T>) return load_first(from, count);
  if constexpr (std::is_same_v<S, float> && sizeof(T) == 8)
    return widen<0>(load_first(from, count));
  S padded[kWidth<T>] = {};
  for (Index j = 0; j < count; ++j) padded[j] = from[j];
  return load_as<T, kWidth<T>>(padded);
}

/// Keeps the compiler from loading a value again for each use of it.
template <class V>
DAFAST_INLINE void hold_in_register([[maybe_unused]] V& v) {
#if defined(__x86_64__) && !defined(DAFAST_WIDE_VECTORS)
  asm("" : "+v"(v));
#endif
}

/// Calls `body` with the data of `source` as a pointer to its type. If T is float, that must be one
/// of the types that embeddings come in.
template <class T, class Body>
DAFAST_INLINE void with_elements(const Source& source, Body body) {
  if constexpr (sizeof(T) == 8) {
    if (source.element == Element::float64) body(static_cast<const double*>(source.data));
    if (source.element == Element::uint8) body(static_cast<const std::uint8_t*>(source.data));
    if (source.element == Element::int64) body(static_cast<const std::int64_t*>(source.data));
  }
  if (source.element == Element::float32) body(static_cast<const float*>(source.data));
  if (source.element == Element::float16) body(static_cast<const Half*>(source.data));
  if (source.element == Element::bfloat16) body(static_cast<const Brain*>(source.data));
  if (source.element == Element::int8) body(static_cast<const std::int8_t*>(source.data));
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
