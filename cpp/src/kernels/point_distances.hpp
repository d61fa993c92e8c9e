// Squared distances from some points, with the points along the vector. So each row's distances
// are written once, and to where the caller wants them.
#pragma once

#include "kernels/multiply.hpp"

namespace dafast::kernels {
namespace {

/// The rows from `row` up to `last`, in tiles of `kRows`, for the strip of points from `point` on.
template <int kRows, int kVectors, class T>
__attribute__((noinline)) void write_distance_tiles(const PointDistances<T>& p, Index row,
                                                    Index last, Index point) {
  constexpr int N = kWidth<T>;
  Product<T> product{};
  product.a = p.rows.data;
  product.a_row = 1;
  product.a_depth = p.rows.stride;
  product.b = p.strips + point * p.rows.rows;
  product.b_row = kVectors * N;
  const T *const row_squares = p.row_squares, *const point_squares = p.point_squares + point;
  const Index depth = p.rows.rows, stride = p.out.stride, points = p.out.lanes - point;

  for (T* out = p.out.data + row * stride + point; row < last; row += kRows) {
    Vec<T> sums[kRows][kVectors] = {};
    add_steps<Multiply>(Strided<T>(product, row, 0), sums, depth, nullptr);
    DAFAST_UNROLL
    for (int i = 0; i < kRows; ++i, out += stride) {
      DAFAST_UNROLL
      for (int j = 0; j < kVectors; ++j) {
        const Vec<T> distance = sums[i][j] + row_squares[row + i] + load(point_squares + j * N);
        const Index count = j + 1 < kVectors ? N : points - j * N;
        write(out + j * N, distance > 0 ? distance : Vec<T>{}, count, Update::assign);
      }
    }
  }
}

template <class T>
void write_distances(const PointDistances<T>& p) {
  const Index rows = p.out.rows, whole = rows / kTileRows * kTileRows;
  for (Index point = 0, count; point < p.out.lanes; point += count) {
    count = strip_lanes<T>(p.out.lanes - point);
    with_constant<kTileVectors>(in_whole_vectors<T>(count) / kWidth<T>, [&](auto width) {
      constexpr int kVectors = decltype(width)::value;
      write_distance_tiles<kTileRows, kVectors>(p, 0, whole, point);
      write_distance_tiles<1, kVectors>(p, whole, rows, point);
    });
  }
}

}  // namespace
}  // namespace dafast::kernels
