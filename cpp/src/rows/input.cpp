#include "rows/input.hpp"

#include <cmath>

#include "rows/selection.hpp"

namespace dafast::detail {
namespace {

template <class T>
bool add_entries(const Input& X, const View<T>& out) {
  bool finite = true;
  for (Index i = 0; i < X.rows; ++i) {
    for_each_entry(X, i, [&](Index j, double value) {
      out(i, j) += value;
      finite &= std::isfinite(out(i, j));
    });
  }
  return finite;
}

/// Whether each row of a selection is itself strided.
bool selects_whole_rows(const Input& X) { return !X.is_sparse() && !X.column_selection.positions; }

template <class T>
bool read_selected_rows(const Input& X, T* out, Index stride) {
  // The hardware foresees the rest of a long row, but not where the next one starts.
  constexpr Index kRowsAhead = 4, kMostBytesAhead = 512;
  Input stored = X;
  stored.row_selection = {};
  const auto row = [&](Index i) { return row_range(stored, X.row_selection[i], 1); };
  const Index bytes_ahead =
      X.col_stride == 1 ? std::min(X.cols * element_size(X.scalar), kMostBytesAhead) : 0;
  const auto convert = loops_for<T>().convert;
  bool finite = true;
  for (Index i = 0; i < X.rows; ++i) {
    const auto* next = static_cast<const char*>(row(std::min(i + kRowsAhead, X.rows - 1)).data);
    for (Index byte = 0; byte < bytes_ahead; byte += 64) __builtin_prefetch(next + byte);
    finite &= convert(source_of(row(i)), nullptr, out + i * stride, stride);
  }
  return finite;
}

template <class T>
bool write_as(const Input& values, const Output& out, Index row, Index col) {
  T* first = static_cast<T*>(out.data) + row * out.row_stride + col * out.col_stride;
  if (out.row_stride == 1 && (out.col_stride != 1 || out.cols == 1))
    return read_lanes<T>(values, nullptr, first, out.col_stride);
  if (out.col_stride == 1) return read_rows(values, first, out.row_stride);
  const View<T> target{first, values.rows, values.cols, out.row_stride, out.col_stride};
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.cols; ++j) target(i, j) = 0;
  }
  return add_entries(values, target);
}

}  // namespace

Index stored_entries(const Input& X) {
  if (!X.is_sparse()) return X.rows * X.cols;
  if (!X.row_selection.positions) return X.offsets[X.rows] - X.offsets[0];
  Index entries = 0;
  for (Index i = 0; i < X.rows; ++i)
    entries += X.offsets[X.row_selection[i] + 1] - X.offsets[X.row_selection[i]];
  return entries;
}

template <class T>
bool read_rows(const Input& X, T* out, Index stride) {
  if (is_strided(X)) return loops_for<T>().convert(source_of(X), nullptr, out, stride);
  if (selects_whole_rows(X)) return read_selected_rows(X, out, stride);
  for (Index i = 0; i < X.rows; ++i) std::fill_n(out + i * stride, X.cols, T{0});
  return add_entries(X, padded_view(out, X.rows, X.cols, stride));
}

template <class T>
bool read_lanes(const Input& X, const T* origin, T* out, Index stride) {
  if (is_strided(X)) return loops_for<T>().convert(source_of(transposed(X)), origin, out, stride);
  if (selects_whole_rows(X)) {
    const Buffer<T> staged(X.rows * X.cols);
    read_selected_rows(X, staged.data(), X.cols);
    return read_lanes<T>(view(staged.data(), X.rows, X.cols), origin, out, stride);
  }
  for (Index j = 0; j < X.cols; ++j) std::fill_n(out + j * stride, X.rows, origin ? -origin[j] : 0);
  return add_entries(X, transposed(padded_view(out, X.cols, X.rows, stride)));
}

template bool read_rows(const Input&, double*, Index);
template bool read_rows(const Input&, float*, Index);
template bool read_lanes(const Input&, const double*, double*, Index);
template bool read_lanes(const Input&, const float*, float*, Index);

bool write(const Input& values, const Output& out, Index row, Index col) {
  return out.scalar == Scalar::float32 ? write_as<float>(values, out, row, col)
                                       : write_as<double>(values, out, row, col);
}

Matrix read_matrix(const Input& X) {
  Matrix matrix = allocate(X.rows, X.cols);
  const auto read = [&](Index first, Index last) {
    read_rows(row_range(X, first, last - first), matrix.data() + first * X.cols, X.cols);
  };
  // A transposition needs several rows at a time to fill its vectors.
  parallel_ranges(X.rows, is_strided(X) ? kPanel<double> : 1, kElementWork * matrix.size(), read);
  return matrix;
}

Matrix gather_rows(const Input& X, Span<const Index> rows) {
  if (!X.row_selection.positions) return read_matrix(X.select_rows(rows));
  return read_matrix(Subset(X).keep_rows(rows));
}

kernels::Prefetch memory_of(const Input& X) {
  const bool contiguous = has_contiguous_rows(X) && X.row_stride == X.cols;
  const char* first = static_cast<const char*>(X.data);
  return {first, contiguous ? first + X.rows * X.cols * element_size(X.scalar) : first};
}

}  // namespace dafast::detail
