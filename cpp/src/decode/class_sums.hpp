// The sum of each class's training rows, under a block of permutations.
#pragma once

#include "decode/problem.hpp"
#include "kernels/batches.hpp"

namespace dafast::detail {

/// For each class but the first, the offsets of `ChosenRows`. Where a permutation has fewer than
/// another, the row after the last makes up the number.
using Members = std::vector<std::vector<std::int32_t>>;

/// Rows in the layout of `ChosenRows`.
class Strips {
 public:
  explicit Strips(const Matrix& rows);
  /// Writes a standard panel for each class of `members`, with a row for each column.
  void sum(const Members& members, Index lanes, double* sums) const;

 private:
  Index columns_, stride_;
  Buffer<double> values_;
};

/// Where the test sets part the rows, a training set's sums are what its test set leaves of the
/// whole. So each row is added once, and not once in every split that trains on it.
class PooledSums {
 public:
  explicit PooledSums(const Problem& problem);

  void load(Matrix slice);
  /// The training rows of a split are to be centred, and multiplied by `scale`. Returns false if
  /// its test rows lie so far out that subtracting them would lose too many digits.
  bool set_split(const Fold& fold, const Vector& scale);
  /// Takes the sums of a split's test rows. A block's splits must come in order.
  void add(Index split, const Members& tested, Index lanes);
  /// As `Strips::sum`, after all splits have been added. `counts` is a standard panel, with a row
  /// for each class.
  void of_training_rows(Index split, const double* counts, double* sums) const;

 private:
  Index size() const { return (problem_.classes() - 1) * rows_.cols() * kPanel<double>; }

  const Problem& problem_;
  Matrix rows_;  // Less their mean.
  Vector squares_;
  std::optional<Strips> strips_;
  Matrix means_, scales_;  // A row for each split.
  Buffer<double> whole_, tested_;
};

}  // namespace dafast::detail
