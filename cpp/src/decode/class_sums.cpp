#include "decode/class_sums.hpp"

#include "decode/refit.hpp"

namespace dafast::detail {

using kernels::kStripColumns;

Strips::Strips(const Matrix& rows)
    : columns_(rows.cols()),
      stride_((rows.rows() + 1) * kStripColumns),
      values_(Buffer<double>::zeros(ceil_div(columns_, kStripColumns) * stride_)) {
  for (Index first = 0; first < columns_; first += kStripColumns) {
    copy_rows(view(rows.middleCols(first, std::min(kStripColumns, columns_ - first))),
              values_.data() + first / kStripColumns * stride_, kStripColumns);
  }
}

void Strips::sum(const Members& members, Index lanes, double* sums) const {
  for (const std::vector<std::int32_t>& offsets : members) {
    const Index count = offsets.size() / kPanel<double>;
    kernels::active().batches->sum_chosen({values_.data(), stride_, offsets.data(), count},
                                          {sums, kPanel<double>, columns_, lanes});
    sums += columns_ * kPanel<double>;
  }
}

PooledSums::PooledSums(const Problem& problem)
    : problem_(problem),
      means_(problem.n_splits(), problem.widest),
      scales_(problem.n_splits(), problem.widest),
      whole_((problem.classes() - 1) * problem.widest * kPanel<double>),
      tested_(Buffer<double>::zeros(problem.n_splits() * whole_.size())) {}

void PooledSums::load(Matrix slice) {
  rows_ = std::move(slice);
  const ColumnMoments moments(rows_);  // This centres them.
  squares_ = moments.variances * rows_.rows();
  strips_.emplace(rows_);
}

bool PooledSums::set_split(const Fold& fold, const Vector& scale) {
  constexpr double kMostOverTraining = 1e8;  // In squares. It leaves the sums twelve digits.
  auto mean = means_.row(fold.split).head(rows_.cols());
  mean.setZero();
  for (const Index row : fold.train) mean += rows_.row(row);
  mean /= fold.train.size();
  scales_.row(fold.split).head(rows_.cols()) = scale;
  return (squares_ * scale.square() < kMostOverTraining).all();
}

void PooledSums::add(Index split, const Members& tested, Index lanes) {
  double* const sums = tested_.data() + split * size();
  strips_->sum(tested, lanes, sums);
  Eigen::Map<Vector> whole(whole_.data(), size());
  if (split == 0) whole.setZero();
  whole += Eigen::Map<Vector>(sums, size());
}

void PooledSums::of_training_rows(Index split, const double* counts, double* sums) const {
  for (Index k = 1; k < problem_.classes(); ++k) {
    const Index first = (k - 1) * rows_.cols() * kPanel<double>;
    kernels::LeftOver left;
    left.whole = whole_.data() + first;
    left.tested = tested_.data() + split * size() + first;
    left.counts = counts + k * kPanel<double>;
    left.means = &means_(split, 0);
    left.scales = &scales_(split, 0);
    left.columns = rows_.cols();
    kernels::active().batches->sum_left_over(left, sums + first);
  }
}

}  // namespace dafast::detail
