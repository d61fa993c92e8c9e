#include "linalg/cholesky.hpp"

#include <cmath>

#include "linalg/random_start.hpp"
#include "linalg/small_orders.hpp"
#include "linalg/strips.hpp"

namespace dafast::detail {
namespace {

/// Panels in a block of columns, and the tiles of each that are taken at once: together they stay
/// in a 512 kB cache while the panels below stream by.
template <class T>
constexpr Index kBlock = 192 / kPanel<T>;
constexpr Index kTilesAtOnce = 8;
/// A task takes enough panels to reuse the block that it has in cache, but no more than this,
constexpr Index kMostPanelsPerTask = 16;
/// and leaves each thread about this many tasks, so that they finish together.
constexpr Index kTasksPerThread = 6;

}  // namespace

template <class T>
CholeskyOf<T> CholeskyOf<T>::copy() const {
  CholeskyOf other(order());
  const auto copy_range = [&](Index first, Index last) {
    std::copy(panel(0) + first, panel(0) + last, other.panel(0) + first);
  };
  parallel_ranges(size(), kTile, kElementWork * size(), copy_range);
  return other;
}

/// Subtracts from the tiles of the given columns and panels what the finished `source` columns
/// contribute to them. All bounds count tiles.
template <class T>
void CholeskyOf<T>::eliminate(Index first_source, Index last_source, Index first_column,
                              Index last_column, Index first_panel, Index last_panel) {
  for (Index source = first_source; source < last_source; source += kTilesAtOnce) {
    const Index depth = std::min(kTilesAtOnce, last_source - source) * kLanes;
    const auto sources = [&](Index p) {
      return standard_panel(panel(p) + source * kTile, depth, lanes(p));
    };
    for (Index p = first_panel; p < last_panel; ++p) {
      for (Index q = first_column; q < std::min(last_column, p + 1); ++q)
        subtract_inner(sources(q), sources(p), tile(p, q));
    }
  }
}

/// Completes panel p in a block of columns, from which the earlier blocks are eliminated.
template <class T>
bool CholeskyOf<T>::finish(Index p, Index first_column, Index last_column) {
  for (Index q = first_column; q < std::min(last_column, p + 1); ++q) {
    eliminate(first_column, q, q, q + 1, p, p + 1);
    if (q == p) return factor_tile_with_eigen(tile(p, p));
    loops_for<T>().substitute(tile(q, q).data, 1, kLanes,
                              {tile(p, q).data, kLanes, kLanes, lanes(p)});
  }
  return true;
}

template <class T>
bool CholeskyOf<T>::factor() {
  // Left-looking: each block of columns is written once, so the matrix is only read from memory.
  for (Index left = 0; left < panels(); left += kBlock<T>) {
    const Index right = std::min(panels(), left + kBlock<T>);
    const Index below = panels() - left;
    const double tile_work = 2.0 * kTile * kLanes * (right - left);
    const double work = tile_work * left * below;
    const Index step =
        std::clamp<Index>(below / (threads_for(work) * kTasksPerThread), 1, kMostPanelsPerTask);
    // The first task is the block on the diagonal, which the others do not wait for.
    bool definite = true;
    parallel_for(1 + ceil_div(panels() - right, step), work, [&](Index task) {
      if (task > 0) {
        const Index first = right + (task - 1) * step;
        eliminate(0, left, left, right, first, std::min(panels(), first + step));
        return;
      }
      eliminate(0, left, left, right, left, right);
      for (Index p = left; p < right && definite; ++p) definite = finish(p, left, right);
    });
    if (!definite) return false;
    parallel_for(panels() - right, tile_work * kBlock<T> * below,
                 [&](Index p) { finish(right + p, left, right); });
    checkpoint(work);
  }
  return true;
}

template <class T>
void CholeskyOf<T>::forward(T* strip, Index count, Index first_panel, Index last_panel) const {
  for (Index p = first_panel; p < last_panel; ++p) {
    const View<T> solved = standard_panel(strip, (p - first_panel) * kLanes, count);
    const View<T> next = standard_panel(strip + solved.rows * kLanes, lanes(p), count);
    subtract_inner(row_range(panel_view(p), first_panel * kLanes, solved.rows), solved, next);
    loops_for<T>().substitute(tile(p, p).data, 1, kLanes, {next.data, kLanes, next.rows, count});
    if ((p + 1) % kPanelsPerCheckpoint == 0) checkpoint();
  }
}

template <class T>
void CholeskyOf<T>::backward(T* strip, Index count) const {
  for (Index p = panels() - 1; p >= 0; --p) {
    const View<T> unsolved = standard_panel(strip, p * kLanes, count);
    const View<T> next = standard_panel(strip + p * kTile, lanes(p), count);
    const Index last = lanes(p) - 1;
    loops_for<T>().substitute(&tile(p, p)(last, last), -kLanes, -1,
                              {&next(last, 0), -kLanes, next.rows, count});
    subtract_outer(row_range(panel_view(p), 0, unsolved.rows), next, unsolved);
    if ((p + 1) % kPanelsPerCheckpoint == 0) checkpoint();
  }
}

template <class T>
Matrix CholeskyOf<T>::substitute(Matrix rows, bool lower, bool upper) const {
  const double work = double(rows.size()) * (order() + kElementWork);
  transform_in_strips<T>(rows, work, [&](T* strip, Index count) {
    if (lower) forward(strip, count, 0, panels());
    if (upper) backward(strip, count);
  });
  return rows;
}

template <class T>
Matrix CholeskyOf<T>::solve_lower(Matrix rows) const {
  return substitute(std::move(rows), true, false);
}
template <class T>
Matrix CholeskyOf<T>::solve_upper(Matrix rows) const {
  return substitute(std::move(rows), false, true);
}
template <class T>
Matrix CholeskyOf<T>::solve(Matrix rows) const {
  return substitute(std::move(rows), true, true);
}

/// Calls use(column, values) with each strip of columns of L^-1, from its diagonal down.
template <class T>
template <class Use>
void CholeskyOf<T>::for_inverse_columns(Index first_panel, const Use& use) const {
  parallel_for(panels() - first_panel, factoring_work(order() - first_panel * kLanes),
               [&](Index task) {
                 const Index p = first_panel + task;
                 const Index rows = order() - p * kLanes;
                 const auto strip = Buffer<T>::zeros(rows * kLanes);
                 for (Index i = 0; i < lanes(p); ++i) strip.data()[i * (kLanes + 1)] = 1;
                 forward(strip.data(), lanes(p), p, panels());
                 use(p * kLanes, kernels::Panel<T>{strip.data(), kLanes, rows, lanes(p)});
               });
}

template <class T>
Matrix CholeskyOf<T>::inverse_factor() const {
  Matrix inverse = zeros(order(), order());
  for_inverse_columns(0, [&](Index column, const kernels::Panel<T>& strip) {
    copy_rows(View<T>{strip.data, strip.rows, strip.lanes, kLanes, 1}, &inverse(column, column),
              order());
  });
  return inverse;
}

template <class T>
Vector CholeskyOf<T>::inverse_diagonal(Index count) const {
  VectorOf<T> squares = VectorOf<T>::Zero(panels() * kLanes);
  for_inverse_columns((order() - count) / kLanes,
                      [&](Index column, const kernels::Panel<T>& strip) {
                        loops_for<T>().add_squares(strip, 1, &squares[column]);
                      });
  return squares.segment(order() - count, count).template cast<double>();
}

template <class T>
double CholeskyOf<T>::smallest_eigenvalue() const {
  // Inverse iteration from several random starts, so that no direction hides from all of them.
  constexpr Index kStarts = 8;
  const auto strip = Buffer<T>::zeros(order() * kLanes);
  Eigen::Map<MatrixOf<T>, 0, Eigen::OuterStride<kLanes>> starts(strip.data(), order(), kStarts);
  RandomStart random;
  for (Index i = 0; i < order(); ++i) {
    for (Index j = 0; j < kStarts; ++j) starts(i, j) = random.next();
  }
  forward(strip.data(), kStarts, 0, panels());
  backward(strip.data(), kStarts);
  const double before = starts.squaredNorm();
  forward(strip.data(), kStarts, 0, panels());
  const double estimate = order() == 0 ? kInfinity : before / starts.squaredNorm();
  return std::isnan(estimate) ? 0 : estimate;
}

template class CholeskyOf<double>;
template class CholeskyOf<float>;

}  // namespace dafast::detail
