// The one way to read the caller's rows, whatever their element type, layout, sparsity or
// selection, and to write results back.
#pragma once

#include "kernels/halves.hpp"
#include "linalg/matrix.hpp"

namespace dafast::detail {

/// The relative rounding of the input's type.
inline double precision_of(const Input& X) {
  return X.scalar == Scalar::float32 ? kSingleEpsilon : kEpsilon;
}

/// Whether two strides locate every element, so that the hot loops can read X in place.
inline bool is_strided(const Input& X) {
  return !X.is_sparse() && !X.row_selection.positions && !X.column_selection.positions;
}

inline bool has_contiguous_rows(const Input& X) { return is_strided(X) && X.col_stride == 1; }

inline Input row_range(Input X, Index first, Index count) {
  if (X.row_selection.positions) {
    X.row_selection.positions += first;
  } else if (X.is_sparse()) {
    X.offsets += first;
  } else {
    X.data = static_cast<const char*>(X.data) + first * X.row_stride * element_size(X.scalar);
  }
  X.rows = count;
  return X;
}

/// Strided input only.
inline kernels::Source source_of(const Input& X) {
  const auto element = static_cast<kernels::Element>(X.scalar);
  return {X.data, element, X.rows, X.cols, X.row_stride, X.col_stride};
}

/// Dense input only.
inline Input transposed(Input X) {
  std::swap(X.rows, X.cols);
  std::swap(X.row_stride, X.col_stride);
  std::swap(X.row_selection, X.column_selection);
  return X;
}

/// Dense input only.
inline Input column_range(const Input& X, Index first, Index count) {
  return transposed(row_range(transposed(X), first, count));
}

template <class T, class Visit>
void for_each_entry_of(const T* data, const Input& X, Index row, const Visit& visit) {
  const Index stored = X.row_selection[row];
  const auto value = [data](Index at) { return double(kernels::number_of(data[at])); };
  if (!X.is_sparse()) {
    for (Index j = 0; j < X.cols; ++j)
      visit(j, value(stored * X.row_stride + X.column_selection[j] * X.col_stride));
    return;
  }
  const std::int32_t* first = X.indices + X.offsets[stored];
  const std::int32_t* last = X.indices + X.offsets[stored + 1];
  if (!X.column_selection.positions) {
    for (const std::int32_t* at = first; at < last; ++at) visit(Index{*at}, value(at - X.indices));
    return;
  }
  for (Index j = 0; j < X.cols; ++j) {
    const std::int32_t* at = std::lower_bound(first, last, X.column_selection[j]);
    if (at < last && *at == X.column_selection[j]) visit(j, value(at - X.indices));
  }
}

/// Calls visit(column, value) for each stored entry of a row, from the first column to the last.
template <class Visit>
void for_each_entry(const Input& X, Index row, const Visit& visit) {
  switch (X.scalar) {
    case Scalar::float64:
      return for_each_entry_of(static_cast<const double*>(X.data), X, row, visit);
    case Scalar::float32:
      return for_each_entry_of(static_cast<const float*>(X.data), X, row, visit);
    case Scalar::uint8:
      return for_each_entry_of(static_cast<const std::uint8_t*>(X.data), X, row, visit);
    case Scalar::int64:
      return for_each_entry_of(static_cast<const std::int64_t*>(X.data), X, row, visit);
    case Scalar::float16:
      return for_each_entry_of(static_cast<const kernels::Half*>(X.data), X, row, visit);
    case Scalar::bfloat16:
      return for_each_entry_of(static_cast<const kernels::Brain*>(X.data), X, row, visit);
    case Scalar::int8:
      return for_each_entry_of(static_cast<const std::int8_t*>(X.data), X, row, visit);
  }
}

/// For sparse rows with selected columns, this counts the other columns too.
Index stored_entries(const Input& X);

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

/// The memory of these rows, if it is one dense stretch worth fetching ahead.
kernels::Prefetch memory_of(const Input& X);

/// Refuses negative sizes, null data and malformed sparse structure.
void check_structure(const Input& X, const char* name = "X");
/// Refuses NaN and infinity, naming the first one's row and column.
void check_finite(const Input& X, const char* name = "X");
void check_shape(const Output& out, Index rows, Index cols);

}  // namespace dafast::detail
