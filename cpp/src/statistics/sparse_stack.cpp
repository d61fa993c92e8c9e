#include "statistics/sparse_stack.hpp"

#include "linalg/product.hpp"

namespace dafast::detail {

SparseStack::SparseStack(std::vector<const RootRows*> roots, Vector weights)
    : roots_(std::move(roots)),
      starts_{0},
      weights_(std::move(weights)),
      features_(roots_[0]->stored.cols()) {
  for (const RootRows* root : roots_) {
    if (root->stored.is_sparse())
      weights_.segment(starts_.back(), root->stored.rows()) *= root->weights;
    starts_.push_back(starts_.back() + root->stored.rows());
    entries_ += stored_entries(root->stored.input());
  }
}

template <class Visit>
void SparseStack::for_entries(const Visit& visit) const {
  for (std::size_t r = 0; r < roots_.size(); ++r) {
    const Input rows = roots_[r]->stored.input();
    for (Index i = 0; i < rows.rows; ++i) {
      for_each_entry(rows, i, [&](Index j, double value) { visit(starts_[r] + i, j, value); });
    }
  }
}

Vector SparseStack::uncentred_products(const Vector& vector) const {
  Vector result = Vector::Zero(weights_.size());
  for_entries([&](Index i, Index j, double value) { result[i] += value * vector[j]; });
  return result;
}

Vector SparseStack::products(const Vector& vector) const {
  Vector result = uncentred_products(vector);
  for (std::size_t r = 0; r < roots_.size(); ++r) {
    if (roots_[r]->stored.is_sparse())
      result.segment(starts_[r], starts_[r + 1] - starts_[r]) -= (roots_[r]->centre * vector).sum();
  }
  return result;
}

template <class Keep>
OwnedRows SparseStack::scaled_rows(const Vector& scale, const Keep& keep) const {
  OwnedRows rows{Matrix(0, features_), std::vector<std::int64_t>(weights_.size() + 1)};
  rows.indices.reserve(entries_);
  rows.values.reserve(entries_);
  for_entries([&](Index i, Index j, double value) {
    if (!keep(j)) return;
    ++rows.offsets[i + 1];
    rows.indices.push_back(j);
    rows.values.push_back(value * scale[j]);
  });
  std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
  return rows;
}

Matrix SparseStack::uncentred_gram(const Vector& scale) const {
  // A column that this share of the rows have, as common words do, takes less time filled in.
  constexpr double kDenseShare = 0.15;
  const Index rows = weights_.size();
  const OwnedRows columns = transposed(scaled_rows(scale, [](Index) { return true; }));
  Vector sizes(features_);
  for (Index j = 0; j < features_; ++j) sizes[j] = columns.offsets[j + 1] - columns.offsets[j];
  const Mask is_dense = sizes > kDenseShare * rows;

  Matrix sum = zeros(rows, rows);
  const Indices dense = where(is_dense);
  for (Index first = 0; first < Index(dense.size()); first += kDepth) {
    const Span<const Index> some(&dense[first], std::min<Index>(kDepth, dense.size() - first));
    add_gram(view(gather_rows(columns.input(), some)), sum);
    checkpoint();
  }
  const OwnedRows rest = scaled_rows(scale, [&](Index j) { return !is_dense[j]; });
  const double pairs = is_dense.select(0, sizes.square()).sum() / 2;
  parallel_ranges(rows, 1, kElementWork * pairs, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i)
      for_lower_terms(rest, columns, i, features_,
                      [&](Index j, double term) { sum(i, j) += term; });
  });
  return sum;
}

Matrix SparseStack::gram(const Vector& scale) const {
  const Index rows = weights_.size();
  Matrix sum = uncentred_gram(scale);
  // (x - c).(y - e) = x.y - c.(y - e) - e.x
  for (std::size_t r = 0; r < roots_.size(); ++r) {
    if (!roots_[r]->stored.is_sparse()) continue;
    const Vector centre = roots_[r]->centre * scale * scale;
    const Vector centred = products(centre), uncentred = uncentred_products(centre);
    const Index first = starts_[r], count = starts_[r + 1] - first;
    for (Index i = first; i < first + count; ++i)
      sum.row(i).head(i + 1).array() -= centred.head(i + 1);
    for (Index i = first; i < rows; ++i) sum.row(i).segment(first, count).array() -= uncentred[i];
    checkpoint();
  }
  symmetrize(sum);
  return scale_rows(scale_columns(std::move(sum), weights_), weights_);
}

Matrix SparseStack::correlate(const View<const double>& vectors, const Vector& scale) const {
  Matrix result = allocate(vectors.rows, weights_.size());
  const double work = kElementWork * vectors.rows * (entries_ + features_ * roots_.size());
  parallel_for(vectors.rows, work, [&](Index k) {
    Vector vector(features_);
    copy_rows(row_range(vectors, k, 1), vector.data(), features_);
    if (scale.size() > 0) vector *= scale;
    result.row(k) = products(vector) * weights_;
  });
  return result;
}

Matrix SparseStack::combine(const Matrix& mixes) const {
  Matrix result = zeros(mixes.rows(), features_);
  parallel_for(
      mixes.rows(), kElementWork * mixes.rows() * (entries_ + features_ * roots_.size()),
      [&](Index k) {
        const Vector mix = mixes.row(k).array() * weights_;
        for_entries([&](Index i, Index j, double value) { result(k, j) += mix[i] * value; });
        for (std::size_t r = 0; r < roots_.size(); ++r) {
          if (!roots_[r]->stored.is_sparse()) continue;
          result.row(k).array() -=
              mix.segment(starts_[r], starts_[r + 1] - starts_[r]).sum() * roots_[r]->centre;
        }
      });
  return result;
}

}  // namespace dafast::detail
