// One slice of one fold, with all that LDA can make of it before it sees the labels.
#pragma once

#include "decode/problem.hpp"
#include "kernels/batches.hpp"

namespace dafast::detail {

class SharedFold {
 public:
  /// Whether the model's covariance is one of the two kinds that the permutations can share.
  static bool suits(const Problem& problem);
  /// Null if the slice needs the care of an ordinary fit.
  static std::unique_ptr<const SharedFold> of(const Problem& problem, const Fold& fold,
                                              Index slice);
  virtual ~SharedFold() = default;

  /// The columns of the test and training rows, which are centred, and in a basis that suits `fit`.
  Index rank() const { return rank_; }
  const Matrix& test() const { return test_; }
  /// `offsets` are as in `ChosenRows`. The row after the last is zero.
  kernels::ChosenRows training_rows(Span<const std::int32_t> offsets) const {
    return {strips_.data(), strip_stride_, offsets.data, offsets.size / kPanel<double>};
  }
  virtual void fit(const kernels::PermutedFit& labellings) const = 0;

 protected:
  explicit SharedFold(const Matrix& training);

  Matrix test_;

 private:
  Index rank_, strip_stride_;
  Buffer<double> strips_;
};

}  // namespace dafast::detail
