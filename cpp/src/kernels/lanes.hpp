// Steps around a product. Each sample has a lane of its own, so no step mixes lanes.
#pragma once

#include "kernels/simd.hpp"

namespace dafast::kernels {
namespace {

template <class T>
void fill(const Panel<T>& out, const T* values) {
  const auto [data, stride, rows, lanes] = out;
  for (Index i = 0; i < rows; ++i) {
    const Vec<T> value = splat(values[i]);
    for (Index j = 0; j < lanes; j += kWidth<T>) store(data + i * stride + j, value);
  }
}

template <class T>
void standardize(const Panel<T>& in, const T* high, const T* low, const T* scale, T* out) {
  const auto [data, stride, rows, lanes] = in;
  for (Index i = 0; i < rows; ++i) {
    const T first = high[i], second = low[i], factor = scale[i];
    const T* const from = data + i * stride;
    T* const to = out + i * stride;
    const auto one = [&](Index j) __attribute__((always_inline)) {
      store(to + j, (load(from + j) - first - second) * factor);
    };
    Index j = 0;
    for (; j + kPanel<T> <= lanes; j += kPanel<T>) {
      DAFAST_UNROLL
      for (Index k = 0; k < kPanel<T>; k += kWidth<T>) one(j + k);
    }
    for (; j < lanes; j += kWidth<T>) one(j);
  }
}

template <class T>
void add_squares(const Panel<T>& in, T factor, T* out) {
  const auto [data, stride, rows, lanes] = in;
  for (Index j = 0; j < lanes; j += kWidth<T>) {
    Vec<T> sums[4] = {};  // Independent, to hide the latency of each addition.
    Index i = 0;
    for (; i + 4 <= rows; i += 4) {
      DAFAST_UNROLL
      for (int k = 0; k < 4; ++k) {
        const Vec<T> v = load(data + (i + k) * stride + j);
        sums[k] += v * v;
      }
    }
    for (; i < rows; ++i) sums[0] += load(data + i * stride + j) * load(data + i * stride + j);
    store(out + j, load(out + j) + factor * ((sums[0] + sums[1]) + (sums[2] + sums[3])));
  }
}

/// The largest score of each lane, and the first row that has it.
template <class T>
struct Best {
  Vec<T> score;
  Vec<Integer<T>> row{};
  Vec<T> check{};  ///< NaN in lanes with a NaN, or without a finite largest score.

  DAFAST_INLINE Best(const Panel<T>& scores, Index lane) : score(load(scores.data + lane)) {
    for (Index i = 1; i < scores.rows; ++i) {
      const Vec<T> v = load(scores.data + i * scores.stride + lane);
      row = v > score ? Vec<Integer<T>>{} + static_cast<Integer<T>>(i) : row;
      score = v > score ? v : score;
      check = v == v ? check : v;
    }
    check = keep_first<T>(check + score * T(0), scores.lanes - lane);
  }
};

template <class T>
bool argmax(const Panel<T>& scores, std::int64_t* out) {
  Vec<T> check{};
  for (Index j = 0; j < scores.lanes; j += kWidth<T>) {
    const Best<T> best(scores, j);
    check += best.check;
    if (sizeof(T) == 8 && j + kWidth<T> <= scores.lanes) {
      __builtin_memcpy(out + j, &best.row, sizeof best.row);
    } else {
      for (Index k = 0; k < lesser(kWidth<T>, scores.lanes - j); ++k) out[j + k] = best.row[k];
    }
  }
  return sum(check) == 0;
}

template <class T>
bool mark_close_calls(const Panel<T>& scores, T margin, T share, std::int64_t* out) {
  const auto [data, stride, rows, lanes] = scores;
  bool all_clear = true;
  for (Index j = 0; j < lanes; j += kWidth<T>) {
    Vec<T> best = load(data + j), second = splat<T>(-__builtin_inf());
    for (Index i = 1; i < rows; ++i) {
      const Vec<T> v = load(data + i * stride + j);
      const Vec<T> loser = v < best ? v : best;
      second = loser > second ? loser : second;
      best = v > best ? v : best;
    }
    const auto is_clear = best - second > margin + share * magnitude<T>(best);
    const Vec<T> close = keep_first<T>(is_clear ? Vec<T>{} : splat<T>(1), lanes - j);
    if (sum(close) == 0) continue;
    all_clear = false;
    for (Index k = 0; k < kWidth<T>; ++k) {
      if (close[k] != 0) out[j + k] = -1;
    }
  }
  return all_clear;
}

template <class T>
bool softmax(const Panel<T>& scores, bool logarithm) {
  const auto [data, stride, rows, lanes] = scores;
  Vec<T> check{};
  for (Index j = 0; j < lanes; j += kWidth<T>) {
    const Best<T> best(scores, j);
    check += best.check;
    Vec<T> total{};
    for (Index i = 0; i < rows; ++i) {
      const Vec<T> relative = load(data + i * stride + j) - best.score;
      const Vec<T> odds = exp_negative<T>(relative);
      total += odds;
      store(data + i * stride + j, logarithm ? relative : odds);
    }
    if (logarithm) {
      for (Index k = 0; k < lesser(kWidth<T>, lanes - j); ++k) total[k] = __builtin_log(total[k]);
    }
    const Vec<T> inverse = T(1) / total;
    for (Index i = 0; i < rows; ++i) {
      const Vec<T> v = load(data + i * stride + j);
      store(data + i * stride + j, logarithm ? v - total : v * inverse);
    }
  }
  return sum(check) == 0;
}

template <class T, class Map>
DAFAST_INLINE bool map_values(const Panel<T> values, Map map) {
  const auto map_vector = [&](Index i, Index j,
                              FiniteCheck<T>& check) __attribute__((always_inline)) {
    const Vec<T> v = map(load(values.data + i * values.stride + j), i, j);
    check.see(v);
    store(values.data + i * values.stride + j, v);
  };
  const Index whole = values.lanes / kWidth<T> * kWidth<T>;
  FiniteCheck<T> of_whole, of_rest;
  for (Index i = 0; i < values.rows && whole > 0; ++i) {
    for (Index j = 0; j < whole; j += kWidth<T>) map_vector(i, j, of_whole);
  }
  for (Index i = 0; i < values.rows && whole < values.lanes; ++i) map_vector(i, whole, of_rest);
  return of_whole.passed() && of_rest.passed(values.lanes - whole);
}

/// Whether the degree is a whole number, and low enough to reach by multiplying.
DAFAST_INLINE bool is_whole(double degree) {
  return degree < 1024 && degree == static_cast<int>(degree);
}

template <class T>
DAFAST_INLINE Vec<T> power(Vec<T> base, T degree) {
  if (is_whole(degree)) {
    Vec<T> result = splat<T>(1);
    for (int bits = static_cast<int>(degree); bits > 0; bits >>= 1, base *= base) {
      if (bits & 1) result *= base;
    }
    return result;
  }
  for (int k = 0; k < kWidth<T>; ++k) base[k] = __builtin_pow(base[k], degree);
  return base;
}

/// (base + step)^degree, without its terms of order 0 and 1 in the step. The rests r of successive
/// degrees follow r' = (base + step) r + degree base^(degree - 1) step^2.
template <class T>
DAFAST_INLINE Vec<T> whole_power_rest(Vec<T> base, Vec<T> step, int degree) {
  Vec<T> rest{}, term = step * step;
  for (int k = 1; k < degree; ++k, term *= base) rest = (base + step) * rest + T(k) * term;
  return rest;
}

/// The same for any degree. Where subtracting those terms would cancel, it sums the binomial
/// series. A base + step that is negative by less than `rounding` counts as zero.
template <class T>
DAFAST_INLINE Vec<T> power_rest(Vec<T> base, Vec<T> step, T degree, Vec<T> rounding) {
  if (is_whole(degree)) return whole_power_rest<T>(base, step, degree);
  constexpr int kLastOrder = 21;  // Each term is under a quarter of the one before.
  const Vec<T> x = step / base;
  Vec<T> rest = splat<T>(1);
  for (int k = kLastOrder; k > 2; --k) rest = T(1) + rest * x * ((degree - k + 1) / k);
  rest *= x * x * (degree * (degree - 1) / 2);
  for (int k = 0; k < kWidth<T>; ++k) {
    if (4 * (degree + 1) * __builtin_fabs(x[k]) < 1) continue;
    const bool is_zero = x[k] < -1 && base[k] + step[k] > -rounding[k];
    const T total = is_zero ? 0 : 1 + x[k];
    rest[k] = __builtin_pow(total, degree) - 1 - degree * x[k];
  }
  return power(base, degree) * rest;
}

template <class T>
bool activate(const Panel<T>& values, const Activation<T>& activation) {
  const Activation<T> f = activation;
  using V = Vec<T>;
  switch (f.function) {
    case Function::identity: return map_values(values, [](V v, Index, Index) { return v; });
    case Function::rbf_of_products:
      return map_values(values, [f](V v, Index i, Index j) {
        const V distance = (load(f.of_lanes + j) + f.of_rows[i]) - (v + v);
        return exp_negative<T>((distance < 0 ? V{} : distance) * -f.gamma);
      });
    case Function::decay:
      return map_values(values, [f](V v, Index, Index) { return exp_negative<T>(v * -f.gamma); });
    case Function::polynomial:
      return map_values(values,
                        [f](V v, Index, Index) { return power(v * f.gamma + f.coef0, f.degree); });
    case Function::polynomial_rest:
      return map_values(values, [f](V v, Index i, Index j) {
        constexpr T kRoundedZero = 1e-12;
        const V ratio = load(f.of_lanes + j);
        const V step = v * f.gamma - (f.of_rows[i] - f.coef0) * (ratio - T(1));
        const V rounding = (ratio + T(1)) * (kRoundedZero * f.coef0);
        return power_rest<T>(ratio * f.of_rows[i], step, f.degree, rounding);
      });
    case Function::squared_distance:  // Never minus zero, and NaN for a score of infinity.
      return map_values(values, [](V v, Index, Index) { return v >= 0 ? v - v : v * T(-2); });
    case Function::sigmoid:
      return map_values(values, [f](V v, Index, Index) {
        const V x = v * f.gamma + f.coef0;
        const V decay = exp_negative<T>(magnitude<T>(x) * T(-2));
        const V tanh = (T(1) - decay) / (T(1) + decay);
        // Near zero, 1 - decay cancels.
        const V s = x * x;
        const V series =
            x + x * s * (T(-1. / 3) + s * (T(2. / 15) + s * (T(-17. / 315) + s * T(62. / 2835))));
        return s < T(1e-3) ? series : x < 0 ? -tanh : tanh;
      });
  }
  return false;
}

}  // namespace
}  // namespace dafast::kernels
