// One slice of one fold, with all that LDA can make of it before it sees the labels.
#pragma once

#include "decode/class_sums.hpp"

namespace dafast::detail {

class SharedFold {
 public:
  /// Whether the model's covariance is one of the two kinds that the permutations can share.
  static bool suits(const Problem& problem);
  /// Whether it can take its sums from `PooledSums`, and gains by that.
  static bool suits_pooling(const Problem& problem);
  /// Null if the slice needs the care of an ordinary fit.
  static std::unique_ptr<const SharedFold> of(const Problem& problem, const Fold& fold,
                                              const Input& slice);
  virtual ~SharedFold() = default;

  Index rank() const { return test.cols(); }
  virtual void fit(const kernels::PermutedFit& labellings) const = 0;

  /// The test rows, in the form that the weights from `fit` apply to.
  Matrix test;
  /// The training rows, centred and in a basis that suits `fit`. Absent if the sums are pooled.
  std::optional<Strips> training;
  /// If they are, this is all of that basis: what each column has been multiplied by.
  Vector scale;
};

}  // namespace dafast::detail
