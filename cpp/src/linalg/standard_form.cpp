// Two whole triangular solves would cost 2 n^3. The result C is symmetric, so half of each will do
// (Martin and Wilkinson):
//
// 1. X = L^-1 A, with each column only down to the diagonal. A panel of the triangle is just that
//    part of 24 columns, so it is solved where it lies. This costs n^3 / 3.
// 2. C L' = X, for the same entries, a panel at a time. Columns P of C need the earlier columns M
//    whole, and their entries below the diagonal are known by symmetry. This costs 2 n^3 / 3.
//
//        C(K, P) L(P, P)' = X(K, P) - sum over M < P of C(K, M) L(P, M)'

#include "linalg/standard_form.hpp"

#include "linalg/crew.hpp"
#include "linalg/strips.hpp"

namespace dafast::detail {
namespace {

constexpr Index kLanes = PackedTriangle::kLanes;

/// Replaces a tile T by T L(P, P)'^-1.
void solve_across_lanes(const View<double>& tile, const Cholesky& factor, Index p) {
  alignas(64) double turned[PackedTriangle::kTile] = {};
  copy_rows(transposed(tile), turned, kLanes);
  loops_for<double>().substitute(factor.tile(p, p).data, 1, kLanes,
                                 {turned, kLanes, tile.cols, tile.rows});
  copy_rows(transposed(standard_panel(turned, tile.cols, tile.rows)), tile.data, kLanes);
}

/// Step 2 for a range of the tiles of panel p that lie before its diagonal.
void finish_tiles(const PackedTriangle& c, const Cholesky& factor, Index p, Range tiles) {
  // For M up to K, C(K, M) lies in panel K.
  for (Index k = tiles.first; k < tiles.last; ++k)
    subtract_inner(c.panel_view(k), row_range(factor.panel_view(p), 0, c.columns(k)), c.tile(p, k));
  // For later M, it lies in panel M.
  for (Index m = tiles.first + 1; m < p; ++m) {
    const Index first = tiles.first * kLanes;
    const Index count = std::min(tiles.last, m) * kLanes - first;
    subtract_outer(row_range(c.panel_view(m), first, count), factor.tile(p, m),
                   row_range(c.panel_view(p), first, count));
  }
  for (Index k = tiles.first; k < tiles.last; ++k) solve_across_lanes(c.tile(p, k), factor, p);
}

/// Step 2 for the diagonal tile of panel p, once the others are finished.
void finish_diagonal(PackedTriangle& c, const Cholesky& factor, Index p) {
  const Index earlier = p * kLanes;
  subtract_inner(row_range(c.panel_view(p), 0, earlier),
                 row_range(factor.panel_view(p), 0, earlier), c.tile(p, p));
  solve_across_lanes(c.tile(p, p), factor, p);
  c.mirror_tile(p);
}

}  // namespace

PackedTriangle standard_form(PackedTriangle a, const Cholesky& factor) {
  const double third = Cholesky::factoring_work(a.order());
  parallel_for(a.panels(), third, [&](Index task) {
    const Index p = a.panels() - 1 - task;  // The longest first.
    a.mirror_tile(p);
    factor.forward(a.panel(p), a.lanes(p), 0, p + 1);
  });

  Crew crew(a.panels() - 1, 2 * third);
  crew.run([&] {
    for (Index p = 0; p < a.panels(); ++p) {
      const Index parts = std::clamp<Index>(p, 1, crew.size());
      crew.share(parts,
                 [&](Index part) { finish_tiles(a, factor, p, even_share(p, part, parts)); });
      finish_diagonal(a, factor, p);
      checkpoint();
    }
  });
  return a;
}

}  // namespace dafast::detail
