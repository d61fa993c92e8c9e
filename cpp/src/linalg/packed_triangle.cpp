#include "linalg/packed_triangle.hpp"

#include "linalg/product.hpp"

namespace dafast::detail {

template <class T>
TriangleOf<T>::TriangleOf(const Matrix& lower) : TriangleOf(lower.rows()) {
  parallel_for(panels(), kElementWork * size(),
               [&](Index p) { set_panel(p, row_range(view(lower), p * kLanes, lanes(p))); });
}

template <class T>
TriangleOf<T>::TriangleOf(const Matrix& lower, const Vector& scale, const Vector& diagonal)
    : TriangleOf(lower.rows()) {
  parallel_for(panels(), kElementWork * size(), [&](Index p) {
    set_panel(p, row_range(view(lower), p * kLanes, lanes(p)));
    scale_panel(p, scale);
    for (Index i = p * kLanes; i < columns(p); ++i) (*this)(i, i) += diagonal[i];
  });
}

template <class T>
void TriangleOf<T>::scale(const Vector& factors) {
  parallel_for(panels(), kElementWork * size(), [&](Index p) { scale_panel(p, factors); });
}

template <class T>
void TriangleOf<T>::scale_panel(Index p, const Vector& factors) {
  for (Index j = 0; j < columns(p); ++j) {
    Eigen::Map<Vector> column(panel(p) + j * kLanes, lanes(p));
    column = column * factors[j] * factors.segment(p * kLanes, lanes(p));
  }
}

template <class T>
void TriangleOf<T>::set_panel(Index p, const View<const double>& rows) {
  copy_rows(transposed(column_range(rows, 0, columns(p))), panel(p), kLanes);
  const View<T> square = tile(p, p);
  for (Index j = 0; j < square.rows; ++j) std::fill_n(&square(j, 0), j, T{0});
}

template <class T>
void TriangleOf<T>::mirror_tile(Index p) {
  const View<T> square = tile(p, p);
  for (Index j = 0; j < square.rows; ++j) {
    for (Index i = 0; i < j; ++i) square(j, i) = square(i, j);
  }
}

template <class T>
void TriangleOf<T>::add_to_diagonal(double value) {
  for (Index i = 0; i < order(); ++i) (*this)(i, i) += value;
}

template <class T>
Matrix TriangleOf<T>::symmetric() const {
  Matrix matrix = allocate(order(), order());
  parallel_for(panels(), kElementWork * size(), [&](Index p) {
    copy_rows(transposed(panel_view(p)), &matrix(p * kLanes, 0), order());
  });
  symmetrize(matrix);
  return matrix;
}

template class TriangleOf<double>;
template void TriangleOf<float>::add_to_diagonal(double);

}  // namespace dafast::detail
