// The register tile behind every scatter matrix, Gram matrix, factorization and score.
#pragma once

#include "kernels/simd.hpp"

namespace dafast::kernels {
namespace {

// Three quarters of the registers hold sums; the rest hold a row of B and an element of A.
constexpr int kTileVectors = 3;
constexpr int kTileRows = kRegisters / 4;
template <class T>
constexpr Index kTileLanes = kTileVectors * kWidth<T>;
/// A tile of one vector needs this many rows, or it would wait on its own sums.
constexpr int kThinTileRows = 8;
/// Bytes to ask for in each step of a tile: about what memory can serve one core in that time. More
/// would only stall the product.
constexpr Index kFetchedPerStep = kTileRows == 4 ? 24 : 64;

struct Multiply {
  template <class T>
  static DAFAST_INLINE Vec<T> pair(T a, Vec<T> b) {
    return a * b;
  }
};

struct AbsoluteDifference {
  template <class T>
  static DAFAST_INLINE Vec<T> pair(T a, Vec<T> b) {
    return magnitude<T>(a - b);
  }
};

struct SquaredDifference {
  template <class T>
  static DAFAST_INLINE Vec<T> pair(T a, Vec<T> b) {
    return (a - b) * (a - b);
  }
};

template <class T>
DAFAST_INLINE void write(T* c, Vec<T> v, Index count, Update update) {
  if (update == Update::subtract) v = -v;
  if (count >= kWidth<T>) {
    store(c, update == Update::assign ? v : load(c) + v);
  } else if (count > 0) {
    store_first(c, update == Update::assign ? v : load_first(c, count) + v, count);
  }
}

DAFAST_INLINE void write(double* c, Vec<float> v, Index count, Update update) {
  write<double>(c, widen<0>(v), count, update);
  write<double>(c + kWidth<double>, widen<1>(v), count - kWidth<double>, update);
}

/// Asks for every cache line that holds one of `kCount` elements, wherever in a line they start.
template <int kCount, class T>
DAFAST_INLINE void fetch_for_writing(const T* first) {
  constexpr int kPerLine = 64 / sizeof(T);
  DAFAST_UNROLL
  for (int at = 0; at < kCount; at += kPerLine) __builtin_prefetch(first + at, 1);
  __builtin_prefetch(first + kCount - 1, 1);
}

/// The lanes of the next strip of some that are packed a register tile wide. A tile of one vector
/// is the slowest, so four vectors are cut in halves.
template <class T>
Index strip_lanes(Index left) {
  constexpr Index N = kWidth<T>;
  return left > 3 * N && left <= 4 * N ? 2 * N : lesser(left, kTileLanes<T>);
}

template <class T>
Index in_whole_vectors(Index count) {
  return (count + kWidth<T> - 1) / kWidth<T> * kWidth<T>;
}

/// A tile's column of A and row of B, as it moves along the depth.
template <class T>
struct Strided {
  DAFAST_INLINE Strided(const Product<T>& p, Index row, Index lane)
      : a(p.a + row * p.a_row), b(p.b + lane), a_row(p.a_row), a_depth(p.a_depth), b_row(p.b_row) {}
  DAFAST_INLINE T left(int i) const { return a[i * a_row]; }
  DAFAST_INLINE Vec<T> right(int j) const { return load(b + j * kWidth<T>); }
  DAFAST_INLINE void advance() {
    a += a_depth;
    b += b_row;
  }
  const T *a, *b;
  Index a_row, a_depth, b_row;
};

/// The same for `multiply_ribbons`. A tile's rows lie in one ribbon, or else start with one.
template <class T>
struct InRibbons {
  static constexpr int N = kWidth<T>;
  DAFAST_INLINE InRibbons(const Product<T, double>& p, Index row, Index lane)
      : a(p.a + row / N * p.b_row + row % N), b(p.b + lane / N * p.b_row), stride(p.b_row) {}
  DAFAST_INLINE T left(int i) const { return a[i / N * stride + i % N]; }
  DAFAST_INLINE Vec<T> right(int j) const { return load(b + j * stride); }
  DAFAST_INLINE void advance() {
    a += N;
    b += N;
  }
  const T *a, *b;
  Index stride;
};

/// One step along the depth, for a tile's rows from `first_row` on.
template <class Pairing, class Operands, class V, int kRows, int kVectors>
DAFAST_INLINE void add_step(Operands& operands, V (&sums)[kRows][kVectors], int first_row = 0) {
  V right[kVectors];
  DAFAST_UNROLL
  for (int j = 0; j < kVectors; ++j) right[j] = operands.right(j);
  DAFAST_UNROLL
  for (int i = 0; i < kRows; ++i) {
    if (i < first_row) continue;
    DAFAST_UNROLL
    for (int j = 0; j < kVectors; ++j) sums[i][j] += Pairing::pair(operands.left(i), right[j]);
  }
  operands.advance();
}

/// `depth` steps, which meanwhile fetch some of `prefetch` if that is not null.
template <class Pairing, class Operands, class V, int kRows, int kVectors>
DAFAST_INLINE void add_steps(Operands operands, V (&sums)[kRows][kVectors], Index depth,
                             Prefetch* prefetch) {
  if (prefetch) {
    const char* next = prefetch->next;
    for (const char* end = prefetch->end; depth > 0 && next < end;
         --depth, next += kFetchedPerStep) {
      __builtin_prefetch(next, 0, 2);
      add_step<Pairing>(operands, sums);
    }
    prefetch->next = next;
  }
  for (; depth > 0; --depth) add_step<Pairing>(operands, sums);
}

/// Computes `count` tiles of C, one below another from `row` on.
template <class Pairing, class Operands, int kRows, int kVectors, class T, class Out>
__attribute__((noinline)) void tile_column(const Product<T, Out>& p, Index row, Index lane,
                                           Index depth, Index count) {
  const Index c_row = p.c_row, last_lanes = p.lanes - lane - (kVectors - 1) * kWidth<T>;
  const Update update = p.update;
  for (Out* c = p.c + row * c_row + lane; count > 0; --count, row += kRows) {
    Vec<T> sums[kRows][kVectors];
    DAFAST_UNROLL
    for (int i = 0; i < kRows; ++i) {
      DAFAST_UNROLL
      for (int j = 0; j < kVectors; ++j) sums[i][j] = Vec<T>{};
      fetch_for_writing<kVectors * kWidth<T>>(c + i * c_row);
    }
    add_steps<Pairing>(Operands(p, row, lane), sums, depth, p.prefetch);
    DAFAST_UNROLL
    for (int i = 0; i < kRows; ++i, c += c_row) {
      DAFAST_UNROLL
      for (int j = 0; j < kVectors; ++j)
        write(c + j * kWidth<T>, sums[i][j], j + 1 < kVectors ? kWidth<T> : last_lanes, update);
    }
  }
}

/// Computes `rows` rows of C from `row` on, in the tile that starts at `lane`. Where the shape is
/// full, it can go on to `count` such tiles.
template <class Pairing, class Operands, class T, class Out>
DAFAST_INLINE void tile_at(const Product<T, Out>& p, Index row, Index rows, Index lane,
                           Index count = 1) {
  const Index lanes = (p.shape == Shape::lower_c ? lesser(p.lanes, row + rows) : p.lanes) - lane;
  const Index depth = p.shape == Shape::lower_a ? lesser(p.depth, row + rows) : p.depth;
  if (lanes <= 0) return;
  with_constant<kTileVectors>((lanes + kWidth<T> - 1) / kWidth<T>, [&](auto width) {
    constexpr int kVectors = decltype(width)::value;
    with_constant<kVectors == 1 ? kThinTileRows : kTileRows>(rows, [&](auto height) {
      tile_column<Pairing, Operands, decltype(height)::value, kVectors>(p, row, lane, depth, count);
    });
  });
}

template <class T>
void multiply_ribbons(const Product<T, double>& p) {
  for (Index lane = 0; lane < p.lanes; lane += kTileLanes<T>) {
    for (Index row = p.shape == Shape::lower_c ? lane : 0; row < p.rows; row += kTileRows)
      tile_at<Multiply, InRibbons<T>>(p, row, lesser(kTileRows, p.rows - row), lane);
  }
}

/// C = A B for a lower triangle A, and one whole tile's lanes. Its tiles are shallow, and would
/// spend a fifth of their time on starting and ending, so here they follow on in one loop.
template <class T>
__attribute__((noinline)) void multiply_by_triangle(const Product<T>& p, Index lane) {
  const Index odd_rows = p.rows % kTileRows;
  if (odd_rows > 0) tile_at<Multiply, Strided<T>>(p, 0, odd_rows, lane);
  const char* next = p.prefetch ? p.prefetch->next : nullptr;
  const char* const end = p.prefetch ? p.prefetch->end : nullptr;
  for (Index row = odd_rows, rows = p.rows, c_row = p.c_row; row < rows; row += kTileRows) {
    Strided<T> operands(p, row, lane);
    Vec<T> sums[kTileRows][kTileVectors] = {};
    for (Index k = 0; k < odd_rows; ++k) add_step<Multiply>(operands, sums);
    for (Index blocks = row / kTileRows; blocks > 0; --blocks) {
      if (next < end) {
        DAFAST_UNROLL
        for (Index at = 0; at < kTileRows * kFetchedPerStep; at += 64)
          __builtin_prefetch(next + at, 0, 2);
        next += kTileRows * kFetchedPerStep;
      }
      DAFAST_UNROLL
      for (int k = 0; k < kTileRows; ++k) add_step<Multiply>(operands, sums);
    }
    DAFAST_UNROLL
    for (int k = 0; k < kTileRows; ++k) add_step<Multiply>(operands, sums, k);
    T* const c = p.c + row * c_row + lane;
    DAFAST_UNROLL
    for (int i = 0; i < kTileRows; ++i) {
      DAFAST_UNROLL
      for (int j = 0; j < kTileVectors; ++j) store(c + i * c_row + j * kWidth<T>, sums[i][j]);
    }
  }
  if (p.prefetch) p.prefetch->next = next;
}

template <class Pairing, class T>
void sweep(const Product<T>& p) {
  const bool is_triangle = std::is_same_v<Pairing, Multiply> && p.shape == Shape::lower_a &&
                           p.update == Update::assign && p.rows <= p.depth;
  for (Index lane = 0; lane < p.lanes; lane += kTileLanes<T>) {
    if (is_triangle && lane + kTileLanes<T> <= p.lanes) {
      multiply_by_triangle(p, lane);
      continue;
    }
    const Index height = p.lanes - lane > kWidth<T> ? kTileRows : kThinTileRows;
    for (Index row = 0; row < p.rows;) {
      // A last tile of one or two rows would wait on its own sums, so share the rows evenly.
      const Index left = p.rows - row;
      const Index rows = left <= height ? left : left < height + 3 ? (left + 1) / 2 : height;
      const Index count = p.shape == Shape::full && left >= height + 3 ? (left - 3) / height : 1;
      tile_at<Pairing, Strided<T>>(p, row, rows, lane, count);
      row += count * rows;
    }
  }
}

/// Calls use(slice) for even slices of the depth, of at most `most` each.
template <class T, class Use>
DAFAST_INLINE void for_slices(const Product<T>& p, Index most, Use use) {
  Product<T> slice = p;
  for (Index first = 0, slices = (p.depth + most - 1) / most; slices > 0; --slices) {
    slice.depth = (p.depth - first) / slices;
    slice.a = p.a + first * p.a_depth;
    slice.b = p.b + first * p.b_row;
    use(slice);
    if (p.update == Update::assign) slice.update = Update::add;
    first += slice.depth;
  }
}

/// With as many rows of B as this, a copy of one tile's lanes takes 50 kB of stack.
constexpr Index kDeepestCopy = 520;

/// As `sweep`, but each tile's lanes of B are first copied, to close the gaps between its rows.
template <class Pairing, class T>
__attribute__((noinline)) void sweep_copies(const Product<T>& p) {
  alignas(64) T copy[kDeepestCopy * kTileLanes<T>];
  Product<T> part = p;
  part.b = copy;
  part.b_row = kTileLanes<T>;
  for (Index lane = 0; lane < p.lanes; lane += kTileLanes<T>) {
    part.lanes = lesser(kTileLanes<T>, p.lanes - lane);
    part.c = p.c + lane;
    for (Index k = 0; k < p.depth; ++k) {
      for (Index j = 0; j < part.lanes; j += kWidth<T>)
        store(copy + k * kTileLanes<T> + j, load(p.b + k * p.b_row + lane + j));
    }
    sweep<Pairing>(part);
  }
}

// A tile that is narrower than a panel skips part of each row of B. Once B has left the first-level
// cache, the second cannot serve it fast enough. There are two remedies, each worth up to a
// quarter.
template <class Pairing, class T>
void tiles(const Product<T>& p) {
  if constexpr (kTileLanes<T> < kPanel<T>) {
    // Where A is a panel too, slices of both fit the first level.
    constexpr Index kSlice = 80, kDeepestUnsliced = 112;
    if (p.a_depth != 1 && p.depth > kDeepestUnsliced && p.shape != Shape::lower_a)
      return for_slices(p, kSlice, sweep<Pairing, T>);
    // An A that is read along its rows wants long slices. Enough rows repay a copy of B.
    constexpr Index kFewestRows = 64;
    const bool can_slice =
        p.shape == Shape::full || (p.shape == Shape::lower_a && p.depth <= kDeepestCopy);
    if (p.depth > kDeepestUncopied && p.rows >= kFewestRows && p.b_row > kTileLanes<T> && can_slice)
      return for_slices(p, kDeepestCopy, sweep_copies<Pairing, T>);
  }
  sweep<Pairing>(p);
}

template <class T>
void distances(const Product<T>& p, Distance distance) {
  distance == Distance::manhattan ? tiles<AbsoluteDifference>(p) : tiles<SquaredDifference>(p);
}

}  // namespace
}  // namespace dafast::kernels
