// Views of the caller's memory. The API owns no Eigen type, so the caller's Eigen version and
// compiler flags need not match the library's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "dafast/export.hpp"

namespace dafast {

using Index = std::ptrdiff_t;

/// Contiguous elements: a pointer and a count, or anything with `data()` and `size()`.
template <class T>
struct Span {
  T* data = nullptr;
  Index size = 0;

  Span() = default;
  Span(T* first, Index count) : data(first), size(count) {}
  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::declval<Container&>().data()), T*>>>
  Span(Container&& container) : Span(container.data(), static_cast<Index>(container.size())) {}

  T& operator[](Index i) const { return data[i]; }
  T* begin() const { return data; }
  T* end() const { return data + size; }
  bool empty() const { return size == 0; }
};

/// A matrix with any strides, which count elements.
template <class T>
struct View {
  T* data = nullptr;
  Index rows = 0, cols = 0, row_stride = 0, col_stride = 1;

  T& operator()(Index i, Index j) const { return data[i * row_stride + j * col_stride]; }
  template <class U, class = std::enable_if_t<std::is_same_v<U, const T>>>
  operator View<U>() const {
    return {data, rows, cols, row_stride, col_stride};
  }
};

/// Views a row-major buffer.
template <class T>
View<T> view(T* data, Index rows, Index cols) {
  return {data, rows, cols, cols, 1};
}

/// Views an Eigen matrix, map, block or transpose, in either storage order.
template <class Dense>
auto view(Dense&& matrix) -> View<std::remove_pointer_t<decltype(matrix.data())>> {
  return {matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()};
}

/// A row-major matrix that owns its values.
struct Array {
  Index rows = 0, cols = 0;
  std::vector<double> values;

  double operator()(Index i, Index j) const { return values[i * cols + j]; }
  View<const double> view() const { return {values.data(), rows, cols, cols, 1}; }
};

/// The bits of the 16-bit floating-point types, which C++17 lacks.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

enum class Scalar : int { float64, float32, uint8, int64, float16, bfloat16, int8 };

template <class T>
constexpr Scalar scalar_of() {
  using U = std::remove_const_t<T>;
  if constexpr (std::is_same_v<U, float>) {
    return Scalar::float32;
  } else if constexpr (std::is_same_v<U, Float16>) {
    return Scalar::float16;
  } else if constexpr (std::is_same_v<U, BFloat16>) {
    return Scalar::bfloat16;
  } else if constexpr (std::is_same_v<U, std::uint8_t>) {
    return Scalar::uint8;
  } else if constexpr (std::is_same_v<U, std::int8_t>) {
    return Scalar::int8;
  } else if constexpr (std::is_same_v<U, std::int64_t>) {
    return Scalar::int64;
  } else {
    static_assert(std::is_same_v<U, double>,
                  "dafast reads double, float, Float16, BFloat16, uint8_t, int8_t and int64_t");
    return Scalar::float64;
  }
}

/// In bytes.
constexpr Index element_size(Scalar scalar) {
  switch (scalar) {
    case Scalar::uint8:
    case Scalar::int8: return 1;
    case Scalar::float16:
    case Scalar::bfloat16: return 2;
    case Scalar::float32: return 4;
    default: return 8;
  }
}

/// The types that embeddings come in. Their results need no more than float32.
constexpr bool is_embedding_type(Scalar scalar) {
  return scalar == Scalar::float32 || scalar == Scalar::float16 || scalar == Scalar::bfloat16 ||
         scalar == Scalar::int8;
}

/// Some of the `among` rows or columns that are stored. Without positions, all of them.
struct Selection {
  const Index* positions = nullptr;
  Index among = 0;

  Index operator[](Index i) const { return positions ? positions[i] : i; }
};

/// Samples to read, one a row: any `View`, or compressed sparse rows, or a selection from either.
struct DAFAST_API Input {
  const void* data = nullptr;
  Scalar scalar = Scalar::float64;
  Index rows = 0, cols = 0, row_stride = 0, col_stride = 1;
  const std::int64_t* offsets = nullptr;  ///< Sparse only: where each row starts, then the end.
  const std::int32_t* indices = nullptr;  ///< Sparse only: columns, increasing within a row.
  Selection row_selection = {}, column_selection = {};

  Input() = default;
  template <class T>
  Input(const View<T>& dense)
      : data(dense.data),
        scalar(scalar_of<T>()),
        rows(dense.rows),
        cols(dense.cols),
        row_stride(dense.row_stride),
        col_stride(dense.col_stride) {}

  template <class T>
  static Input sparse(const T* values, const std::int32_t* indices, const std::int64_t* offsets,
                      Index rows, Index cols) {
    Input input(View<const T>{values, rows, cols, 0, 0});
    input.offsets = offsets;
    input.indices = indices;
    return input;
  }

  bool is_sparse() const { return offsets != nullptr; }

  /// These rows or columns, in this order and without a copy; `positions` must outlive the result.
  /// Rows can be selected once, and so can columns. Errors count them as they are stored.
  Input select_rows(Span<const Index> positions) const;
  Input select_columns(Span<const Index> positions) const;
};

/// Where results go: a `View` of double or float.
struct Output {
  void* data;
  Scalar scalar;
  Index rows, cols, row_stride, col_stride;

  template <class T,
            class = std::enable_if_t<std::is_same_v<T, double> || std::is_same_v<T, float>>>
  Output(const View<T>& dense)
      : data(dense.data),
        scalar(scalar_of<T>()),
        rows(dense.rows),
        cols(dense.cols),
        row_stride(dense.row_stride),
        col_stride(dense.col_stride) {}
};

/// Labelled samples.
struct Dataset {
  Input X;
  Span<const std::int32_t> labels;  ///< One for each row, in [0, n_classes).
  Index n_classes = 0;
  Span<const double> weights = {};  ///< Frequency weights; empty for all ones.
  /// For kernel models, the speaker or patient of each row, say. Empty for independent rows.
  Span<const std::int32_t> groups = {};
};

}  // namespace dafast
