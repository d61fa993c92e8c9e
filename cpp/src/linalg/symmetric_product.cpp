// The rows are cut into bands. The block where two bands meet adds to the results of both, so the
// bands meet as the teams of a league do: in rounds, in each of which a band has one partner. Where
// a round has too few tasks for the threads, several run at once, each into a sum of its own.

#include "linalg/symmetric_product.hpp"

namespace dafast::detail {
namespace {

/// Adds the products of the panels [first, last), in their tiles [left, right), and those of the
/// mirror images. X and Y have rows for whole panels.
template <class T>
void add_block(const TriangleOf<T>& a, Index first, Index last, Index left, Index right,
               const View<const T>& x, const View<double>& y) {
  for (Index p = first; p < last; ++p) {
    kernels::MirroredProduct<T> product;
    product.a = a.tile(p, left).data;
    product.next = a.tile(std::min(p + 1, last - 1), left).data;
    product.tiles = std::min(right, p) - left;
    product.row = p * kPanel<T>;
    product.column = left * kPanel<T>;
    product.x = x.data;
    product.y = y.data;
    product.stride = x.row_stride;
    product.lanes = x.cols;
    loops_for<T>().add_mirrored(product);
    if (p >= right) continue;
    MatrixOf<T> of_diagonal(a.lanes(p), x.cols);
    multiply(transposed(a.tile(p, p)), row_range(x, product.row, a.lanes(p)), view(of_diagonal));
    for (Index i = 0; i < a.lanes(p); ++i)
      Eigen::Map<Vector>(&y(product.row + i, 0), x.cols) +=
          of_diagonal.row(i).array().template cast<double>();
  }
}

/// The bands, and how many rounds run at once.
struct League {
  League(Index panels, Index panel_rows, int threads) {
    // A block's share of X and of the result stays in the second-level cache.
    constexpr Index kTallestBand = 384, kFewestBands = 16;
    constexpr Index kTasksPerThread = 4;
    const auto fewest = std::max<Index>(kFewestBands, kTasksPerThread * std::sqrt(threads));
    band_panels = std::clamp<Index>(panels / fewest, 1, kTallestBand / panel_rows);
    bands = ceil_div(panels, band_panels) | 1;
    pairs = bands / 2 + 1;
    const Index loops = ceil_div(bands, ceil_div(kTasksPerThread * threads, pairs));
    rounds_at_once = ceil_div(bands, loops);
  }

  Index band_panels;
  Index bands;  ///< Odd, so that one a round meets itself. There are as many rounds.
  Index pairs;  ///< In a round.
  Index rounds_at_once;
};

}  // namespace

template <class T>
Matrix symmetric_product(const TriangleOf<T>& a, double ridge, const Matrix& x) {
  const double work = (4.0 * x.cols() + kElementWork) * a.size();
  const League league(a.panels(), kPanel<T>, threads_for(work));
  const Index rows = a.panels() * kPanel<T>, stride = Buffer<T>::padded(x.cols());
  const Buffer<T> padded_x(rows * stride);
  const Buffer<double> sums(league.rounds_at_once * rows * stride);
  const auto sum = [&](Index i) {
    return padded_view(sums.data() + i * rows * stride, x.rows(), x.cols(), stride);
  };
  const double pass_work = kElementWork * (sums.size() + 2 * x.size());

  parallel_for(a.panels(), pass_work, [&](Index p) {
    const Index start = p * kPanel<T> * stride, size = kPanel<T> * stride;
    std::fill_n(padded_x.data() + start, size, T{0});
    copy_rows(row_range(view(x), p * kPanel<T>, a.lanes(p)), padded_x.data() + start, stride);
    for (Index i = 0; i < league.rounds_at_once; ++i) std::fill_n(sum(i).data + start, size, 0.0);
  });

  for (Index done = 0; done < league.bands; done += league.rounds_at_once) {
    const Index rounds = std::min(league.rounds_at_once, league.bands - done);
    parallel_for(rounds * league.pairs, work * rounds / league.bands, [&](Index task) {
      const Index round = done + task % rounds;
      const Index apart = league.pairs - 1 - task / rounds;  // The diagonal's half blocks go last.
      const Index one = (round + apart) % league.bands;
      const Index other = (round + league.bands - apart) % league.bands;
      const Index first = std::max(one, other) * league.band_panels;
      const Index left = std::min(one, other) * league.band_panels;
      add_block<T>(a, first, std::min(first + league.band_panels, a.panels()), left,
                   left + league.band_panels,
                   padded_view(padded_x.data(), x.rows(), x.cols(), stride), sum(round - done));
    });
  }

  Matrix result = allocate(x.rows(), x.cols());
  parallel_ranges(x.rows(), kPanel<T>, pass_work, [&](Index first, Index last) {
    for (Index row = first; row < last; ++row) {
      result.row(row) = ridge * x.row(row);
      for (Index i = 0; i < league.rounds_at_once; ++i)
        result.row(row).array() += Eigen::Map<const Vector>(&sum(i)(row, 0), x.cols());
    }
  });
  return result;
}

template Matrix symmetric_product(const TriangleOf<double>&, double, const Matrix&);
template Matrix symmetric_product(const TriangleOf<float>&, double, const Matrix&);

}  // namespace dafast::detail
