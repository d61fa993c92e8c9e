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

  /// The columns of `test` and `training`, which are centred, and in a basis that suits `fit`.
  Index rank() const { return test.cols(); }
  virtual void fit(const kernels::PermutedFit& labellings) const = 0;

  Matrix test;
  std::optional<Strips> training;  ///< Unless the sums are pooled.
  Vector scale;                    ///< If they are, what each column has been multiplied by.
};

}  // namespace dafast::detail
