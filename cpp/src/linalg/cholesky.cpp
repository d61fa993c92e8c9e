#include "linalg/cholesky.hpp"

#include <cmath>
#include <random>

#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

constexpr Index kLanes = Cholesky::kLanes;
constexpr Index kTile = kLanes * kLanes;

/// C -= A'B for standard panels: C has `rows` rows, A and B have `depth`.
void subtract_product(const double* a, const double* b, double* c, Index rows, Index lanes,
                      Index depth, kernels::Prefetch* prefetch = nullptr) {
  if (depth == 0) return;
  multiply(transposed(standard_panel(a, depth, rows)), standard_panel(b, depth, lanes),
           standard_panel(c, rows, lanes), {Update::subtract, Shape::full, prefetch});
}

/// Factors a tile on the diagonal, whose row k holds column k of the triangle.
bool factor_tile(double* values, Index order) {
  Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, kLanes, Eigen::RowMajor>> tile(values, order,
                                                                                  kLanes);
  for (Index k = 0; k < order; ++k) {
    auto column = tile.row(k).segment(k, order - k);
    for (Index j = 0; j < k; ++j) column -= tile(j, k) * tile.row(j).segment(k, order - k);
    if (!(column[0] > 0) || std::isinf(column[0])) return false;
    column *= 1 / std::sqrt(column[0]);
  }
  return true;
}

}  // namespace

Cholesky::Cholesky(Index order) : order_(order) {
  if (order == 0) return;
  const Index last = panels() - 1;
  values_ = Buffer<double>(last * (last + 1) / 2 * kTile + order * kLanes);
  std::fill_n(panel(last), order * kLanes, 0.0);
}

Cholesky::Cholesky(const Matrix& lower, const Vector& scale, const Vector& diagonal)
    : Cholesky(lower.rows()) {
  parallel_for(panels(), kElementWork * lower.size() / 2, [&](Index p) {
    const Index first = p * kLanes, count = lanes(p);
    copy_rows(transposed(view(lower.block(first, 0, count, first + count))), panel(p), kLanes);
    for (Index j = 0; j < first + count; ++j) {
      Eigen::Map<Vector> column(panel(p) + j * kLanes, count);
      column = column * scale[j] * scale.segment(first, count);
      if (j < first) continue;
      column.head(j - first) = 0;
      column[j - first] += diagonal[j];
    }
  });
}

Cholesky::Cholesky(const Matrix& lower)
    : Cholesky(lower, Vector::Ones(lower.rows()), Vector::Zero(lower.rows())) {}

Cholesky Cholesky::copy() const {
  Cholesky other(order_);
  parallel_ranges(
      values_.size(), kTile, kElementWork * values_.size(), [&](Index first, Index last) {
        std::copy(values_.data() + first, values_.data() + last, other.values_.data() + first);
      });
  return other;
}

Vector Cholesky::diagonal() const {
  Vector values(order_);
  for (Index i = 0; i < order_; ++i) values[i] = (*this)(i, i);
  return values;
}

void Cholesky::add_to_diagonal(double value) {
  for (Index i = 0; i < order_; ++i) (*this)(i, i) += value;
}

Matrix Cholesky::symmetric() const {
  Matrix matrix = allocate(order_, order_);
  parallel_for(panels(), kElementWork * matrix.size() / 2, [&](Index p) {
    const View<const double> rows{panel(p), lanes(p), p * kLanes + lanes(p), 1, kLanes};
    copy_rows(rows, &matrix(p * kLanes, 0), order_);
  });
  symmetrize(matrix);
  return matrix;
}

/// Subtracts from the tiles of the given columns and panels what the finished `source` columns
/// contribute to them. All bounds count tiles.
void Cholesky::eliminate(Index first_source, Index last_source, Index first_column,
                         Index last_column, Index first_panel, Index last_panel) {
  for (Index k = first_source * kLanes; k < last_source * kLanes; k += kDepth) {
    const Index depth = std::min(kDepth, last_source * kLanes - k);
    for (Index p = first_panel; p < last_panel; ++p) {
      const double* next = p + 1 < last_panel ? panel(p + 1) + k * kLanes : panel(p) + k * kLanes;
      kernels::Prefetch ahead = memory_of(view(next, depth, kLanes));
      for (Index q = first_column; q < std::min(last_column, p + 1); ++q) {
        subtract_product(panel(q) + k * kLanes, panel(p) + k * kLanes, panel(p) + q * kTile,
                         lanes(q), lanes(p), depth, &ahead);
      }
    }
  }
}

/// Completes panel p in a block of columns, from which the earlier blocks are eliminated.
bool Cholesky::finish(Index p, Index first_column, Index last_column) {
  for (Index q = first_column; q < std::min(last_column, p + 1); ++q) {
    eliminate(first_column, q, q, q + 1, p, p + 1);
    double* tile = panel(p) + q * kTile;
    if (q == p) return factor_tile(tile, lanes(p));
    kernels::active().substitute(panel(q) + q * kTile, 1, kLanes, {tile, kLanes, kLanes, lanes(p)});
  }
  return true;
}

bool Cholesky::factor() {
  // Left-looking: each block of columns is written once, so the matrix is only read from memory.
  constexpr Index kBlock = 8, kMostPanelsPerTask = 16, kTasksPerThread = 6;
  for (Index left = 0; left < panels(); left += kBlock) {
    const Index right = std::min(panels(), left + kBlock), below = panels() - left;
    const double tile_work = 2.0 * kTile * kLanes * (right - left);
    const double work = tile_work * left * below;
    const Index step =
        std::clamp<Index>(below / (threads_for(work) * kTasksPerThread), 1, kMostPanelsPerTask);
    // The first task is the block on the diagonal, which the others do not wait for.
    bool definite = true;
    parallel_for(1 + ceil_div(panels() - right, step), work, [&](Index task) {
      if (task > 0) {
        const Index first = right + (task - 1) * step;
        return eliminate(0, left, left, right, first, std::min(panels(), first + step));
      }
      eliminate(0, left, left, right, left, right);
      for (Index p = left; p < right && definite; ++p) definite = finish(p, left, right);
    });
    if (!definite) return false;
    parallel_for(panels() - right, tile_work * kBlock * below,
                 [&](Index p) { finish(right + p, left, right); });
    checkpoint(work);
  }
  return true;
}

/// `strip` holds the rows from `first_panel` on, and the earlier ones are taken to be zero.
void Cholesky::forward(double* strip, Index count, Index first_panel) const {
  for (Index p = first_panel; p < panels(); ++p) {
    double* tile = strip + (p - first_panel) * kTile;
    subtract_product(panel(p) + first_panel * kTile, strip, tile, lanes(p), count,
                     (p - first_panel) * kLanes);
    kernels::active().substitute(panel(p) + p * kTile, 1, kLanes, {tile, kLanes, lanes(p), count});
    if (p % 64 == 63) checkpoint();
  }
}

void Cholesky::backward(double* strip, Index count) const {
  for (Index p = panels() - 1; p >= 0; --p) {
    double* tile = strip + p * kTile;
    const Index last = lanes(p) - 1;
    kernels::active().substitute(panel(p) + p * kTile + last * (kLanes + 1), -kLanes, -1,
                                 {tile + last * kLanes, -kLanes, lanes(p), count});
    multiply(standard_panel(panel(p), p * kLanes, lanes(p)), standard_panel(tile, lanes(p), count),
             standard_panel(strip, p * kLanes, count), {Update::subtract});
    if (p % 64 == 63) checkpoint();
  }
}

Matrix Cholesky::substitute(Matrix rows, bool lower, bool upper) const {
  if (order_ == 0) return rows;
  const double work = double(rows.size()) * (order_ + kElementWork);
  // Few right-hand sides are shared out in narrower strips.
  const Index width =
      std::min(kLanes, Buffer<double>::padded(ceil_div(rows.rows(), threads_for(work))));
  parallel_ranges(rows.rows(), width, work, [&](Index first, Index last) {
    const auto strip = Buffer<double>::zeros(order_ * kLanes);
    for (; first < last; first += width) {
      const Index count = std::min(width, last - first);
      copy_rows(transposed(view(rows.middleRows(first, count))), strip.data(), kLanes);
      if (lower) forward(strip.data(), count, 0);
      if (upper) backward(strip.data(), count);
      copy_rows(View<double>{strip.data(), count, order_, 1, kLanes}, &rows(first, 0), order_);
    }
  });
  return rows;
}

Matrix Cholesky::solve_lower(Matrix rows) const { return substitute(std::move(rows), true, false); }
Matrix Cholesky::solve_upper(Matrix rows) const { return substitute(std::move(rows), false, true); }
Matrix Cholesky::solve(Matrix rows) const { return substitute(std::move(rows), true, true); }

/// Calls use(column, values) with each strip of columns of L^-1, from its diagonal down.
template <class Use>
void Cholesky::for_inverse_columns(Index first_panel, const Use& use) const {
  parallel_for(panels() - first_panel, factoring_work(order_ - first_panel * kLanes),
               [&](Index task) {
                 const Index p = first_panel + task, rows = order_ - p * kLanes;
                 const auto strip = Buffer<double>::zeros(rows * kLanes);
                 for (Index i = 0; i < lanes(p); ++i) strip.data()[i * (kLanes + 1)] = 1;
                 forward(strip.data(), lanes(p), p);
                 use(p * kLanes, kernels::Panel<double>{strip.data(), kLanes, rows, lanes(p)});
               });
}

Matrix Cholesky::inverse_factor() const {
  Matrix inverse = zeros(order_, order_);
  for_inverse_columns(0, [&](Index column, const kernels::Panel<double>& strip) {
    copy_rows(View<double>{strip.data, strip.rows, strip.lanes, kLanes, 1},
              &inverse(column, column), order_);
  });
  return inverse;
}

Vector Cholesky::inverse_diagonal(Index count) const {
  Vector squares = Vector::Zero(panels() * kLanes);
  for_inverse_columns((order_ - count) / kLanes,
                      [&](Index column, const kernels::Panel<double>& strip) {
                        loops_for<double>().add_squares(strip, 1, &squares[column]);
                      });
  return squares.segment(order_ - count, count);
}

double Cholesky::smallest_eigenvalue() const {
  // Inverse iteration from several random starts, so that no direction hides from all of them.
  constexpr Index kStarts = 8;
  const auto strip = Buffer<double>::zeros(order_ * kLanes);
  Eigen::Map<Matrix, 0, Eigen::OuterStride<kLanes>> starts(strip.data(), order_, kStarts);
  std::minstd_rand random;
  for (Index i = 0; i < order_; ++i) {
    for (Index j = 0; j < kStarts; ++j) starts(i, j) = random() * 0x1p-30 - 1;
  }
  forward(strip.data(), kStarts, 0);
  backward(strip.data(), kStarts);
  const double before = starts.squaredNorm();
  forward(strip.data(), kStarts, 0);
  const double estimate = order_ == 0 ? kInfinity : before / starts.squaredNorm();
  return std::isnan(estimate) ? 0 : estimate;
}

}  // namespace dafast::detail
