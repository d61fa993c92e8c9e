// Whole Gram matrices, a tile at a time.

#include "gram/support_rows.hpp"

namespace dafast::detail {
namespace {

using kernels::Panel;

/// Has each thread map its own share of fresh memory. The first strip of a symmetric result
/// reaches every page, so the threads would otherwise queue for the same ones.
void touch_pages(const Output& out) {
  constexpr Index kPage = 4096;
  if (out.row_stride != 1) return;
  const Index size = element_size(out.scalar);
  parallel_ranges(out.rows, 1, double(size) * out.rows * out.cols, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      char* row = static_cast<char*>(out.data) + i * out.col_stride * size;
      for (Index byte = 0; byte < out.cols * size; byte += kPage) row[byte] = 0;
    }
  });
}

/// Makes a tile on the diagonal exactly symmetric.
template <class T>
void mirror(const View<T>& tile, bool unit_diagonal) {
  for (Index i = 0; i < tile.cols; ++i) {
    for (Index j = 0; j < i; ++j) tile(j, i) = tile(i, j);
    if (unit_diagonal) tile(i, i) = 1;
  }
}

/// Where a tile of support rows x samples lies in `out`, if it can be computed in that very place.
template <class T>
std::optional<Panel<T>> place_in(const Output& out, Index sample, Index support,
                                 const Panel<T>& tile) {
  const bool fills_its_vectors = Buffer<T>::padded(tile.lanes) == tile.lanes;
  if (out.scalar != scalar_of<T>() || out.row_stride != 1 || !fills_its_vectors) return {};
  T* const first = static_cast<T*>(out.data) + sample + support * out.col_stride;
  return Panel<T>{first, out.col_stride, tile.rows, tile.lanes};
}

/// Tiles from `first` up to `last`, along one side of the matrix.
struct Run {
  Index first, last;
};

Run share_of(Index tiles, Index part, Index parts) {
  return {tiles * part / parts, tiles * (part + 1) / parts};
}

}  // namespace

void fail_kernel_values(const Input& X) {
  check_finite(X);
  fail("the kernel is not finite on these rows; rescale them, or change gamma, degree or coef0");
}

template <class T>
bool SupportRows::gram_tiles(const Input& X, const Output& out, bool symmetric) const {
  // Long runs suit the writes, as long as a batch of rows stays in cache.
  const bool is_deep = batch_rows() > 256;
  const Index side = is_deep ? kTileRows / 2 : kTileRows;
  const Index width = std::min(side, Buffer<T>::padded(X.rows));
  const Index strips = ceil_div(X.rows, side), tiles = ceil_div(size(), side);

  // Fills the tiles where some strips of X meet a run of the support.
  const auto fill = [&](Run of_strips, Run of_support) {
    const auto memory = Buffer<T>::zeros((batch_rows() + side) * width);
    for (Index strip = of_strips.first; strip < of_strips.last; ++strip) {
      const Index row = strip * side, lanes = std::min(side, X.rows - row);
      const Panel<T> batch{memory.data() + side * width, width, batch_rows(), lanes};
      if (!load(row_range(X, row, lanes), batch)) return false;
      for (Index t = of_support.first; t < of_support.last; ++t) {
        const Index column = t * side;
        const Panel<T> scratch{memory.data(), width, std::min(side, size() - column), lanes};
        const std::optional<Panel<T>> in_place = place_in(out, row, column, scratch);
        const Panel<T> tile = in_place.value_or(scratch);
        if (!values(column, batch, tile)) return false;
        if (symmetric && column == row) mirror(view_of(tile), kernel_.kind == Kernel::Kind::rbf);
        if (!in_place && !write(transposed(view_of(tile)), out, row, column)) return false;
        if (symmetric && column != row) write(view_of(tile), out, column, row);
        if ((strip + t) % 64 == 63) checkpoint();
      }
    }
    return true;
  };

  // A task fills a band of the result's memory, whose fresh pages it then finds in cache. Too few
  // bands are cut the other way too.
  const double work = value_work() * X.rows * size() / (symmetric ? 2 : 1);
  const Index tasks_wanted = 4 * (threads_for(work) - 1) + 1;
  Index strip_parts = strips, support_parts = 1;
  if (!symmetric && out.row_stride == 1 && !is_deep) {
    support_parts = ceil_div(tiles, 2);  // Each band loads the strips again.
    strip_parts = std::min(ceil_div(tasks_wanted, support_parts), strips);
  } else if (!symmetric) {
    support_parts = std::min(ceil_div(tasks_wanted, strips), tiles);
  }
  std::atomic<bool> finite{true};
  parallel_for(strip_parts * support_parts, work, [&](Index task) {
    // The longest strips go first.
    const Run of_strips = share_of(strips, strip_parts - 1 - task / support_parts, strip_parts);
    const Run of_support =
        share_of(symmetric ? of_strips.last : tiles, task % support_parts, support_parts);
    if (finite && !fill(of_strips, of_support)) finite = false;
  });
  return finite;
}

void SupportRows::gram(const Input& X, const Output& out, bool symmetric) const {
  if (X.rows == 0) return;
  if (symmetric) touch_pages(out);
  // Some row may be beyond float32's range.
  if (float32_ && gram_tiles<float>(X, out, symmetric)) return;
  if (!gram_tiles<double>(X, out, symmetric)) fail_kernel_values(X);
}

template <class T>
bool SupportRows::fill_own_gram(const Input& X, Span<const Index> rows,
                                const TriangleOf<T>& triangle) const {
  constexpr Index kLanes = kPanel<T>;
  constexpr Index kCachedSupport = 1 << 18;
  // Several panels share each tile of the support, which otherwise comes from memory.
  const Index group = centred_.dense.size() > kCachedSupport ? 4 : 1;
  const Index groups = ceil_div(triangle.panels(), group);
  std::atomic<bool> finite{true};
  parallel_for(groups, value_work() * size() * size() / 2, [&](Index task) {
    const Index first = (groups - 1 - task) * group,
                last = std::min(triangle.panels(), first + group);
    const auto memory = Buffer<T>::zeros(group * batch_rows() * kLanes);
    const auto batch = [&](Index p) {
      return Panel<T>{memory.data() + (p - first) * batch_rows() * kLanes, kLanes, batch_rows(),
                      triangle.lanes(p)};
    };
    for (Index p = first; p < last; ++p) {
      if (!load(OwnedRows::gather(X, {rows.data + p * kLanes, triangle.lanes(p)}).input(),
                batch(p)))
        finite = false;
    }
    for (Index column = 0; column < last * kLanes && finite; column += kTileRows) {
      for (Index p = std::max(first, column / kLanes); p < last; ++p) {
        const Index count = std::min(kTileRows, p * kLanes + triangle.lanes(p) - column);
        if (!values(column, batch(p),
                    {triangle.panel(p) + column * kLanes, kLanes, count, triangle.lanes(p)}))
          finite = false;
      }
    }
    checkpoint(value_work() * (last - first) * kLanes * last * kLanes);
  });
  return finite;
}

template bool SupportRows::fill_own_gram(const Input&, Span<const Index>,
                                         const PackedTriangle&) const;
template bool SupportRows::fill_own_gram(const Input&, Span<const Index>,
                                         const TriangleOf<float>&) const;

Cholesky SupportRows::own_gram(const Input& X, Span<const Index> rows) const {
  Cholesky triangle(size());
  if (!fill_own_gram(X, rows, triangle)) fail_kernel_values(X);
  return triangle;
}

}  // namespace dafast::detail
