#include "models/scoring.hpp"

namespace dafast::detail {
namespace {

/// Lanes in a batch: narrow rows share the cost of a call among more of them, and columns that
/// lie apart in memory are read in long runs.
template <class T>
Index batch_width(const Scorer& scorer, const Input& X) {
  constexpr Index kCachedRows = 128, kMostPanels = 16, kRowsBesideColumns = 2048;
  const bool by_columns = !X.is_sparse() && X.col_stride > X.row_stride;
  const Index rows = std::max<Index>(scorer.scratch_rows() + scorer.outputs(), 1);
  const Index panels =
      std::clamp<Index>((by_columns ? kRowsBesideColumns : kCachedRows) / rows, 1, kMostPanels);
  return std::min(panels * kPanel<T>, Buffer<T>::padded(X.rows));
}

/// Calls finish(scores, first row) for each batch. Returns a row of the first batch that
/// failed, or X.rows.
template <class T, class Finish>
Index for_batches(const Scorer& scorer, const Input& X, const Finish& finish) {
  constexpr double kWorkPerCheckpoint = 1e7;
  const Index width = batch_width<T>(scorer, X), outputs = scorer.outputs();
  const double read_work = kElementWork * (double(stored_entries(X)) / X.rows + outputs + 2);
  const double row_work = scorer.row_work() + read_work;
  std::atomic<Index> failure{X.rows};
  parallel_ranges(X.rows, width, row_work * X.rows, [&](Index first, Index last) {
    const auto memory = Buffer<T>::zeros((outputs + scorer.scratch_rows()) * width);
    for (double work = 0; first < last && first < failure.load(std::memory_order_relaxed);
         first += width) {
      const Index count = std::min(width, last - first);
      kernels::Prefetch ahead =
          memory_of(row_range(X, first + count, std::min(width, last - first - count)));
      const Batch<T> batch{row_range(X, first, count),
                           {memory.data(), width, outputs, count},
                           memory.data() + outputs * width,
                           &ahead};
      if (!scorer.score(batch) || !finish(batch.out, first)) {
        for (Index known = failure;
             first < known && !failure.compare_exchange_weak(known, first);) {
        }
      }
      if ((work += row_work * count) > kWorkPerCheckpoint) checkpoint(), work = 0;
    }
  });
  return failure;
}

template <class Finish>
void run(const Scorer& scorer, const Input& X, bool single_output, const Finish& finish) {
  constexpr Index kWorthSingle = 16;  // Rows that fill a float32 vector.
  check_structure(X);
  require(X.cols == scorer.features(), "X has ", X.cols, " features, but the model is expecting ",
          scorer.features(), " features as input");
  if (X.rows == 0) return;
  const bool single =
      single_output && X.scalar == Scalar::float32 && !X.is_sparse() && X.rows >= kWorthSingle;
  if (single && scorer.allows_single() && for_batches<float>(scorer, X, finish) == X.rows) return;
  Index row = for_batches<double>(scorer, X, finish);
  if (row == X.rows) return;
  check_finite(X);
  const auto finish_row = [&](const auto& scores, Index) { return finish(scores, row); };
  while (row + 1 < X.rows && for_batches<double>(scorer, row_range(X, row, 1), finish_row) == 1)
    ++row;
  fail("the scores of row ", row, " are not finite: its values are too large for this model");
}

template <class T>
bool is_decided(const kernels::Panel<T>& scores) {
  std::vector<std::int64_t> labels(scores.lanes);
  return loops_for<T>().argmax(scores, labels.data());
}

template <class T>
bool write_result(const kernels::Panel<T>& scores, Result result, const Output& out, Index first) {
  const Input values = View<T>{scores.data, scores.lanes, out.cols, 1, scores.stride};
  if (result == Result::values) return write(values, out, first, 0);
  if (result == Result::decision) {
    // A prior of zero makes a decision infinite, which is no failure.
    if (scores.rows != 2) return write(values, out, first, 0) || is_decided(scores);
    const bool decided = is_decided(scores);
    for (Index j = 0; j < scores.lanes; ++j)
      scores.data[j] = scores.data[scores.stride + j] - scores.data[j];
    write(values, out, first, 0);
    return decided;
  }
  const bool finite = loops_for<T>().softmax(scores, result == Result::log_probabilities);
  write(values, out, first, 0);
  return finite;
}

}  // namespace

void score_rows(const Scorer& scorer, const Input& X, Result result, const Output& out,
                const Execution& execution) {
  if (result == Result::values && X.rows == 1 && scorer.score_row(X, out)) return;
  const Scope scope(execution);
  check_shape(out, X.rows,
              result == Result::decision && scorer.outputs() == 2 ? 1 : scorer.outputs());
  if (result == Result::values && scorer.score_directly(X, out)) return;
  run(scorer, X, out.scalar == Scalar::float32,
      [&](const auto& scores, Index first) { return write_result(scores, result, out, first); });
}

void predict_rows(const Scorer& scorer, const Input& X, Span<std::int64_t> labels,
                  const Execution& execution) {
  const Scope scope(execution);
  require(labels.size == X.rows, "the output has ", labels.size, " entries but X has ", X.rows,
          " rows");
  run(scorer, X, true, [&](const auto& scores, Index first) {
    return loops_for<std::decay_t<decltype(*scores.data)>>().argmax(scores, labels.data + first);
  });
}

}  // namespace dafast::detail
