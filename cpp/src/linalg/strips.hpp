// A strip is a standard panel with a lane for each of some long vectors. Triangular solves and
// reflections work on one strip at a time, which stays in cache while the matrix streams by.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// A strip passes this many panels in a fraction of a second, even at the largest orders.
constexpr Index kPanelsPerCheckpoint = 64;

/// Whether a standard panel is made of whole square tiles, as all but the last of a triangle are.
template <class T>
bool has_whole_tiles(const View<T>& panel) {
  return panel.cols == kPanel<T> && panel.rows % kPanel<T> == 0;
}

/// Subtracts A'B from a tile, for long standard panels A and B. It sums a tile at a time, which
/// keeps the operands in the first cache, and rounds less than one long sum.
template <class A, class B, class T>
void subtract_inner(const View<A>& a, const View<B>& b, const View<T>& from) {
  if (has_whole_tiles(a)) {
    loops_for<T>().subtract_inner(a.data, b.data, from.data, a.rows / a.cols, b.cols);
    return;
  }
  for (Index first = 0; first < a.rows; first += kPanel<T>) {
    const Index count = std::min(kPanel<T>, a.rows - first);
    multiply(transposed(row_range(a, first, count)), row_range(b, first, count), from,
             {Update::subtract});
  }
}

/// Subtracts A B from a long standard panel, for a long standard panel A and a tile B.
template <class A, class B, class T>
void subtract_outer(const View<A>& a, const View<B>& b, const View<T>& from) {
  if (has_whole_tiles(a)) {
    loops_for<T>().subtract_outer(a.data, b.data, from.data, a.rows / a.cols, b.cols);
  } else {
    multiply(a, b, from, {Update::subtract});
  }
}

/// Turns the rows into strips of T, calls transform(strip, lanes) on each, and turns them back.
template <class T = double, class Transform>
void transform_in_strips(Matrix& rows, double work, const Transform& transform) {
  constexpr Index kLanes = kPanel<T>;
  if (rows.size() == 0) return;
  const Index length = rows.cols();
  // Few rows are shared out in narrower strips.
  const Index share = ceil_div(rows.rows(), threads_for(work));
  const Index width = std::min(kLanes, Buffer<T>::padded(share));
  parallel_ranges(rows.rows(), width, work, [&](Index begin, Index end) {
    const auto strip = Buffer<T>::zeros(length * kLanes);
    for (Index first = begin; first < end; first += width) {
      const Index count = std::min(width, end - first);
      copy_rows(transposed(view(rows.middleRows(first, count))), strip.data(), kLanes);
      transform(strip.data(), count);
      copy_rows(transposed(standard_panel(strip.data(), length, count)), &rows(first, 0), length);
    }
  });
}

}  // namespace dafast::detail
