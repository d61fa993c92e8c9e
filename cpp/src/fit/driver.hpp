// The one driver of the Gaussian solves: it answers their requests from the rows.
#pragma once

#include "solve/lda.hpp"
#include "solve/qda.hpp"

namespace dafast::detail {

using SharedStatistics = std::shared_ptr<const Statistics>;

/// Rows that the core reads itself.
class DatasetRows : public RowSource {
 public:
  explicit DatasetRows(const Dataset& data) : data_(data) {}
  ClassStatistics statistics(const Wanted& wanted) const override;
  Array measure(const SecondPass& pass) const override { return dafast::measure(pass, data_); }

 private:
  const Dataset& data_;
};

/// The rows behind some statistics, as a caller's `Revisit` shows them.
class RevisitedRows : public RowSource {
 public:
  RevisitedRows(const Statistics& known, const Revisit& revisit)
      : known_(known), revisit_(revisit) {}
  /// Null if there is no callback.
  const RowSource* if_any() const { return revisit_ ? this : nullptr; }
  ClassStatistics statistics(const Wanted& wanted) const override;
  Array measure(const SecondPass& pass) const override { return revisit_(pass); }

 private:
  const Statistics& known_;
  const Revisit& revisit_;
};

/// Adds to `answers`, or replaces `statistics` and starts afresh. Throws `RowsNeeded` if `rows` is
/// null.
void answer(Request request, const RowSource* rows, SharedStatistics& statistics, Answers& answers);

/// Calls solve(answers) until it needs no more. It must read `statistics` anew each time.
template <class Solve>
auto answer_until_solved(SharedStatistics& statistics, const RowSource* rows, const Solve& solve) {
  Answers answers(rows != nullptr);
  for (;;) {
    auto outcome = solve(answers);
    Request* request = request_in(outcome);
    if (!request) return result_of(outcome);
    answer(std::move(*request), rows, statistics, answers);
  }
}

/// Solves whose statistics are the same may share a `cache`. `statistics` is replaced if a solve
/// needed better ones.
LinearModel fit_model(SharedStatistics& statistics, const RowSource* rows,
                      const LinearOptions& options, RowGramCache& cache);
QuadraticModel fit_model(SharedStatistics& statistics, const RowSource* rows,
                         const QuadraticOptions& options, RowGramCache& cache);

inline bool needs_class_scatter(const LinearOptions& options) {
  return options.needs_class_scatter();
}
inline bool needs_class_scatter(const QuadraticOptions&) { return true; }

template <class Options>
auto fit_from_rows(const RowSource& rows, const Options& options, const Execution& execution) {
  const Scope scope(execution);
  SharedStatistics statistics = rows.statistics({needs_class_scatter(options), true}).state();
  RowGramCache cache;
  return fit_model(statistics, &rows, options, cache);
}

}  // namespace dafast::detail
