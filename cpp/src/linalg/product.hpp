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

/// Room for rows as `add_packed_gram` takes them: in blocks of kDepth, and each block in ribbons
/// (kernels.hpp). The register tile then reads both its operands in order, and nothing else.
template <class T>
class PackedRows {
 public:
  PackedRows(Index rows, Index cols)
      : ribbons_(ceil_div(cols, width)),
        stride_(odd_lines(std::min(rows, kDepth) * width)),
        values_(ceil_div(rows, kDepth) * ribbons_ * stride_) {}

  /// The ribbon that starts at this row and column.
  T* ribbon(Index row, Index column) const {
    return values_.data() + (row / kDepth * ribbons_ + column / width) * stride_;
  }
  Index stride() const { return stride_; }

  const Index width = loops_for<T>().vector_lanes;

 private:
  /// Ribbons that start an odd number of cache lines apart do not compete for places in the cache.
  static Index odd_lines(Index count) {
    constexpr Index kLine = Buffer<T>::padded(1);
    return (ceil_div(count, kLine) | 1) * kLine;
  }

  Index ribbons_, stride_;
  Buffer<T> values_;
};

/// Adds Z'Z to the lower triangle of `sum`, for the first `rows` rows of Z.
template <class T>
void add_packed_gram(const PackedRows<T>& z, Index rows, const View<double>& sum,
                     Update update = Update::add, kernels::Prefetch* prefetch = nullptr);

/// Adds Z'Z to the lower triangle of `sum`. What lies above the diagonal becomes unspecified.
void add_gram(const View<const double>& z, Matrix& sum, Update update = Update::add);

/// Z'Z, whole.
Matrix gram(const View<const double>& z);

/// Copies the lower triangle to the upper.
void symmetrize(Matrix& lower);

}  // namespace dafast::detail
