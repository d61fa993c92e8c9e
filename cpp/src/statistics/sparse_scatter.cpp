#include "statistics/sparse_scatter.hpp"

#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

/// Gathers the rows of a `SparseScatter`.
class RowStacker {
 public:
  RowStacker(const Vector& scale, const Indices& columns, Index most_entries)
      : rows{Matrix(0, columns.size()), {0}}, scale_(scale), positions_(scale.size(), kLeftOut) {
    for (std::size_t at = 0; at < columns.size(); ++at) positions_[columns[at]] = at;
    rows.indices.reserve(most_entries);
    rows.values.reserve(most_entries);
  }

  void add(const Input& X, Index row, double weight, double sign) {
    for_each_entry(X, row, [&](Index j, double value) {
      if (value == 0 || positions_[j] == kLeftOut) return;
      rows.indices.push_back(positions_[j]);
      rows.values.push_back(weight * scale_[j] * value);
    });
    rows.offsets.push_back(rows.values.size());
    signs.push_back(sign);
  }

  /// About their own mean m, rows of total weight t have their plain products less t m'm. About
  /// the centre c they have t (m - c)'(m - c) more.
  void add_centring(const RootRows& root, double weight) {
    const Input X = root.stored.input();
    const double total = root.weights.square().sum();
    Vector mean = Vector::Zero(X.cols);
    for (Index i = 0; i < X.rows; ++i) {
      const double share = root.weights[i] * root.weights[i] / total;
      for_each_entry(X, i, [&](Index j, double value) { mean[j] += share * value; });
    }
    const Vector gap = mean - root.centre;
    add(view(mean), 0, weight * std::sqrt(total), -1);
    add(view(gap), 0, weight * std::sqrt(total), 1);
  }

  OwnedRows rows;
  std::vector<double> signs;

 private:
  static constexpr std::int32_t kLeftOut = -1;
  const Vector& scale_;
  std::vector<std::int32_t> positions_;
};

/// Calls body(first, last) in parallel, with runs of rows that have about equally many entries.
template <class Body>
void for_row_runs(const OwnedRows& a, double work, const Body& body) {
  const Index entries = a.values.size();
  const auto first_row_from = [&](Index entry) -> Index {
    return std::lower_bound(a.offsets.begin(), a.offsets.end(), entry) - a.offsets.begin();
  };
  // Runs are short enough for Ctrl-C, and many enough to even out the threads.
  constexpr Index kLongestRun = 1 << 20, kRunsPerThread = 16;
  const Index runs = std::max(kRunsPerThread * threads_for(work), entries / kLongestRun);
  parallel_for(runs, work, [&](Index run) {
    const Index last = run + 1 < runs ? first_row_from(entries * (run + 1) / runs) : a.rows();
    body(first_row_from(entries * run / runs), last);
  });
}

Matrix sparse_product(const OwnedRows& a, const Matrix& block) {
  Matrix result = allocate(a.rows(), block.cols());
  const double work = SparseScatter::product_work(a.values.size(), block.cols()) / 2;
  for_row_runs(a, work, [&](Index first, Index last) {
    kernels::active().multiply_sparse({a.offsets.data() + first, a.indices.data(), a.values.data(),
                                       block.data(), result.data() + first * block.cols(),
                                       last - first, block.cols()});
  });
  return result;
}

/// The pairs of entries that share one of the first `count` rows.
double pairs_in_rows(const OwnedRows& a, Index count) {
  double pairs = 0;
  for (Index i = 0; i < count; ++i) pairs += std::pow(a.offsets[i + 1] - a.offsets[i], 2) / 2;
  return pairs;
}

/// The sum of squares of A A', for the first `order` rows and `depth` columns of A. B is A'.
double squared_norm_of_gram(const OwnedRows& a, const OwnedRows& b, Index order, Index depth) {
  Vector by_row = Vector::Zero(a.rows());
  for_row_runs(a, kElementWork * pairs_in_rows(b, depth), [&](Index first, Index last) {
    if (first >= std::min(last, order)) return;
    Vector row = Vector::Zero(order);
    for (Index i = first; i < std::min(last, order); ++i) {
      for_lower_terms(a, b, i, depth, [&](Index j, double term) { row[j] += term; });
      double sum = -row[i] * row[i];
      for_lower_terms(a, b, i, depth, [&](Index j, double) {
        sum += 2 * row[j] * row[j];
        row[j] = 0;
      });
      by_row[i] = sum;
      if (i % 64 == 0) checkpoint();
    }
  });
  return by_row.sum();
}

}  // namespace

double stored_numbers(const std::vector<const RootRows*>& roots) {
  double count = 0;
  for (const RootRows* root : roots)
    count += stored_entries(root->stored.input()) + root->centre.size();
  return count;
}

SparseScatter::SparseScatter(const ScatterSum& sum, const Vector& scale, const Indices& columns) {
  const std::vector<const RootRows*> roots = sum.roots();
  const Vector row_weights = sum.row_weights();
  std::vector<double> weights;
  Index start = 0;
  for (const RootRows* root : roots) {
    weights.push_back(row_weights[start]);
    start += root->stored.rows();
  }

  RowStacker stacker(scale, columns, stored_numbers(roots) + roots.size() * columns.size());
  for (std::size_t r = 0; r < roots.size(); ++r) {
    const Input X = roots[r]->stored.input();
    for (Index i = 0; i < X.rows && X.is_sparse(); ++i)
      stacker.add(X, i, weights[r] * roots[r]->weights[i], 1);
    checkpoint();
  }
  short_rows_ = stacker.rows.rows();
  for (std::size_t r = 0; r < roots.size(); ++r) {
    const Input X = roots[r]->stored.input();
    if (X.is_sparse()) stacker.add_centring(*roots[r], weights[r]);
    for (Index i = 0; i < X.rows && !X.is_sparse(); ++i) stacker.add(X, i, weights[r], 1);
    checkpoint();
  }
  rows_ = std::move(stacker.rows);
  columns_ = transposed(rows_);
  signs_ = to_vector(stacker.signs);
}

double SparseScatter::product_work(double entries, Index vectors) {
  constexpr double kGatherWork = 8;  // For each number of the block that an entry fetches.
  return 2 * entries * (kElementWork + kGatherWork * vectors);
}

Matrix SparseScatter::times(const Matrix& block) const {
  return sparse_product(columns_, scale_rows(sparse_product(rows_, block), signs_));
}

// It is the sum of sign_i sign_j (r_i . r_j)^2 over all pairs of rows.
double SparseScatter::squared_norm() const {
  // The short rows' Gram matrix and their plain products have the same norm.
  const Index features = columns_.rows();
  double sum = pairs_in_rows(rows_, short_rows_) < pairs_in_rows(columns_, features)
                   ? squared_norm_of_gram(columns_, rows_, features, short_rows_)
                   : squared_norm_of_gram(rows_, columns_, short_rows_, features);
  Vector factors = signs_;
  factors.head(short_rows_) *= 2;  // A short row and a long one are a pair in either order.
  for (Index first = short_rows_; first < rows_.rows(); first += kPanel<double>) {
    const Index count = std::min(kPanel<double>, rows_.rows() - first);
    const Matrix long_rows = read_matrix(row_range(rows_.input(), first, count));
    const Matrix products = sparse_product(rows_, to_matrix(transposed(view(long_rows))));
    sum += (weighted_sum(products.array().square(), factors) * signs_.segment(first, count)).sum();
  }
  return sum;
}

void SparseScatter::add_to(Matrix& lower) const {
  const double work = kElementWork * pairs_in_rows(rows_, short_rows_);
  for_row_runs(columns_, work, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      for_lower_terms(columns_, rows_, i, short_rows_,
                      [&](Index j, double term) { lower(i, j) += term; });
      if (i % 64 == 0) checkpoint();
    }
  });
  for (Index first = short_rows_; first < rows_.rows(); first += 2 * kDepth) {
    const Index count = std::min(2 * kDepth, rows_.rows() - first);
    const Input some = row_range(rows_.input(), first, count);
    const Vector signs = signs_.segment(first, count);
    add_gram(view(gather_rows(some, where(signs > 0))), lower);
    add_gram(view(gather_rows(some, where(signs < 0))), lower, Update::subtract);
  }
}

}  // namespace dafast::detail
