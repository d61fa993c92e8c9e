// The statistics of each training set, from sums of the statistics of the test sets.
#pragma once

#include "dafast/folds.hpp"
#include "fit/driver.hpp"
#include "rows/selection.hpp"

namespace dafast::detail {

/// The rows of one training set. They are only listed if a solve asks to see them.
class TrainingRows : public RowSource {
 public:
  TrainingRows(const Dataset& data, const Split& split) : data_(data), split_(split) {}

  Indices rows() const;
  ClassStatistics statistics(const Wanted& wanted) const override;
  Array measure(const SecondPass& pass) const override;

 private:
  const Dataset& data_;
  const Split& split_;
};

using VisitTrainingSet =
    std::function<void(Index split, SharedStatistics statistics, const TrainingRows& rows)>;

/// Visits the splits in order. `data` has been checked.
void for_each_training_set(const Dataset& data, const std::vector<Split>& splits, bool per_class,
                           const VisitTrainingSet& visit);

}  // namespace dafast::detail
