// The core's matrix types. Samples, class means and directions are all stored one a row.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "linalg/views.hpp"
#include "runtime/memory.hpp"
#include "runtime/message.hpp"
#include "runtime/parallel.hpp"

namespace dafast::detail {

template <class T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using VectorOf = Eigen::Array<T, 1, Eigen::Dynamic>;

using Matrix = MatrixOf<double>;
using Vector = VectorOf<double>;  ///< A row, with elementwise arithmetic.
using Mask = VectorOf<bool>;
using Indices = std::vector<Index>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kSingleEpsilon = std::numeric_limits<float>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

/// An uninitialized matrix that may be large.
template <class T = double>
MatrixOf<T> allocate(Index rows, Index cols) {
  MatrixOf<T> matrix(rows, cols);
  advise_huge_pages(matrix.data(), matrix.size() * sizeof(T));
  return matrix;
}

inline Matrix zeros(Index rows, Index cols) {
  Matrix matrix = allocate(rows, cols);
  parallel_ranges(rows, 1, kElementWork * matrix.size(), [&](Index first, Index last) {
    matrix.middleRows(first, last - first).setZero();
  });
  return matrix;
}

/// A matrix with the values of a view.
inline Matrix to_matrix(const View<const double>& values) {
  Matrix matrix = allocate(values.rows, values.cols);
  const auto copy = [&](Index first, Index last) {
    copy_rows(row_range(values, first, last - first), matrix.data() + first * values.cols,
              values.cols);
  };
  parallel_ranges(values.rows, kPanel<double>, kElementWork * matrix.size(), copy);
  return matrix;
}

/// The threads that can share out the tiles of a sum of this many bytes.
inline double tile_sharers(double bytes, double work) {
  constexpr double kBytesEach = 128 << 10;  // Over ten tiles of the triangle.
  return std::min<double>(threads_for(work), std::floor(bytes / kBytesEach));
}

/// The threads that may each keep sums of their own: `tiled` bytes whose tiles they could divide
/// among them instead, and `other` bytes. Memory then does not grow with the machine. It is 1
/// where dividing the tiles keeps more threads busy, or as many without leaving the cache.
inline Index private_copies(double tiled, double other, double work) {
  constexpr double kCached = 16 << 20, kMostInAll = 256 << 20;
  const double bytes = tiled + other + 1;
  // Clearing and adding up a copy must be a small part of a thread's work.
  const double affordable = std::floor(std::min(work / 16, kMostInAll) / bytes);
  const double copies = std::clamp<double>(affordable, 1, threads_for(work));
  const double sharers = tile_sharers(tiled, work);
  if (sharers > copies || (sharers == copies && tiled * copies > kCached)) return 1;
  return static_cast<Index>(copies);
}

/// A rows x cols sum, to which add(first, last, sum) adds the terms [first, last) of `size`. The
/// order of additions depends only on the thread count.
template <class Add>
Matrix parallel_sum(Index size, Index rows, Index cols, double work, const Add& add) {
  const Index parts = std::clamp<Index>(size, 1, private_copies(8.0 * rows * cols, 0, work));
  std::vector<Matrix> sums(parts);
  parallel_for(parts, work, [&](Index part) {
    sums[part] = zeros(rows, cols);
    add(size * part / parts, size * (part + 1) / parts, sums[part]);
  });
  parallel_ranges(rows, 1, kElementWork * (parts - 1) * rows * cols, [&](Index first, Index last) {
    for (Index part = 1; part < parts; ++part)
      sums[0].middleRows(first, last - first) += sums[part].middleRows(first, last - first);
  });
  return std::move(sums[0]);
}

/// Calls body(i) for each row of a matrix, in parallel if it is large.
template <class Body>
void for_rows(const Matrix& matrix, const Body& body) {
  parallel_ranges(matrix.rows(), 1, kElementWork * matrix.size(), [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) body(i);
  });
}

/// Multiplies column j by factors[j].
inline Matrix scale_columns(Matrix matrix, const Vector& factors) {
  if ((factors != 1).any()) for_rows(matrix, [&](Index i) { matrix.row(i).array() *= factors; });
  return matrix;
}

/// Multiplies row i by factors[i].
inline Matrix scale_rows(Matrix matrix, const Vector& factors) {
  for_rows(matrix, [&](Index i) { matrix.row(i) *= factors[i]; });
  return matrix;
}

inline Matrix side_by_side(const Matrix& left, const Matrix& right) {
  Matrix both = allocate(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

/// The sum of the rows, each times its weight.
inline Vector weighted_sum(const Matrix& rows, const Vector& weights) {
  Vector sum = Vector::Zero(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) sum += weights[i] * rows.row(i).array();
  return sum;
}

inline Vector squared_row_norms(const Matrix& rows) {
  Vector norms(rows.rows());
  for (Index i = 0; i < rows.rows(); ++i) norms[i] = rows.row(i).squaredNorm();
  return norms;
}

/// The positions at which `mask` holds.
template <class Booleans>
Indices where(const Booleans& mask) {
  // Writing every position spares a branch that may be unpredictable.
  Indices positions(mask.count() + 1);
  for (Index j = 0, found = 0; j < mask.size(); ++j) {
    positions[found] = j;
    found += mask(j);
  }
  positions.pop_back();
  return positions;
}

/// 0, 1, ..., count - 1
inline Indices all_rows(Index count) {
  Indices rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// 1 / x, and 0 where x is 0.
inline Vector inverse_or_zero(const Vector& x) { return (x > 0).select(x.inverse(), 0.0); }

inline Vector to_vector(Span<const double> values) {
  return Eigen::Map<const Vector>(values.data, values.size);
}

inline std::vector<double> to_std(const Vector& values) {
  return {values.data(), values.data() + values.size()};
}

inline Array to_array(const Matrix& matrix) {
  return {matrix.rows(), matrix.cols(), {matrix.data(), matrix.data() + matrix.size()}};
}

inline Eigen::Map<const Matrix> as_matrix(const Array& array) {
  return {array.values.data(), array.rows, array.cols};
}

}  // namespace dafast::detail
