#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

constexpr Index kWidth = kPanel<double>;
constexpr Index kPanelsPerGroup = 8;

/// Packs the columns of `z` into standard panels.
void pack(const View<const double>& z, double* panels) {
  parallel_for(ceil_div(z.cols, kWidth), kElementWork * z.rows * z.cols, [&](Index p) {
    const Index lanes = std::min(kWidth, z.cols - p * kWidth);
    double* panel = panels + p * z.rows * kWidth;
    if (lanes < kWidth) std::fill_n(panel, z.rows * kWidth, 0.0);
    copy_rows(column_range(z, p * kWidth, lanes), panel, kWidth);
  });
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

template <class T>
void add_packed_gram(const T* panels, Index depth, const View<double>& sum, Update update,
                     kernels::Prefetch* prefetch) {
  constexpr Index kLanes = kPanel<T>;
  const Index order = sum.rows, count = ceil_div(order, kLanes);
  const double work = double(depth) * order * order;
  const int threads = threads_for(work);
  if (threads > 1) prefetch = nullptr;  // It has one cursor.
  Index group = kPanelsPerGroup;
  while (threads > 1 && group > 1 && count * count < 6 * threads * group * group) group /= 2;
  const Index groups = ceil_div(count, group);
  const auto panel = [&](Index p) {
    return standard_panel(panels + p * depth * kLanes, depth, std::min(kLanes, order - p * kLanes));
  };
  // A task holds one group of row panels in cache, and streams one group of column panels by it.
  parallel_for(groups * groups, work, [&](Index task) {
    const Index top = (groups - 1 - task / groups) * group, left = task % groups * group;
    for (Index q = left; q < std::min(count, left + group); ++q) {
      for (Index p = std::max(top, q); p < std::min(count, top + group); ++p) {
        const View<double> tile =
            padded_view(&sum(p * kLanes, q * kLanes), panel(p).cols, panel(q).cols, sum.row_stride);
        multiply(transposed(panel(p)), panel(q), tile,
                 {update, p == q ? Shape::lower_c : Shape::full, prefetch});
      }
    }
  });
}

template void add_packed_gram(const double*, Index, const View<double>&, Update,
                              kernels::Prefetch*);
template void add_packed_gram(const float*, Index, const View<double>&, Update, kernels::Prefetch*);

void add_gram(const View<const double>& z, Matrix& sum, Update update) {
  const Buffer<double> panels(std::min(kDepth, z.rows) * ceil_div(z.cols, kWidth) * kWidth);
  for (Index first = 0; first < z.rows; first += kDepth) {
    const Index depth = std::min(kDepth, z.rows - first);
    pack(row_range(z, first, depth), panels.data());
    add_packed_gram(panels.data(), depth, view(sum), update);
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
