// Reading the caller's samples, of any element type and layout, and writing results back.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

inline Index element_size(Scalar scalar) {
  return scalar == Scalar::uint8 ? 1 : scalar == Scalar::float32 ? 4 : 8;
}

/// The relative rounding of the input's values.
inline double precision_of(const Input& X) {
  return X.scalar == Scalar::float32 ? kSingleEpsilon : kEpsilon;
}

inline Input row_range(Input X, Index first, Index count) {
  if (X.is_sparse()) {
    X.offsets += first;
  } else {
    X.data = static_cast<const char*>(X.data) + first * X.row_stride * element_size(X.scalar);
  }
  X.rows = count;
  return X;
}

/// Dense input only.
inline kernels::Source source_of(const Input& X) {
  return {X.data,      static_cast<kernels::Element>(X.scalar), X.rows, X.cols, X.row_stride,
          X.col_stride};
}

/// Dense input only.
inline Input transposed(Input X) {
  std::swap(X.rows, X.cols);
  std::swap(X.row_stride, X.col_stride);
  return X;
}

/// Dense input only.
inline Input column_range(const Input& X, Index first, Index count) {
  return transposed(row_range(transposed(X), first, count));
}

/// Calls `body` with the input's data as a pointer to its own element type.
template <class Body>
void with_elements(const Input& X, const Body& body) {
  switch (X.scalar) {
    case Scalar::float64: return body(static_cast<const double*>(X.data));
    case Scalar::float32: return body(static_cast<const float*>(X.data));
    case Scalar::uint8: return body(static_cast<const std::uint8_t*>(X.data));
    case Scalar::int64: return body(static_cast<const std::int64_t*>(X.data));
  }
}

/// Calls visit(column, value) for each stored entry of a row.
template <class Visit>
void for_each_entry(const Input& X, Index row, const Visit& visit) {
  with_elements(X, [&](const auto* data) {
    if (X.is_sparse()) {
      for (Index at = X.offsets[row]; at < X.offsets[row + 1]; ++at)
        visit(Index{X.indices[at]}, double(data[at]));
    } else {
      for (Index j = 0; j < X.cols; ++j)
        visit(j, double(data[row * X.row_stride + j * X.col_stride]));
    }
  });
}

inline Index stored_entries(const Input& X) {
  return X.is_sparse() ? X.offsets[X.rows] - X.offsets[0] : X.rows * X.cols;
}

/// out(i, j) = X(i, j). Returns whether all were finite.
template <class T>
bool read_rows(const Input& X, T* out, Index stride);

/// out(j, i) = X(i, j) - origin[j], which gives each sample a lane. `origin` may be null.
template <class T>
bool read_lanes(const Input& X, const T* origin, T* out, Index stride);

/// Copies `values`, of the same shape as the part of `out` from (row, col) on, into it.
bool write(const Input& values, const Output& out, Index row, Index col);

Matrix read_matrix(const Input& X);
Matrix gather_rows(const Input& X, Span<const Index> rows);

/// Refuses negative sizes, null data and malformed sparse structure.
void check_structure(const Input& X, const char* name = "X");
/// Refuses NaN and infinity, naming the first one's row and column.
void check_finite(const Input& X, const char* name = "X");
void check_shape(const Output& out, Index rows, Index cols);

/// The memory of these rows, if it is one dense stretch worth fetching ahead.
kernels::Prefetch memory_of(const Input& X);

}  // namespace dafast::detail
