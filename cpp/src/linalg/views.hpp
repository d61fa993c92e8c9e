// Parts of views, and the hot loops as calls on views.
#pragma once

#include <utility>

#include "dafast/views.hpp"
#include "kernels/kernels.hpp"

namespace dafast::detail {

using kernels::kPanel;
using kernels::Shape;
using kernels::Update;

/// The hot loops for elements of type T, in the instruction set in use.
template <class T>
const kernels::Loops<T>& loops_for() {
  if constexpr (std::is_same_v<T, double>) return kernels::active().f64;
  if constexpr (std::is_same_v<T, float>) return kernels::active().f32;
}

template <class T>
View<T> transposed(const View<T>& matrix) {
  return {matrix.data, matrix.cols, matrix.rows, matrix.col_stride, matrix.row_stride};
}

template <class T>
View<T> row_range(const View<T>& matrix, Index first, Index count) {
  return {matrix.data + first * matrix.row_stride, count, matrix.cols, matrix.row_stride,
          matrix.col_stride};
}

template <class T>
View<T> column_range(const View<T>& matrix, Index first, Index count) {
  return transposed(row_range(transposed(matrix), first, count));
}

/// Rows that start `stride` elements apart.
template <class T>
View<T> padded_view(T* data, Index rows, Index cols, Index stride) {
  return {data, rows, cols, stride, 1};
}

template <class T>
View<T> standard_panel(T* data, Index rows, Index lanes) {
  return padded_view(data, rows, lanes, kPanel<std::remove_const_t<T>>);
}

template <class T>
View<T> view_of(const kernels::Panel<T>& panel) {
  return padded_view(panel.data, panel.rows, panel.lanes, panel.stride);
}

/// The memory of a matrix, if it is one stretch worth fetching ahead.
template <class T>
kernels::Prefetch memory_of(const View<T>& matrix) {
  const bool contiguous = matrix.col_stride == 1 && matrix.row_stride == matrix.cols;
  const char* first = reinterpret_cast<const char*>(matrix.data);
  return {first, contiguous ? first + matrix.rows * matrix.cols * sizeof(T) : first};
}

/// Copies a matrix of any strides to rows that start `stride` elements apart.
template <class T, class Out>
void copy_rows(const View<T>& from, Out* to, Index stride) {
  const auto element = sizeof(T) == 8 ? kernels::Element::float64 : kernels::Element::float32;
  const kernels::Source source{from.data, element,         from.rows,
                               from.cols, from.row_stride, from.col_stride};
  loops_for<Out>().convert(source, nullptr, to, stride);
}

struct ProductOptions {
  Update update = Update::assign;
  Shape shape = Shape::full;
  kernels::Prefetch* prefetch = nullptr;
};

/// The operands of a product as the register tile takes them.
template <class A, class B, class Out>
auto operands_of(const View<A>& a, const View<B>& b, const View<Out>& into,
                 const ProductOptions& options) {
  kernels::Product<std::remove_const_t<A>, Out> product;
  product.a = a.data;
  product.a_row = a.row_stride;
  product.a_depth = a.col_stride;
  product.b = b.data;
  product.b_row = b.row_stride;
  product.c = into.data;
  product.c_row = into.row_stride;
  product.rows = a.rows;
  product.lanes = b.cols;
  product.depth = a.cols;
  product.update = options.update;
  product.shape = options.shape;
  product.prefetch = options.prefetch;
  return product;
}

/// A B on one thread. `a` may have any strides, `b` is a panel, and `into` has contiguous rows.
template <class A, class B, class Out>
void multiply(const View<A>& a, const View<B>& b, const View<Out>& into,
              const ProductOptions& options = {}) {
  loops_for<Out>().multiply(operands_of(a, b, into, options));
}

}  // namespace dafast::detail
