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

Matrix SparseStack::gram(const Vector& scale) const {
  const Index rows = weights_.size();
  // Each column's entries, in the order of their rows.
  Indices starts(features_ + 2);
  for_entries([&](Index, Index j, double) { ++starts[j + 2]; });
  double pairs = 0;
  for (Index j = 2; j < features_ + 2; ++j) {
    pairs += double(starts[j]) * starts[j] / 2;
    starts[j] += starts[j - 1];
  }
  std::vector<std::pair<Index, double>> entries(entries_);
  for_entries(
      [&](Index i, Index j, double value) { entries[starts[j + 1]++] = {i, value * scale[j]}; });

  Matrix sum = zeros(rows, rows);
  parallel_ranges(rows, 1, kElementWork * pairs, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      const Index r = std::upper_bound(starts_.begin(), starts_.end(), i) - starts_.begin() - 1;
      for_each_entry(roots_[r]->stored.input(), i - starts_[r], [&](Index j, double value) {
        for (Index at = starts[j]; at < starts[j + 1] && entries[at].first <= i; ++at)
          sum(i, entries[at].first) += value * scale[j] * entries[at].second;
      });
    }
  });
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
