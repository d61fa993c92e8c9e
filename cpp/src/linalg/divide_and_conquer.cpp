// Cuppen's divide and conquer.
//
// A tridiagonal matrix is two smaller ones, its halves, plus a matrix of rank one that holds the
// entry joining them. In the basis of the halves' eigenvectors it is therefore diagonal plus rank
// one, which secular.hpp solves. The matrix is halved until the pieces are small enough for QR,
// and then neighbours are merged, level by level. Nearly all the work is in the matrix products
// that mix the halves' eigenvectors into those of the whole.
//
// A merge first "deflates": it sets aside each vector that is an eigenvector of the whole already,
// to rounding. That saves work, and leaves a secular equation whose poles are well apart.

#include <cmath>

#include "linalg/secular.hpp"
#include "linalg/tridiagonal.hpp"

namespace dafast::detail {
namespace {

constexpr Index kLanes = kPanel<double>;

/// Deflation changes the matrix by at most this share of its norm, which is a few roundings.
constexpr double kDeflation = 2 * kEpsilon;
/// New vectors made in one pass over the old: enough for arithmetic, not memory, to set the pace.
constexpr Index kVectorsPerPass = 48;
/// Old vectors in one product: few enough for their panel to stay in the first cache.
constexpr Index kSliceDepth = 96;

/// The rows and columns from `first` to `last`, whose second half starts at `middle`.
struct Block {
  Index first;
  Index middle;
  Index last;
};

/// Where in a block a vector can be other than 0.
enum class Support { first_half, both, second_half };

/// An eigenvector of a half, as it enters the merge.
struct Pole {
  Index row;  ///< Of the vector, and of its eigenvalue.
  double z;   ///< Its entry in the term of rank one, z z'.
  Support support;
};

/// Some columns of the old vectors, copied into standard panels so that the new ones may take
/// their place. It holds only the vectors of the poles from `first_pole` to `last_pole`, since the
/// others are 0 there.
struct PackedHalf {
  Index first_column;
  Index columns;
  Index first_pole;
  Index last_pole;
  Buffer<double> values{};

  Index depth() const { return last_pole - first_pole; }
  Index panels() const { return ceil_div(columns, kLanes); }
  View<double> panel(Index p) const {
    const Index lanes = std::min(kLanes, columns - p * kLanes);
    return standard_panel(values.data() + p * depth() * kLanes, depth(), lanes);
  }
};

/// The merge of one block. Row i of `vectors` goes with values[i], and they are in no order.
class Merge {
 public:
  Merge(Block block, Vector& values, Matrix& vectors)
      : block_(block), values_(values), vectors_(vectors) {}

  /// `joint` is the subdiagonal entry between the halves.
  void run(double joint) {
    deflate(joint);
    const Index count = poles_.size();
    if (count == 0) return;
    Vector positions(count);
    Vector z(count);
    for (Index i = 0; i < count; ++i) {
      positions[i] = values_[poles_[i].row];
      z[i] = poles_[i].z;
    }
    const SecularRoots roots = solve_secular(positions, z);
    for (Index i = 0; i < count; ++i) poles_[i].z = roots.exact_z[i];
    mix_vectors(roots);
    for (Index j = 0; j < count; ++j) values_[poles_[j].row] = roots.origins[j] + roots.offsets[j];
  }

 private:
  Index width() const { return block_.last - block_.first; }
  double* vector(Index row) const { return &vectors_(row, block_.first); }

  /// A pole for every vector of the halves, by ascending eigenvalue.
  std::vector<Pole> all_poles(double joint) const {
    const double root = std::sqrt(std::abs(joint));
    std::vector<Pole> poles;
    poles.reserve(width());
    for (Index row = block_.first; row < block_.middle; ++row)
      poles.push_back({row, root * vectors_(row, block_.middle - 1), Support::first_half});
    for (Index row = block_.middle; row < block_.last; ++row) {
      const double z = std::copysign(root, joint) * vectors_(row, block_.middle);
      poles.push_back({row, z, Support::second_half});
    }
    std::sort(poles.begin(), poles.end(), [&](const Pole& a, const Pole& b) {
      return std::pair(values_[a.row], a.row) < std::pair(values_[b.row], b.row);
    });
    return poles;
  }

  /// Leaves in `poles_` those that need the secular equation.
  void deflate(double joint) {
    const double z_norm = std::sqrt(2 * std::abs(joint));
    const double largest = values_.segment(block_.first, width()).abs().maxCoeff();
    const double tolerance = kDeflation * std::max(largest, z_norm * z_norm) + kNegligibleEntry;
    poles_.reserve(width());
    for (Pole pole : all_poles(joint)) {
      if (std::abs(pole.z) * z_norm <= tolerance) continue;
      if (!poles_.empty() && absorb(pole, poles_.back(), tolerance)) poles_.pop_back();
      poles_.push_back(pole);
    }
  }

  /// If two eigenvalues are close, rotates their vectors so that `pole` has the z of both, and
  /// `previous` none. Returns whether it did.
  bool absorb(Pole& pole, const Pole& previous, double tolerance) {
    const double gap = values_[pole.row] - values_[previous.row];
    const double squares = pole.z * pole.z + previous.z * previous.z;
    // The rotation puts gap * cosine * sine off the diagonal, and that is dropped.
    if (std::abs(gap * pole.z * previous.z) > tolerance * squares) return false;
    const double radius = std::sqrt(squares);
    const double cosine = pole.z / radius;
    const double sine = previous.z / radius;
    double* kept = vector(pole.row);
    double* freed = vector(previous.row);
    for (Index i = 0; i < width(); ++i) {
      const double mixed = cosine * kept[i] + sine * freed[i];
      freed[i] = cosine * freed[i] - sine * kept[i];
      kept[i] = mixed;
    }
    values_[previous.row] += sine * sine * gap;
    values_[pole.row] -= sine * sine * gap;
    pole.z = radius;
    if (pole.support != previous.support) pole.support = Support::both;
    return true;
  }

  PackedHalf pack(PackedHalf half) const {
    half.values = Buffer<double>(half.panels() * half.depth() * kLanes);
    const double work = kElementWork * half.values.size();
    parallel_ranges(half.depth(), 1, work, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        const double* from = vector(poles_[half.first_pole + i].row) + half.first_column;
        for (Index p = 0; p < half.panels(); ++p) {
          const View<double> panel = half.panel(p);
          std::copy_n(from + p * kLanes, panel.cols, &panel(i, 0));
          std::fill_n(&panel(i, 0) + panel.cols, kLanes - panel.cols, 0.0);
        }
      }
    });
    return half;
  }

  /// Writes the eigenvector of root j over the vector of pole j, having reordered the poles.
  void mix_vectors(const SecularRoots& roots) {
    // In this order the vectors that reach each half are a range. Skipping the rest halves the
    // work.
    std::stable_sort(poles_.begin(), poles_.end(),
                     [](const Pole& a, const Pole& b) { return a.support < b.support; });
    const Index count = poles_.size();
    Vector positions(count);
    Vector z(count);
    Index only_first = 0;
    Index only_second = 0;
    for (Index i = 0; i < count; ++i) {
      positions[i] = values_[poles_[i].row];
      z[i] = poles_[i].z;
      if (poles_[i].support == Support::first_half) ++only_first;
      if (poles_[i].support == Support::second_half) ++only_second;
    }
    const Index split = block_.middle - block_.first;
    const PackedHalf halves[] = {pack({0, split, 0, count - only_second}),
                                 pack({split, width() - split, only_first, count})};

    const double work = (width() + 2 * kElementWork) * count * count;
    parallel_ranges(count, kVectorsPerPass, work, [&](Index begin, Index end) {
      Matrix amounts(std::min(kVectorsPerPass, count), count);
      Matrix mixed(amounts.rows(), width());
      for (Index first = begin; first < end; first += kVectorsPerPass) {
        const Index rows = std::min(kVectorsPerPass, end - first);
        for (Index i = 0; i < rows; ++i) {
          amounts.row(i) = z / (positions - roots.origins[first + i] - roots.offsets[first + i]);
          amounts.row(i) *= 1 / amounts.row(i).norm();
        }
        mixed.setZero();
        for (const PackedHalf& half : halves)
          add_mixture(view(amounts.topRows(rows)), half, view(mixed.topRows(rows)));
        for (Index i = 0; i < rows; ++i)
          std::copy_n(&mixed(i, 0), width(), vector(poles_[first + i].row));
        checkpoint();
      }
    });
  }

  /// Adds `amounts` times the old vectors to the columns of one half.
  static void add_mixture(const View<double>& amounts, const PackedHalf& half,
                          const View<double>& mixed) {
    for (Index first = 0; first < half.depth(); first += kSliceDepth) {
      const Index depth = std::min(kSliceDepth, half.depth() - first);
      for (Index p = 0; p < half.panels(); ++p) {
        const View<double> panel = row_range(half.panel(p), first, depth);
        const Index next = std::min(p + 1, half.panels() - 1);
        kernels::Prefetch ahead = memory_of(row_range(half.panel(next), first, depth));
        multiply(column_range(amounts, half.first_pole + first, depth), panel,
                 column_range(mixed, half.first_column + p * kLanes, panel.cols),
                 {Update::add, Shape::full, &ahead});
      }
    }
  }

  Block block_;
  Vector& values_;
  Matrix& vectors_;
  std::vector<Pole> poles_;
};

/// Block i of `count` nearly equal ones. Its halves are blocks 2 i and 2 i + 1 of twice as many.
Block block_of(Index order, Index i, Index count) {
  return {order * i / count, order * (2 * i + 1) / (2 * count), order * (i + 1) / count};
}

/// Takes the terms of rank one off the diagonal, and solves the pieces that remain.
void solve_leaves(Tridiagonal& matrix, Index leaves, Matrix& vectors) {
  const Index order = matrix.order();
  for (Index i = 1; i < leaves; ++i) {
    const Index first = block_of(order, i, leaves).first;
    const double joint = std::abs(matrix.subdiagonal[first - 1]);
    matrix.diagonal[first - 1] -= joint;
    matrix.diagonal[first] -= joint;
  }
  constexpr double kWorkPerRow = 2e4;  // What QR takes, in operations of a matrix product.
  parallel_for(leaves, kWorkPerRow * order, [&](Index i) {
    const Block leaf = block_of(order, i, leaves);
    const Index size = leaf.last - leaf.first;
    diagonalize_by_qr(&matrix.diagonal[leaf.first], &matrix.subdiagonal[leaf.first],
                      view(vectors.block(leaf.first, leaf.first, size, size)));
  });
}

/// Merges the halves of each of `blocks` blocks.
void merge_level(Tridiagonal& matrix, Index blocks, Matrix& vectors) {
  const Index order = matrix.order();
  const auto merge = [&](Index i) {
    const Block block = block_of(order, i, blocks);
    Merge(block, matrix.diagonal, vectors).run(matrix.subdiagonal[block.middle - 1]);
  };
  const double size = double(order) / blocks;
  const double work = blocks * size * size * (size + kSecularWorkPerTerm);
  if (blocks >= threads_for(work)) {
    parallel_for(blocks, work, merge);
  } else {  // Too few to go round, so the threads share each merge.
    for (Index i = 0; i < blocks; ++i) merge(i);
  }
}

Spectrum largest_pairs(const Vector& values, const Matrix& vectors, Index count) {
  Indices ranking = all_rows(values.size());
  std::sort(ranking.begin(), ranking.end(),
            [&](Index a, Index b) { return std::pair(-values[a], a) < std::pair(-values[b], b); });
  Spectrum spectrum{Vector(count), allocate(count, vectors.cols())};
  for_rows(spectrum.vectors, [&](Index i) {
    spectrum.values[i] = values[ranking[i]];
    spectrum.vectors.row(i) = vectors.row(ranking[i]);
  });
  return spectrum;
}

}  // namespace

Spectrum divide_and_conquer(Tridiagonal matrix, Index count) {
  const Index order = matrix.order();
  Index leaves = 1;
  while (ceil_div(order, leaves) > kLargestQrOrder) leaves *= 2;
  Matrix vectors = zeros(order, order);
  solve_leaves(matrix, leaves, vectors);
  for (Index blocks = leaves / 2; blocks >= 1; blocks /= 2) merge_level(matrix, blocks, vectors);
  return largest_pairs(matrix.diagonal, vectors, count);
}

}  // namespace dafast::detail
