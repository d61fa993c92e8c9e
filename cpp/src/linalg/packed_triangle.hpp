// The storage on which the Cholesky factorization and the eigen-solve work.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// The lower triangle of a symmetric matrix.
///
/// Each run of 24 rows, or 48 of float32, is a standard panel with a lane for each row, and is made
/// of square tiles, the last of which lies on the diagonal. Panels are what the register tile
/// reads, so a factorization never packs, and the storage is half that of a square.
template <class T>
class TriangleOf {
 public:
  static constexpr Index kLanes = kPanel<T>;
  static constexpr Index kTile = kLanes * kLanes;

  TriangleOf() = default;
  /// Storage to be set through `panel`, with zeros in the lanes past the last row.
  explicit TriangleOf(Index order) : order_(order) {
    if (order == 0) return;
    const Index last = panels() - 1;
    values_ = Buffer<T>(last * (last + 1) / 2 * kTile + order * kLanes);
    std::fill_n(panel(last), order * kLanes, T{0});
  }
  /// Reads the lower triangle alone.
  explicit TriangleOf(const Matrix& lower);
  /// diag(scale) `lower` diag(scale) + diag(`diagonal`), from the lower triangle alone.
  TriangleOf(const Matrix& lower, const Vector& scale, const Vector& diagonal);

  static double bytes(Index order) {
    return sizeof(T) / 2.0 * (order + kLanes) * (order + 2 * kLanes);
  }

  Index order() const { return order_; }
  /// The numbers stored, padding included.
  Index size() const { return values_.size(); }
  Index panels() const { return ceil_div(order_, kLanes); }
  Index lanes(Index p) const { return std::min(kLanes, order_ - p * kLanes); }
  /// The columns of panel p, up to the end of its diagonal tile.
  Index columns(Index p) const { return p * kLanes + lanes(p); }
  T* panel(Index p) const { return values_.data() + p * (p + 1) / 2 * kTile; }
  /// Panel p as a matrix, with a row for each of those columns.
  View<T> panel_view(Index p) const { return standard_panel(panel(p), columns(p), lanes(p)); }
  /// The part of panel p that holds the columns of panel q's rows.
  View<T> tile(Index p, Index q) const {
    return standard_panel(panel(p) + q * kTile, lanes(q), lanes(p));
  }
  T& operator()(Index i, Index j) const { return panel(i / kLanes)[j * kLanes + i % kLanes]; }

  Vector diagonal() const {
    Vector values(order_);
    for (Index i = 0; i < order_; ++i) values[i] = (*this)(i, i);
    return values;
  }

  void add_to_diagonal(double value);
  /// Multiplies entry (i, j) by factors[i] factors[j].
  void scale(const Vector& factors);
  /// Sets panel p from the lower triangle's part of `rows`, with zeros above the diagonal.
  void set_panel(Index p, const View<const double>& rows);
  /// Makes the diagonal tile of panel p whole, for products that read it so.
  void mirror_tile(Index p);
  /// The symmetric matrix, whole.
  Matrix symmetric() const;

 private:
  void scale_panel(Index p, const Vector& factors);

  Index order_ = 0;
  Buffer<T> values_;
};

using PackedTriangle = TriangleOf<double>;

}  // namespace dafast::detail
