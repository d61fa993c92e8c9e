// Statistics are only ever added. Subtracting a fold from the total would lose every digit to an
// outlier in that fold.

#include "fit/training_sets.hpp"

namespace dafast::detail {
namespace {

ClassStatistics statistics_of(const Dataset& data, Span<const Index> rows, bool per_class) {
  const DataSubset subset(data, rows);
  const Dataset dataset = subset.dataset();
  return DatasetRows(dataset).statistics({per_class, false});
}

/// Whether the training set is each row that is not tested, once.
bool is_complement(const Split& split, Index rows) {
  if (!split.train) return true;
  if (split.train->size + split.test.size != rows) return false;
  Indices both(split.test.begin(), split.test.end());
  both.insert(both.end(), split.train->begin(), split.train->end());
  return all_rows_but(both, rows).empty();
}

/// The end of the longest run from `first` of complements whose test sets are disjoint.
Index end_of_run(const std::vector<Split>& splits, Index first, Index rows) {
  std::vector<char> is_tested(rows);
  for (Index i = first; i < Index(splits.size()); ++i) {
    if (!is_complement(splits[i], rows)) return i;
    for (const Index row : splits[i].test) {
      require(row >= 0 && row < rows, "there is no row ", row, " among ", rows);
      if (std::exchange(is_tested[row], true)) return i;
    }
  }
  return splits.size();
}

/// Such a run of splits.
class Complements {
 public:
  Complements(const Dataset& data, const std::vector<Split>& splits, bool per_class,
              const VisitTrainingSet& visit)
      : data_(data), splits_(splits), per_class_(per_class), visit_(visit) {}

  void visit_run(Index first, Index last) {
    constexpr Index kMostKept = 16;  // The statistics of more folds would take too much memory.
    first_kept_ = first;
    kept_.clear();
    for (Index i = first; i < last && last - first <= kMostKept; ++i)
      kept_.push_back(statistics_of(data_, splits_[i].test, per_class_));
    const Indices never_tested = all_rows_but(tested_rows(first, last), data_.X.rows);
    visit_halves(first, last, statistics_of(data_, never_tested, per_class_));
  }

 private:
  Indices tested_rows(Index first, Index last) const {
    Indices rows;
    for (Index i = first; i < last; ++i)
      rows.insert(rows.end(), splits_[i].test.begin(), splits_[i].test.end());
    return rows;
  }

  ClassStatistics plus_tests(ClassStatistics sum, Index first, Index last) const {
    if (kept_.empty()) return sum += statistics_of(data_, tested_rows(first, last), per_class_);
    for (Index i = first; i < last; ++i) sum += kept_[i - first_kept_];
    return sum;
  }

  /// `outside` is of all the rows that the splits [first, last) do not test.
  void visit_halves(Index first, Index last, const ClassStatistics& outside) const {
    if (last - first == 1)
      return visit_(first, outside.state(), TrainingRows(data_, splits_[first]));
    const Index middle = (first + last) / 2;
    visit_halves(first, middle, plus_tests(outside, middle, last));
    visit_halves(middle, last, plus_tests(outside, first, middle));
  }

  const Dataset& data_;
  const std::vector<Split>& splits_;
  bool per_class_;
  const VisitTrainingSet& visit_;
  std::vector<ClassStatistics> kept_;
  Index first_kept_ = 0;
};

}  // namespace

Indices TrainingRows::rows() const {
  if (split_.train) return {split_.train->begin(), split_.train->end()};
  return all_rows_but(split_.test, data_.X.rows);
}

ClassStatistics TrainingRows::statistics(const Wanted& wanted) const {
  return statistics_of(data_, rows(), wanted.per_class);
}

Array TrainingRows::measure(const SecondPass& pass) const {
  return dafast::measure(pass, DataSubset(data_, rows()).dataset());
}

void for_each_training_set(const Dataset& data, const std::vector<Split>& splits, bool per_class,
                           const VisitTrainingSet& visit) {
  Complements complements(data, splits, per_class, visit);
  for (Index first = 0; first < Index(splits.size());) {
    const Index last = std::max(end_of_run(splits, first, data.X.rows), first + 1);
    if (last - first > 1) {
      complements.visit_run(first, last);
    } else {
      const TrainingRows rows(data, splits[first]);
      visit(first, rows.statistics({per_class, false}).state(), rows);
    }
    first = last;
  }
}

}  // namespace dafast::detail
