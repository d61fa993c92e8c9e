#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

constexpr Index kWidth = kPanel<double>;
constexpr Index kPanelsPerGroup = 8;

void pack(const View<const double>& z, const PackedRows<double>& packed) {
  const Index count = ceil_div(z.cols, kWidth), width = packed.width;
  parallel_for(ceil_div(z.rows, kDepth) * count, kElementWork * z.rows * z.cols, [&](Index task) {
    const Index first = task / count * kDepth, left = task % count * kWidth;
    const View<const double> rows = row_range(z, first, std::min(kDepth, z.rows - first));
    for (Index column = left; column < std::min(z.cols, left + kWidth); column += width) {
      const Index lanes = std::min(width, z.cols - column);
      if (lanes < width) std::fill_n(packed.ribbon(first, column), rows.rows * width, 0.0);
      copy_rows(column_range(rows, column, lanes), packed.ribbon(first, column), width);
    }
  });
}

/// The row and column of a lower triangle's entry, counted row by row.
std::pair<Index, Index> place_in_triangle(Index entry) {
  const auto row = static_cast<Index>((std::sqrt(8.0 * entry + 1) - 1) / 2);
  return {row, entry - row * (row + 1) / 2};
}

}  // namespace

Matrix product(const View<const double>& a, const View<const double>& b) {
  constexpr Index kRows = 192;  // With kDepth columns, this much of A stays in a 512 kB cache.
  if (a.cols == 0) return zeros(a.rows, b.cols);
  Matrix c = allocate(a.rows, b.cols);
  const Index panels = ceil_div(b.cols, kWidth);
  const double work = (2.0 * a.rows + kElementWork) * a.cols * b.cols;
  parallel_ranges(ceil_div(a.rows, kRows) * panels, 1, work, [&](Index first, Index last) {
    const auto panel = Buffer<double>::zeros(std::min(kDepth, a.cols) * kWidth);
    for (Index k = 0; k < a.cols; k += kDepth) {
      const Index depth = std::min(kDepth, a.cols - k);
      for (Index tile = first; tile < last; ++tile) {
        const Index row = tile / panels * kRows, lane = tile % panels * kWidth;
        const Index lanes = std::min(kWidth, b.cols - lane);
        copy_rows(column_range(row_range(b, k, depth), lane, lanes), panel.data(), kWidth);
        const Index rows = std::min(kRows, a.rows - row);
        multiply(column_range(row_range(a, row, rows), k, depth),
                 standard_panel(panel.data(), depth, lanes), view(c.block(row, lane, rows, lanes)),
                 {k == 0 ? Update::assign : Update::add});
      }
      if (a.cols > kDepth) checkpoint();
    }
  });
  return c;
}

Index rows_to_pack(Index columns, Index element_bytes) {
  constexpr Index kBytesPerThread = 2 << 20, kMostBlocks = 32;
  const Index threads = threads_for(double(kMostBlocks) * kDepth * columns * columns);
  if (threads == 1) return kDepth;
  const Index blocks = threads * kBytesPerThread / (kDepth * columns * element_bytes);
  return kDepth * std::clamp<Index>(blocks, 1, kMostBlocks);
}

template <class T>
void add_packed_gram(const PackedRows<T>& z, Index rows, const View<double>& sum, Update update,
                     kernels::Prefetch* prefetch) {
  constexpr Index kLanes = kPanel<T>;
  constexpr Index kTasksPerThread = 12;  // The last task leaves the others idle for half its time.
  const Index order = sum.rows, count = ceil_div(order, kLanes);
  const double work = double(rows) * order * order;
  const int threads = threads_for(work);
  if (threads > 1) prefetch = nullptr;  // It has one cursor.
  Index group = kPanelsPerGroup;
  while (threads > 1 && group > 1 && count * count < 2 * kTasksPerThread * threads * group * group)
    group /= 2;
  const Index groups = ceil_div(count, group), tasks = groups * (groups + 1) / 2;
  // A task holds one group of columns in cache, and streams another by it.
  parallel_for(tasks, work, [&](Index task) {
    const auto [row, column] = place_in_triangle(tasks - 1 - task);
    const Index side = group * kLanes, top = row * side, left = column * side;
    kernels::Product<T, double> product{};
    product.b_row = z.stride();
    product.c = &sum(top, left);
    product.c_row = sum.row_stride;
    product.rows = std::min(side, order - top);
    product.lanes = std::min(side, order - left);
    product.update = update;
    product.shape = top == left ? Shape::lower_c : Shape::full;
    product.prefetch = prefetch;
    for (Index first = 0; first < rows; first += kDepth) {
      product.a = z.ribbon(first, top);
      product.b = z.ribbon(first, left);
      product.depth = std::min(kDepth, rows - first);
      loops_for<T>().multiply_ribbons(product);
    }
  });
}

template void add_packed_gram(const PackedRows<double>&, Index, const View<double>&, Update,
                              kernels::Prefetch*);
template void add_packed_gram(const PackedRows<float>&, Index, const View<double>&, Update,
                              kernels::Prefetch*);

void add_gram(const View<const double>& z, Matrix& sum, Update update) {
  const Index step = z.rows > kDepth ? rows_to_pack(z.cols, sizeof(double)) : kDepth;
  const PackedRows<double> packed(std::min(step, z.rows), z.cols);
  for (Index first = 0; first < z.rows; first += step) {
    const Index rows = std::min(step, z.rows - first);
    pack(row_range(z, first, rows), packed);
    add_packed_gram(packed, rows, view(sum), update);
  }
}

Matrix gram(const View<const double>& z) {
  Matrix sum = zeros(z.cols, z.cols);
  add_gram(z, sum);
  symmetrize(sum);
  return sum;
}

void symmetrize(Matrix& lower) {
  const Index order = lower.rows();
  parallel_for(ceil_div(order, kWidth), kElementWork * lower.size() / 2, [&](Index p) {
    const Index first = p * kWidth, last = std::min(order, first + kWidth);
    copy_rows(transposed(view(lower.block(first, 0, last - first, first))), &lower(0, first),
              order);
    for (Index i = first; i < last; ++i) {
      for (Index j = first; j < i; ++j) lower(j, i) = lower(i, j);
    }
  });
}

}  // namespace dafast::detail
