#include "rows/input.hpp"

#include <cmath>

namespace dafast::detail {
namespace {

template <class T>
bool add_entries(const Input& X, const View<T>& out) {
  bool finite = true;
  for (Index i = 0; i < X.rows; ++i) {
    for_each_entry(X, i,
                   [&](Index j, double value) { finite &= std::isfinite(out(i, j) += value); });
  }
  return finite;
}

template <class T>
bool write_as(const Input& values, const Output& out, Index row, Index col) {
  T* first = static_cast<T*>(out.data) + row * out.row_stride + col * out.col_stride;
  if (out.row_stride == 1 && (out.col_stride != 1 || out.cols == 1)) {
    return read_lanes<T>(values, nullptr, first, out.col_stride);
  }
  if (out.col_stride == 1) return read_rows(values, first, out.row_stride);
  const View<T> target{first, values.rows, values.cols, out.row_stride, out.col_stride};
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.cols; ++j) target(i, j) = 0;
  }
  return add_entries(values, target);
}

/// A row that no NaN or infinity comes before, found at the speed of memory.
Index first_suspect_row(const Input& X) {
  if (X.is_sparse() || X.cols == 0) return 0;
  const Index step = std::max<Index>(8, 4096 / X.cols);
  std::vector<char> finite(ceil_div(X.rows, step));
  parallel_ranges(finite.size(), 1, kElementWork * X.rows * X.cols, [&](Index first, Index last) {
    const Buffer<double> block(step * X.cols);
    for (Index i = first; i < last; ++i) {
      finite[i] = read_rows(row_range(X, i * step, std::min(step, X.rows - i * step)), block.data(),
                            X.cols);
    }
  });
  return (std::find(finite.begin(), finite.end(), false) - finite.begin()) * step;
}

}  // namespace

template <class T>
bool read_rows(const Input& X, T* out, Index stride) {
  if (!X.is_sparse()) return loops_for<T>().convert(source_of(X), nullptr, out, stride);
  for (Index i = 0; i < X.rows; ++i) std::fill_n(out + i * stride, X.cols, T{0});
  return add_entries(X, View<T>{out, X.rows, X.cols, stride, 1});
}

template <class T>
bool read_lanes(const Input& X, const T* origin, T* out, Index stride) {
  if (!X.is_sparse()) return loops_for<T>().convert(source_of(transposed(X)), origin, out, stride);
  for (Index j = 0; j < X.cols; ++j) std::fill_n(out + j * stride, X.rows, origin ? -origin[j] : 0);
  return add_entries(X, View<T>{out, X.rows, X.cols, 1, stride});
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
  parallel_ranges(
      X.rows, kPanel<double>, kElementWork * matrix.size(), [&](Index first, Index last) {
        read_rows(row_range(X, first, last - first), matrix.data() + first * X.cols, X.cols);
      });
  return matrix;
}

Matrix gather_rows(const Input& X, Span<const Index> rows) {
  Matrix matrix = allocate(rows.size, X.cols);
  parallel_ranges(rows.size, 1, kElementWork * matrix.size(), [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      constexpr Index kRowsAhead = 4,
                      kMostBytes = 512;  // The hardware foresees the rest of a long row.
      const auto [next, end] = memory_of(row_range(X, rows[std::min(i + kRowsAhead, last - 1)], 1));
      for (Index byte = 0; byte < std::min<Index>(end - next, kMostBytes); byte += 64)
        __builtin_prefetch(next + byte);
      read_rows(row_range(X, rows[i], 1), matrix.data() + i * X.cols, X.cols);
    }
  });
  return matrix;
}

void check_structure(const Input& X, const char* name) {
  require(X.rows >= 0 && X.cols >= 0, name, " has a negative size: ", X.rows, " x ", X.cols);
  require(X.data || stored_entries(X) == 0, name, " has no data");
  if (!X.is_sparse()) return;
  parallel_ranges(X.rows, 1, kElementWork * stored_entries(X), [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      bool valid = 0 <= X.offsets[i] && X.offsets[i] <= X.offsets[i + 1] &&
                   X.offsets[i + 1] <= X.offsets[X.rows];
      require(valid, "row ", i, " of sparse ", name, " has invalid offsets");
      Index previous = -1;
      for (Index at = X.offsets[i]; at < X.offsets[i + 1]; previous = X.indices[at++])
        valid &= X.indices[at] > previous;
      require(valid && previous < X.cols, "row ", i, " of sparse ", name,
              " needs increasing column indices below ", X.cols);
    }
  });
}

void check_finite(const Input& X, const char* name) {
  if (X.scalar != Scalar::float64 && X.scalar != Scalar::float32) return;
  for (Index i = first_suspect_row(X); i < X.rows; ++i) {
    for_each_entry(X, i, [&](Index j, double value) {
      if (std::isfinite(value)) return;
      fail("Input ", name, " contains ", std::isnan(value) ? "NaN" : "infinity", " at row ", i,
           ", column ", j, "; impute the value or drop the row");
    });
    if (i % 4096 == 4095) checkpoint();
  }
}

void check_shape(const Output& out, Index rows, Index cols) {
  require(out.rows == rows && out.cols == cols, "the output is ", out.rows, " x ", out.cols,
          " but the result is ", rows, " x ", cols);
  require(out.data || rows * cols == 0, "the output has no data");
}

kernels::Prefetch memory_of(const Input& X) {
  const bool contiguous = !X.is_sparse() && X.col_stride == 1 && X.row_stride == X.cols;
  const char* first = static_cast<const char*>(X.data);
  return {first, contiguous ? first + X.rows * X.cols * element_size(X.scalar) : first};
}

}  // namespace dafast::detail
