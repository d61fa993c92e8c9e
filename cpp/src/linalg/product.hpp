// Threaded matrix products on the register tile.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// Rows of a panel in one product: enough to repay loading the tile of C, while eight panels of
/// this depth still fit a 512 kB cache.
constexpr Index kDepth = 256;

/// A B
Matrix product(const View<const double>& a, const View<const double>& b);
inline Matrix product(const Matrix& a, const Matrix& b) { return product(view(a), view(b)); }
/// A B'
inline Matrix product_transposed(const Matrix& a, const Matrix& b) {
  return product(view(a), transposed(view(b)));
}

/// How many rows to pack for one `add_packed_gram`: a multiple of kDepth. Threads that share a sum
/// take more, so that they meet seldom and each keeps a tile of it in cache for long.
Index rows_to_pack(Index columns, Index element_bytes);

/// Adds Z'Z to the lower triangle of `sum`. Z is packed in blocks of kDepth rows, of which the last
/// may be shorter, and each block in standard panels.
template <class T>
void add_packed_gram(const T* panels, Index rows, const View<double>& sum,
                     Update update = Update::add, kernels::Prefetch* prefetch = nullptr);

/// Adds Z'Z to the lower triangle of `sum`. What lies above the diagonal becomes unspecified.
void add_gram(const View<const double>& z, Matrix& sum, Update update = Update::add);

/// Z'Z, whole.
Matrix gram(const View<const double>& z);

/// Copies the lower triangle to the upper.
void symmetrize(Matrix& lower);

}  // namespace dafast::detail
