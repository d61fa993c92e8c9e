// Small scatters and Cholesky factors, with a problem in each lane. As no step mixes lanes,
// the code reads as if for one problem. Matrices are row-major, and square ones lower triangles.
#pragma once

#include "kernels/batches.hpp"
#include "kernels/simd.hpp"

namespace dafast::kernels::batch {
namespace {

using Entry = Vec<double>;
using Truths = decltype(Entry{} < Entry{});
constexpr int kLanes = kWidth<double>;
/// Entries from a row of a standard panel to the next.
constexpr Index kPanelEntries = kPanel<double> / kLanes;

DAFAST_INLINE Entry* entries(double* data) { return reinterpret_cast<Entry*>(data); }
DAFAST_INLINE const Entry* entries(const double* data) {
  return reinterpret_cast<const Entry*>(data);
}
DAFAST_INLINE const Entry* row_of(const BatchRows& rows, Index i) {
  return entries(rows.data) + rows.list[i] * rows.order;
}

DAFAST_INLINE Entry larger(Entry a, Entry b) { return a > b ? a : b; }
DAFAST_INLINE Entry smaller(Entry a, Entry b) { return a < b ? a : b; }
DAFAST_INLINE Entry nan_unless(Truths holds) { return holds ? Entry{} : splat(__builtin_nan("")); }

DAFAST_INLINE Entry square_root(Entry x) {
  DAFAST_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
}

void clear(Entry* values, Index count) {
  for (Index j = 0; j < count; ++j) values[j] = Entry{};
}

/// The sum of term(0) ... term(count - 1), in independent parts to hide the wait for each addition.
template <class Term>
DAFAST_INLINE Entry sum_of(Index count, Term term) {
  Entry parts[4] = {};
  Index j = 0;
  for (; j + 4 <= count; j += 4) {
    DAFAST_UNROLL
    for (int k = 0; k < 4; ++k) parts[k] += term(j + k);
  }
  for (; j < count; ++j) parts[0] += term(j);
  return (parts[0] + parts[1]) + (parts[2] + parts[3]);
}

struct TileRows {
  DAFAST_INLINE TileRows(const Entry* first, Index stride)
      : at{first, first + stride, first + 2 * stride} {}
  const Entry* at[kBatchTile];
};

/// The inner products of three rows with three others.
struct InnerProducts {
  DAFAST_INLINE InnerProducts(const TileRows& a, const TileRows& b, Index depth) {
    DAFAST_UNROLL
    for (int i = 0; i < kBatchTile; ++i) at[i][0] = at[i][1] = at[i][2] = Entry{};
    for (Index k = 0; k < depth; ++k) {
      Entry right[kBatchTile];
      DAFAST_UNROLL
      for (int j = 0; j < kBatchTile; ++j) {
        right[j] = b.at[j][k];
        hold_in_register(right[j]);
      }
      DAFAST_UNROLL
      for (int i = 0; i < kBatchTile; ++i) {
        Entry left = a.at[i][k];
        hold_in_register(left);
        DAFAST_UNROLL
        for (int j = 0; j < kBatchTile; ++j) at[i][j] += left * right[j];
      }
    }
  }
  Entry at[kBatchTile][kBatchTile];
};

/// Adds `sign` times the inner products of the rows of `packed`, which are kBatchDepth apart.
void add_packed_scatter(const Entry* packed, Index order, Index depth, double sign,
                        Entry* scatter) {
  constexpr Index kBand = 3 * kBatchTile;  // Rows that stay in the first cache as the rest pass.
  for (Index band = 0; band < order; band += kBand) {
    const Index end = lesser(band + kBand, order);
    for (Index left = 0; left < end; left += kBatchTile) {
      for (Index top = left > band ? left : band; top < end; top += kBatchTile) {
        const InnerProducts tile({packed + top * kBatchDepth, kBatchDepth},
                                 {packed + left * kBatchDepth, kBatchDepth}, depth);
        DAFAST_UNROLL
        for (int i = 0; i < kBatchTile; ++i) {
          DAFAST_UNROLL
          for (int j = 0; j < kBatchTile; ++j)
            scatter[(top + i) * order + left + j] += sign * tile.at[i][j];
        }
      }
    }
  }
}

/// Makes each column of `depth` rows from `first` on a row of `packed`. `centre` may be null.
void pack_columns(const BatchRows& rows, Index first, Index depth, const Entry* centre,
                  Entry* packed) {
  for (Index i = 0; i < depth; ++i) {
    const Entry* row = row_of(rows, first + i);
    for (Index j = 0; j < rows.order; ++j)
      packed[j * kBatchDepth + i] = centre ? row[j] - centre[j] : row[j];
  }
}

void add_scatter_about(const BatchRows& rows, const Entry* centre, Entry* packed, Entry* scatter) {
  for (Index first = 0; first < rows.count; first += kBatchDepth) {
    const Index depth = lesser(kBatchDepth, rows.count - first);
    pack_columns(rows, first, depth, centre, packed);
    add_packed_scatter(packed, rows.order, depth, 1, scatter);
  }
}

void add_moments(const BatchRows& rows, double sign, double* scratch, double* moments) {
  const Index order = rows.order;
  Entry *packed = entries(scratch), *sums = entries(moments) + order * order;
  for (Index first = 0; first < rows.count; first += kBatchDepth) {
    const Index depth = lesser(kBatchDepth, rows.count - first);
    pack_columns(rows, first, depth, nullptr, packed);
    add_packed_scatter(packed, order, depth, sign, entries(moments));
    for (Index j = 0; j < order; ++j)
      sums[j] += sign * sum_of(depth, [&](Index i) { return packed[j * kBatchDepth + i]; });
  }
}

/// Replaces the first `count` entries of three rows x by L^-1 x. The diagonal of a factor L is held
/// inverted.
void substitute_forward(const Entry* factor, Index order, Entry* rows, Index count) {
  for (Index left = 0; left < count; left += kBatchTile) {
    InnerProducts tile({rows, order}, {factor + left * order, order}, left);
    const Entry* corner = factor + left * order + left;
    DAFAST_UNROLL
    for (int j = 0; j < kBatchTile; ++j) {
      DAFAST_UNROLL
      for (int i = 0; i < kBatchTile; ++i) {
        Entry x = rows[i * order + left + j] - tile.at[i][j];
        DAFAST_UNROLL
        for (int k = 0; k < j; ++k) x -= tile.at[i][k] * corner[j * order + k];
        rows[i * order + left + j] = tile.at[i][j] = x * corner[j * order + j];
      }
    }
  }
}

/// Cholesky's, in place. Returns zero where the matrix is positive definite, and else NaN.
Entry factor_in_place(Entry* matrix, Index order) {
  Entry check{};
  for (Index top = 0; top < order; top += kBatchTile) {
    Entry* rows = matrix + top * order;
    substitute_forward(matrix, order, rows, top);
    InnerProducts tile({rows, order}, {rows, order}, top);
    DAFAST_UNROLL
    for (int i = 0; i < kBatchTile; ++i) {
      DAFAST_UNROLL
      for (int j = 0; j <= i; ++j) {
        Entry x = rows[i * order + top + j] - tile.at[i][j];
        DAFAST_UNROLL
        for (int k = 0; k < j; ++k) x -= tile.at[i][k] * tile.at[j][k];
        tile.at[i][j] = j < i ? x * tile.at[j][j] : 1 / square_root(x);
        rows[i * order + top + j] = tile.at[i][j];
      }
      check += tile.at[i][i] * 0;
    }
  }
  return check;
}

/// Replaces `count` rows x by (L L')^-1 x. The rows are padded to whole tiles.
void solve_in_place(const Entry* factor, Index order, Entry* rows, Index count) {
  for (Index first = 0; first < count; first += kBatchTile)
    substitute_forward(factor, order, rows + first * order, order);
  for (Index top = order - kBatchTile; top >= 0; top -= kBatchTile) {
    const TileRows l(factor + top * order, order);
    for (Entry* x = rows; x < rows + count * order; x += order) {
      const Entry last = x[top + 2] * l.at[2][top + 2];
      const Entry middle = (x[top + 1] - last * l.at[2][top + 1]) * l.at[1][top + 1];
      const Entry first = (x[top] - last * l.at[2][top] - middle * l.at[1][top]) * l.at[0][top];
      x[top] = first;
      x[top + 1] = middle;
      x[top + 2] = last;
      for (Index j = top - 1; j >= 0; --j)
        x[j] = x[j] - last * l.at[2][j] - middle * l.at[1][j] - first * l.at[0][j];
    }
  }
}

}  // namespace
}  // namespace dafast::kernels::batch
