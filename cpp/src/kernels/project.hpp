// Affine maps of the caller's rows, read in place and in order. Nothing is transposed.
#pragma once

#include "kernels/multiply.hpp"
#include "kernels/pack.hpp"

namespace dafast::kernels {
namespace {

// One row, with features along the vector

/// Returns 0 times the results. Were it inlined, every call would set up the addresses for every
/// number of outputs.
template <int kOutputs, class S, class T>
__attribute__((noinline)) T project_onto(const S* x, const Projection<T>& p, Index output) {
  constexpr int N = kWidth<T>;
  const Index features = p.rows.cols, stride = p.weight_stride;
  const T *weights = p.weights + output * stride, *origin = p.origin;
  Vec<T> sums[kOutputs];
  DAFAST_UNROLL
  for (int k = 0; k < kOutputs; ++k) sums[k] = Vec<T>{};
  const auto add = [&](Index j, Vec<T> value) __attribute__((always_inline)) {
    const Vec<T> centred = value - load(origin + j);
    DAFAST_UNROLL
    for (int k = 0; k < kOutputs; ++k) sums[k] += centred * load(weights + k * stride + j);
  };
  const Index whole = features / N * N;
  if (whole < features) add(whole, load_rest_as<T>(x + whole, features - whole));
  for (Index j = 0; j < whole; j += N) add(j, load_as<T, N>(x + j));
  T check = 0;
  DAFAST_UNROLL
  for (int k = 0; k < kOutputs; ++k) {
    const T value = sum(sums[k]);
    check += value * 0;
    p.out.data[(output + k) * p.out.stride] = value + p.bias[output + k];
  }
  return check;
}

template <class T>
bool project_row(const Projection<T>& p) {
  constexpr int kMostOutputs = 10;  // Their sums and addresses fit in 16 registers each.
  T check = 0;
  with_elements<T>(p.rows, [&](const auto* x) {
    for (Index k = 0; k < p.out.rows; k += kMostOutputs) {
      with_constant<kMostOutputs>(p.out.rows - k, [&](auto outputs) {
        check += project_onto<decltype(outputs)::value>(x, p, k);
      });
    }
  });
  return check == 0;
}

// Few outputs, with features along the vector

constexpr int kGroupRows = kWidth<double>;
constexpr int kGroupOutputs = 3;
static_assert(kGroupRows <= kMostGroupRows);

/// The first pass over a group of rows centres them. If more passes follow, it keeps them for
/// those, so that each element is converted once.
enum class Pass { only, first, later };

/// Rows further on, which every step of every pass asks for a little more of.
struct Lookahead {
  const char* next;
  Index step;
  Index lines;
};

/// Projects the group of rows from `row` on onto `kOutputs` outputs. Returns 0 times the results.
template <Pass kPass, int kOutputs, class S, class T>
__attribute__((noinline)) Vec<T, kGroupRows> project_group(const S* x, const Projection<T>& p,
                                                           Index row, Index output,
                                                           Lookahead& ahead) {
  constexpr int N = kWidth<T>;
  const Index features = p.rows.cols, row_stride = p.rows.row_stride, stride = p.weight_stride;
  const T *weights = p.weights + output * stride, *origin = p.origin;
  T* kept = p.scratch;
  const auto [first_ahead, step_ahead, lines_ahead] = ahead;
  const char* next = first_ahead;

  Vec<T> sums[kOutputs][kGroupRows];
  DAFAST_UNROLL
  for (int k = 0; k < kOutputs; ++k) {
    DAFAST_UNROLL
    for (int i = 0; i < kGroupRows; ++i) sums[k][i] = Vec<T>{};
  }
  const auto add = [&](Index j, auto trim) __attribute__((always_inline)) {
    Vec<T> w[kOutputs];
    DAFAST_UNROLL
    for (int k = 0; k < kOutputs; ++k) w[k] = trim(load(weights + k * stride + j));
    DAFAST_UNROLL
    for (int i = 0; i < kGroupRows; ++i) {
      Vec<T> centred;
      if constexpr (kPass == Pass::later) {
        centred = load(kept + i * N);
      } else {
        centred = load_as<T, N>(x + i * row_stride + j) - load(origin + j);
      }
      if constexpr (kPass == Pass::first) store(kept + i * N, centred);
      hold_in_register(centred);
      DAFAST_UNROLL
      for (int k = 0; k < kOutputs; ++k) sums[k][i] += centred * w[k];
    }
    kept += kGroupRows * N;
  };
  Index j = 0;
  for (; j + N <= features; j += N, next += step_ahead) {
    add(j, [](Vec<T> w) { return w; });
    __builtin_prefetch(next, 0, 2);
    for (Index line = 1; line < lines_ahead; ++line) __builtin_prefetch(next + 64 * line, 0, 2);
  }
  // A ragged end steps back, and gives no weight to the features that it meets again.
  const Index met_again = j + N - features;
  if (j < features) add(features - N, [=](Vec<T> w) { return w - keep_first<T>(w, met_again); });
  ahead.next = next;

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
bool project_groups(const S* data, const Projection<T>& p) {
  constexpr Index kLeastBytesAhead = 8 << 10;  // What memory delivers while one request is out.
  const Index outputs = p.out.rows, passes = (outputs + kGroupOutputs - 1) / kGroupOutputs;
  const Index group_bytes = kGroupRows * p.rows.cols * sizeof(S);
  const Index steps = passes * (p.rows.cols / kWidth<T>);
  const bool is_one_stretch = p.rows.row_stride == p.rows.cols;
  const Index step = is_one_stretch ? (group_bytes + steps - 1) / steps : 0;
  const Index distance = is_one_stretch ? group_bytes + kLeastBytesAhead : 0;
  // A pass with one output would wait on its own sums, so the passes share the outputs evenly.
  const Index fewer = outputs / passes, fuller_passes = outputs % passes;

  Vec<T, kGroupRows> check{};
  for (Index start = 0; start < p.rows.rows; start += kGroupRows) {
    const Index row = lesser(start, p.rows.rows - kGroupRows);
    const S* x = data + row * p.rows.row_stride;
    Lookahead ahead{reinterpret_cast<const char*>(x) + distance, step, (step + 63) / 64};
    for (Index pass = 0, k = 0; pass < passes; ++pass) {
      const Index count = fewer + (pass < fuller_passes);
      with_constant<kGroupOutputs>(count, [&](auto constant) {
        constexpr int kOutputs = decltype(constant)::value;
        if (passes == 1 || p.rows.cols > kMostKeptFeatures) {
          check += project_group<Pass::only, kOutputs>(x, p, row, k, ahead);
        } else if constexpr (kOutputs > 1) {
          check += pass == 0 ? project_group<Pass::first, kOutputs>(x, p, row, k, ahead)
                             : project_group<Pass::later, kOutputs>(p.scratch, p, row, k, ahead);
        }
      });
      k += count;
    }
  }
  return sum(check) == 0;
}

template <class T>
bool project_few(const Projection<T>& p) {
  bool finite = false;
  with_elements<T>(p.rows, [&](const auto* data) { finite = project_groups(data, p); });
  return finite;
}

// Many outputs, with outputs along the vector

template <class T>
void pack_strips(const Source& weights, T* strips) {
  for (Index k = 0, count; k < weights.rows; k += count) {
    count = strip_lanes<T>(weights.rows - k);
    const double* first = static_cast<const double*>(weights.data) + k * weights.row_stride;
    const Source strip{first, Element::float64, weights.cols, count, 1, weights.row_stride};
    convert<T>(strip, nullptr, strips + k * weights.cols, in_whole_vectors<T>(count));
  }
}

template <class S, class T>
void centre_rows(const S* data, const Projection<T>& p) {
  constexpr int N = kWidth<T>;
  const Index features = p.rows.cols;
  const T* origin = p.origin;
  for (Index i = 0; i < p.rows.rows; ++i) {
    const S* x = data + i * p.rows.row_stride;
    T* centred = p.scratch + i * p.weight_stride;
    const auto centre = [&](Index j) __attribute__((always_inline)) {
      store(centred + j, load_as<T, N>(x + j) - load(origin + j));
    };
    for (Index j = 0; j < features - N; j += N) centre(j);
    centre(features - N);
  }
}

/// Returns whether the values were finite before.
template <class T>
bool add_bias(const Panel<T>& values, const T* bias) {
  const auto [data, stride, rows, lanes] = values;
  FiniteCheck<T> check;
  for (Index i = 0; i < rows; ++i) {
    T* row = data + i * stride;
    Index j = 0;
    for (; j + kWidth<T> <= lanes; j += kWidth<T>) {
      check.see(load(row + j));
      store(row + j, load(row + j) + load(bias + j));
    }
    for (; j < lanes; ++j) {
      check.see(splat(row[j]));
      row[j] += bias[j];
    }
  }
  return check.passed();
}

template <class T>
bool project_many(const Projection<T>& p) {
  with_elements<T>(p.rows, [&](const auto* data) { centre_rows(data, p); });
  Product<T> product{};
  product.a = p.scratch;
  product.a_row = p.weight_stride;
  product.a_depth = 1;
  product.c_row = p.out.stride;
  product.rows = p.rows.rows;
  product.depth = p.rows.cols;
  product.prefetch = p.prefetch;
  for (Index k = 0; k < p.out.lanes; k += product.lanes) {
    product.lanes = strip_lanes<T>(p.out.lanes - k);
    product.b = p.weights + k * product.depth;
    product.b_row = in_whole_vectors<T>(product.lanes);
    product.c = p.out.data + k;
    tiles<Multiply>(product);
  }
  return add_bias(p.out, p.bias);
}

template <class T>
T weighted_norm(const T* values, const T* weights, Index count) {
  Vec<T> sums[2] = {};
  const auto add = [](Vec<T>& squares, Vec<T> term) { squares += term * term; };
  Index j = 0;
  for (; j + 2 * kWidth<T> <= count; j += 2 * kWidth<T>) {
    add(sums[0], load(values + j) * load(weights + j));
    add(sums[1], load(values + j + kWidth<T>) * load(weights + j + kWidth<T>));
  }
  for (; j < count; j += kWidth<T>)
    add(sums[0], load_first(values + j, lesser(kWidth<T>, count - j)) * load(weights + j));
  return __builtin_sqrt(sum(sums[0] + sums[1]));
}

template <class T>
Leader<T> find_leader(const T* scores, Index count) {
  using Positions = Vec<Integer<T>>;
  constexpr int N = kWidth<T>;
  const Vec<T> lowest = splat<T>(-__builtin_inf());
  Vec<T> best = lowest, second = lowest;
  Positions starts{};
  const auto offer = [&](Index j, Vec<T> v) __attribute__((always_inline)) {
    const Vec<T> loser = v < best ? v : best;
    second = loser > second ? loser : second;
    starts = v > best ? Positions{} + static_cast<Integer<T>>(j) : starts;
    best = v > best ? v : best;
  };
  Index j = 0;
  for (; j + N <= count; j += N) offer(j, load(scores + j));
  if (j < count) {
    const auto is_score = first_lanes<T>(count - j, std::make_index_sequence<N>{});
    offer(j, is_score ? load_first(scores + j, count - j) : lowest);
  }
  Leader<T> leader{starts[0], best[0], second[0]};
  DAFAST_UNROLL
  for (int lane = 1; lane < N; ++lane) {
    const T loser = best[lane] < leader.score ? best[lane] : leader.score;
    const T rival = second[lane] > loser ? second[lane] : loser;
    leader.second = rival > leader.second ? rival : leader.second;
    leader.position = best[lane] > leader.score ? starts[lane] + lane : leader.position;
    leader.score = best[lane] > leader.score ? best[lane] : leader.score;
  }
  return leader;
}

}  // namespace
}  // namespace dafast::kernels
