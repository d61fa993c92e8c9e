// Inner loops of the Cholesky factorization and the symmetric eigen-solve.
#pragma once

#include "kernels/simd.hpp"

namespace dafast::kernels {
namespace {

// A standard panel is worked on in strips of three vectors, which stay in registers.
constexpr int kStrip = 3;
constexpr Index kStripLanes = kStrip * kWidth<double>;

void substitute(const double* triangle, Index row, Index col, const Panel<double>& b) {
  const Index stride = b.stride, rows = b.rows;
  for (Index lane = 0; lane < b.lanes; lane += kStripLanes) {
    double* strip = b.data + lane;
    with_constant<kStrip>((b.lanes - lane + kWidth<double> - 1) / kWidth<double>, [&](auto count) {
      constexpr int kVectors = decltype(count)::value;
      for (Index i = 0; i < rows; ++i) {
        Vec<double> x[kVectors];
        DAFAST_UNROLL
        for (int j = 0; j < kVectors; ++j) x[j] = load(strip + i * stride + j * kWidth<double>);
        for (Index k = 0; k < i; ++k) {
          DAFAST_UNROLL
          for (int j = 0; j < kVectors; ++j) {
            x[j] -= triangle[i * row + k * col] * load(strip + k * stride + j * kWidth<double>);
          }
        }
        const double inverse = 1 / triangle[i * (row + col)];
        DAFAST_UNROLL
        for (int j = 0; j < kVectors; ++j)
          store(strip + i * stride + j * kWidth<double>, x[j] * inverse);
      }
    });
  }
}

void reduce_symmetric(const SymmetricStep& step) {
  constexpr int kRows = kRegisters / 8;  // Each row keeps three scalars and a sum in registers.
  const SymmetricStep s = step;
  for (Index i = s.first; i < s.last; i += kRows) {
    const Index diagonal = i / kSymmetricBlock * kSymmetricBlock;
    Vec<double> dots[kRows], v[kRows], w[kRows], next[kRows];
    DAFAST_UNROLL
    for (int r = 0; r < kRows; ++r) {
      dots[r] = Vec<double>{};
      v[r] = splat(s.v[i + r]), w[r] = splat(s.w[i + r]), next[r] = splat(s.next[i + r]);
    }
    for (Index j = 0; j < diagonal + kSymmetricBlock; j += kWidth<double>) {
      const Vec<double> v_j = load(s.v + j), w_j = load(s.w + j), next_j = load(s.next + j);
      Vec<double> mirrored = load(s.product + j);
      DAFAST_UNROLL
      for (int r = 0; r < kRows; ++r) {
        double* at = s.a + (i + r) * s.stride + j;
        const Vec<double> a = load(at) - v[r] * w_j - w[r] * v_j;
        store(at, a);
        dots[r] += a * next_j;
        mirrored += a * next[r];
      }
      if (j < diagonal) store(s.product + j, mirrored);
    }
    DAFAST_UNROLL
    for (int r = 0; r < kRows; ++r) s.product[i + r] += sum(dots[r]);
  }
}

void rotate(const Rotation* rotations, Index count, double* panel) {
  for (double* strip = panel; strip < panel + kPanel<double>; strip += kStripLanes) {
    const auto at = [strip](Index i, int j) {
      return strip + i * kPanel<double> + j * kWidth<double>;
    };
    Vec<double> lower[kStrip];
    DAFAST_UNROLL
    for (int j = 0; j < kStrip; ++j) lower[j] = load(at(count, j));
    for (Index i = count - 1; i >= 0; --i) {
      const auto [cosine, sine] = rotations[i];
      DAFAST_UNROLL
      for (int j = 0; j < kStrip; ++j) {
        const Vec<double> upper = load(at(i, j));
        store(at(i + 1, j), cosine * lower[j] + sine * upper);
        lower[j] = -sine * lower[j] + cosine * upper;
      }
    }
    DAFAST_UNROLL
    for (int j = 0; j < kStrip; ++j) store(at(0, j), lower[j]);
  }
}

}  // namespace
}  // namespace dafast::kernels
