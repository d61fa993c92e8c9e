// Triangular solves and products of square tiles, for factorizations.
#pragma once

#include "kernels/simd.hpp"

namespace dafast::kernels {
namespace {

template <class T>
void substitute(const T* triangle, Index row, Index col, const Panel<T>& b) {
  // Each term of a row waits for the last, so the more of its vectors are in flight the better.
  constexpr int kMostVectors = 6;
  const Index stride = b.stride;
  const Index rows = b.rows;
  for (Index lane = 0; lane < b.lanes; lane += kMostVectors * kWidth<T>) {
    T* strip = b.data + lane;
    with_constant<kMostVectors>((b.lanes - lane + kWidth<T> - 1) / kWidth<T>, [&](auto count) {
      constexpr int kVectors = decltype(count)::value;
      for (Index i = 0; i < rows; ++i) {
        Vec<T> x[kVectors];
        DAFAST_UNROLL
        for (int j = 0; j < kVectors; ++j) x[j] = load(strip + i * stride + j * kWidth<T>);
        for (Index k = 0; k < i; ++k) {
          DAFAST_UNROLL
          for (int j = 0; j < kVectors; ++j) {
            x[j] -= triangle[i * row + k * col] * load(strip + k * stride + j * kWidth<T>);
          }
        }
        const T inverse = 1 / triangle[i * (row + col)];
        DAFAST_UNROLL
        for (int j = 0; j < kVectors; ++j)
          store(strip + i * stride + j * kWidth<T>, x[j] * inverse);
      }
    });
  }
}

// Factorizations multiply square tiles of standard panels. The general product in multiply.hpp can
// do that too, but with every size and stride known, and the next tiles fetched meanwhile, these
// are a tenth faster from the cache and a third faster from beyond it.

// A standard panel is worked on in strips of three vectors, which stay in registers.
constexpr int kStrip = 3;
template <class T>
constexpr Index kStripLanes = kStrip * kWidth<T>;

template <class T>
constexpr Index kSquare = kPanel<T> * kPanel<T>;

/// C -= A B for three square tiles, where A(i, k) = a[i * kRowStep + k * kDepthStep]. Fetches the
/// tiles that follow A and `streamed`.
template <Index kRowStep, Index kDepthStep, class T>
void subtract_square(const T* a, const T* b, T* c, Index lanes, const T* streamed) {
  constexpr int N = kWidth<T>;
  constexpr Index kSide = kPanel<T>, kLine = 64 / sizeof(T);
  constexpr int kRows = kRegisters / 4;  // Three quarters of the registers hold sums.
  // One line of each tile every so many steps fetches the whole of it by the last step.
  constexpr int kSteps = kSide / kStripLanes<T> * (kSide / kRows) * kSide;
  constexpr int kStepsPerLine = kSteps / (kSquare<T> / kLine);
  Index ahead = kSquare<T>;
  for (Index lane = 0; lane < lanes; lane += kStripLanes<T>) {
    with_constant<kStrip>((lanes - lane + N - 1) / N, [&](auto count) {
      constexpr int kVectors = decltype(count)::value;
      for (Index row = 0; row < kSide; row += kRows) {
        Vec<T> sums[kRows][kVectors];
        DAFAST_UNROLL
        for (int i = 0; i < kRows; ++i) {
          DAFAST_UNROLL
          for (int j = 0; j < kVectors; ++j) sums[i][j] = Vec<T>{};
        }
        for (Index first = 0; first < kSide; first += kStepsPerLine) {
          __builtin_prefetch(a + ahead);
          __builtin_prefetch(streamed + ahead);
          ahead += kLine;
          DAFAST_UNROLL
          for (int step = 0; step < kStepsPerLine; ++step) {
            const Index k = first + step;
            Vec<T> right[kVectors];
            DAFAST_UNROLL
            for (int j = 0; j < kVectors; ++j) right[j] = load(b + k * kSide + lane + j * N);
            DAFAST_UNROLL
            for (int i = 0; i < kRows; ++i) {
              const T left = a[(row + i) * kRowStep + k * kDepthStep];
              DAFAST_UNROLL
              for (int j = 0; j < kVectors; ++j) sums[i][j] += left * right[j];
            }
          }
        }
        DAFAST_UNROLL
        for (int i = 0; i < kRows; ++i) {
          DAFAST_UNROLL
          for (int j = 0; j < kVectors; ++j) {
            T* at = c + (row + i) * kSide + lane + j * N;
            store(at, load(at) - sums[i][j]);
          }
        }
      }
    });
  }
}

template <class T>
void subtract_inner(const T* a, const T* b, T* c, Index tiles, Index lanes) {
  for (Index at = 0; at < tiles * kSquare<T>; at += kSquare<T>)
    subtract_square<1, kPanel<T>>(a + at, b + at, c, lanes, b + at);
}

template <class T>
void subtract_outer(const T* a, const T* b, T* c, Index tiles, Index lanes) {
  for (Index at = 0; at < tiles * kSquare<T>; at += kSquare<T>)
    subtract_square<kPanel<T>, 1>(a + at, b, c + at, lanes, c + at);
}

}  // namespace
}  // namespace dafast::kernels
