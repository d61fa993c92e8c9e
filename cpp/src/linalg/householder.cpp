// Rows are cleared from the last up. The reflection I - tau v v' that clears a row changes the
// rows above it by -(v w' + w v'), where w comes from the product of the matrix with v.
//
// Applying each change at once would read and write the whole triangle for every row. Instead the
// pairs (v, w) of a panel's 24 rows are kept pending, and are applied together as one matrix
// product (the blocking of Dongarra, Hammarling and Sorensen). Until then, whatever is read from
// the triangle is corrected for the pending pairs. That leaves one read of the triangle a row,
// which a crew of threads shares inside a single parallel loop.

#include "linalg/householder.hpp"

#include <cmath>

#include "linalg/crew.hpp"
#include "linalg/small_orders.hpp"
#include "linalg/strips.hpp"

namespace dafast::detail {
namespace {

constexpr Index kLanes = PackedTriangle::kLanes;
constexpr Index kTile = PackedTriangle::kTile;

/// A row whose squares sum to less than this is clear already. It is far below rounding, and far
/// enough above underflow for every reflection that is made to be orthogonal.
constexpr double kNegligibleSquares = kEpsilon * kEpsilon * kEpsilon * kEpsilon;

/// Handing out a part and summing its result takes a microsecond or two, which fewer panels than
/// this do not repay.
constexpr Index kPanelsPerPart = 6;

/// A range of panels that covers an equal share of the triangle's area.
Range triangle_share(Index panels, Index part, Index parts) {
  const auto boundary = [&](Index i) { return std::lround(panels * std::sqrt(double(i) / parts)); };
  return {boundary(part), boundary(part + 1)};
}

class Reducer {
 public:
  explicit Reducer(PackedTriangle matrix)
      : matrix_(std::move(matrix)),
        tridiagonal_{Vector(order()), Vector::Zero(order())},
        taus_(Vector::Zero(order())),
        crew_(matrix_.panels() / kPanelsPerPart, 4.0 / 3 * order() * order() * order()),
        stride_(matrix_.panels() * kLanes),
        pairs_(Buffer<double>::zeros(2 * kLanes * stride_)),
        w_panel_(Buffer<double>::zeros(kTile * matrix_.panels())),
        products_(crew_.size() * stride_) {}

  Reduction reduce() && {
    for (Index p = 0; p < matrix_.panels(); ++p) matrix_.mirror_tile(p);
    crew_.run([&] {
      for (Index p = matrix_.panels() - 1; p >= 0; --p) reduce_panel(p);
    });
    return {std::move(tridiagonal_), std::move(matrix_), std::move(taus_)};
  }

 private:
  Index order() const { return matrix_.order(); }
  Index parts_for(Index panels) const {
    return std::clamp<Index>(panels / kPanelsPerPart, 1, crew_.size());
  }
  /// The pair of the panel's row in `lane`. Until that row is cleared, v holds the row itself.
  double* v_of(Index lane) const { return pairs_.data() + 2 * lane * stride_; }
  double* w_of(Index lane) const { return v_of(lane) + stride_; }
  /// The first `length` entries of the pairs of a range of lanes, as rows v, w, v, w, ...
  kernels::Panel<const double> pairs(Range lanes, Index length) const {
    return {v_of(lanes.first), stride_, 2 * (lanes.last - lanes.first), length};
  }

  void reduce_panel(Index p) {
    const Index count = matrix_.lanes(p);
    copy_rows(transposed(matrix_.panel_view(p)), v_of(0), 2 * stride_);
    for (Index lane = count - 1; lane >= 0; --lane) {
      const Index row = p * kLanes + lane;
      const Range pending{lane + 1, count};
      update_row(row, pending);
      make_reflection(row);
      make_w(row, pending);
      checkpoint();
    }
    apply_pairs(p);
  }

  /// Applies the pending pairs to one row.
  void update_row(Index row, Range pending) {
    double amounts[2 * kLanes];
    for (Index lane = pending.first; lane < pending.last; ++lane) {
      amounts[2 * lane] = w_of(lane)[row];
      amounts[2 * lane + 1] = v_of(lane)[row];
    }
    kernels::active().subtract_rows(pairs(pending, row + 1), amounts + 2 * pending.first,
                                    v_of(row % kLanes));
  }

  /// Takes T's entries from the row, and replaces it by the v that clears the rest of it.
  void make_reflection(Index row) {
    Eigen::Map<Vector> v(v_of(row % kLanes), (row / kLanes + 1) * kLanes);
    tridiagonal_.diagonal[row] = v[row];
    v.tail(v.size() - row) = 0;
    if (row == 0) return;
    const double pivot = v[row - 1];
    const double squares = v.head(row - 1).square().sum();
    if (squares < kNegligibleSquares) {
      tridiagonal_.subdiagonal[row - 1] = pivot;
      v = 0;
      return;
    }
    const double image = -std::copysign(std::sqrt(pivot * pivot + squares), pivot);
    tridiagonal_.subdiagonal[row - 1] = image;
    taus_[row] = (image - pivot) / image;
    v *= 1 / (pivot - image);
    v[row - 1] = 1;
  }

  /// w = tau A v - (tau^2 / 2) (v' A v) v, over the rows above `row`.
  void make_w(Index row, Range pending) {
    const Eigen::Map<Vector> v(v_of(row % kLanes), row);
    Eigen::Map<Vector> w(w_of(row % kLanes), row);
    const double tau = taus_[row];
    if (tau == 0) {
      w = 0;
      return;
    }
    const Index parts = parts_for(ceil_div(row, kLanes));
    crew_.share(parts, [&](Index part) { multiply_part(row, pending, part, parts); });
    Eigen::Map<Vector> product(products_.data(), row);
    for (Index part = 1; part < parts; ++part)
      product += Eigen::Map<Vector>(products_.data() + part * stride_, row);
    const double along_v = tau * tau / 2 * (product * v).sum();
    w = tau * product - along_v * v;
  }

  /// One part's terms of A v: those of a range of panels, and of a range of the pending pairs.
  void multiply_part(Index row, Range pending, Index part, Index parts) const {
    const kernels::InstructionSet& loops = kernels::active();
    const double* v = v_of(row % kLanes);
    const Index panels = ceil_div(row, kLanes);
    double* product = products_.data() + part * stride_;
    std::fill_n(product, panels * kLanes, 0.0);

    const Range own = triangle_share(panels, part, parts);
    for (Index i = 0; i < own.last - own.first; ++i) {
      // Every other row goes backwards, and so starts with the panels that are still in cache.
      const Index p = row % 2 == 0 ? own.first + i : own.last - 1 - i;
      const Index first = p * kLanes;
      loops.add_symmetric_product(matrix_.panel(p), first, std::min(kLanes, row - first), v,
                                  product);
    }

    const Range share = even_share(pending.last - pending.first, part, parts);
    const auto rows = pairs({pending.first + share.first, pending.first + share.last}, row);
    double amounts[2 * kLanes];
    loops.dot_rows(rows, v, amounts);
    for (Index i = 0; i < rows.rows; i += 2) std::swap(amounts[i], amounts[i + 1]);
    loops.subtract_rows(rows, amounts, product);
  }

  /// Stores the v's of panel `done` in its place, and subtracts V W' + W V' from the panels above.
  void apply_pairs(Index done) {
    const Index count = matrix_.lanes(done);
    const Index length = matrix_.columns(done);
    const View<double> v_rows = padded_view(v_of(0), count, length, 2 * stride_);
    const View<double> w_rows = padded_view(w_of(0), count, length, 2 * stride_);
    const Index parts = parts_for(done);
    crew_.share(parts, [&](Index part) {
      const Range own = even_share(length, part, parts);
      const Index size = own.last - own.first;
      copy_rows(transposed(column_range(v_rows, own.first, size)),
                matrix_.panel(done) + own.first * kLanes, kLanes);
      copy_rows(transposed(column_range(w_rows, own.first, size)),
                w_panel_.data() + own.first * kLanes, kLanes);
    });
    crew_.share(parts, [&](Index part) {
      alignas(64) double tile[kTile];
      const auto subtract = [&](double* lanes, const View<double>& rows, Index p) {
        copy_rows(column_range(rows, p * kLanes, kLanes), tile, kLanes);
        subtract_outer(standard_panel(lanes, matrix_.columns(p), count),
                       standard_panel(tile, count, kLanes), matrix_.panel_view(p));
      };
      const Range own = triangle_share(done, part, parts);
      for (Index p = own.first; p < own.last; ++p) {
        subtract(matrix_.panel(done), w_rows, p);
        subtract(w_panel_.data(), v_rows, p);
      }
    });
  }

  PackedTriangle matrix_;
  Tridiagonal tridiagonal_;
  Vector taus_;
  Crew crew_;
  Index stride_;
  Buffer<double> pairs_;     // Two rows for each lane of the panel being reduced.
  Buffer<double> w_panel_;   // Their w's again, with a lane for each.
  Buffer<double> products_;  // A row for each part of a step.
};

/// One panel's reflections, applied in order, take x to x - V L^-1 V' x. Here V has a column for
/// each, and the triangle L is V'V below its diagonal and 1 / tau on it. Returns a tile with -L for
/// each panel, since the products subtract.
Buffer<double> couple_reflections(const Reduction& reduction) {
  const PackedTriangle& reflections = reduction.reflections;
  auto tiles = Buffer<double>::zeros(reflections.panels() * kTile);
  parallel_for(reflections.panels(), 2.0 * kLanes * reflections.size(), [&](Index p) {
    const Index count = reflections.lanes(p);
    const View<double> v = reflections.panel_view(p);
    const View<double> tile = standard_panel(tiles.data() + p * kTile, count, count);
    subtract_inner(v, v, tile);
    for (Index i = 0; i < count; ++i) {
      const double tau = reduction.taus[p * kLanes + i];
      tile(i, i) = tau == 0 ? 1 : -1 / tau;  // Without a reflection v is 0, and any number serves.
    }
  });
  return tiles;
}

}  // namespace

Reduction reduce_to_tridiagonal(PackedTriangle matrix) {
  if (matrix.order() <= kLargestEigenReduction) return reduce_with_eigen(std::move(matrix));
  return Reducer(std::move(matrix)).reduce();
}

Matrix reflect_back(const Reduction& reduction, Matrix rows) {
  const PackedTriangle& reflections = reduction.reflections;
  const Buffer<double> couplings = couple_reflections(reduction);
  transform_in_strips(rows, 2.0 * rows.size() * rows.cols(), [&](double* strip, Index lanes) {
    for (Index p = 0; p < reflections.panels(); ++p) {
      const Index count = reflections.lanes(p);
      const View<double> v = reflections.panel_view(p);
      const View<double> x = standard_panel(strip, v.rows, lanes);
      alignas(64) double tile[kTile] = {};
      const View<double> amounts = standard_panel(tile, count, lanes);
      subtract_inner(v, x, amounts);
      loops_for<double>().substitute(couplings.data() + p * kTile, kLanes, 1,
                                     {tile, kLanes, count, lanes});
      subtract_outer(v, amounts, x);
      if ((p + 1) % kPanelsPerCheckpoint == 0) checkpoint();
    }
  });
  return rows;
}

}  // namespace dafast::detail
