// The one loop over batches of rows, for every model and every kind of result.
#pragma once

#include "rows/precision.hpp"
#include "runtime/scratch.hpp"
#include "score/scorer.hpp"

namespace dafast::detail {

/// Lanes in a batch: narrow rows share the cost of a call among more of them, and columns that
/// lie apart in memory are read in long runs. Deep products take one register tile at a time, and
/// a few rows are divided among the threads.
template <class T>
Index batch_width(const Scorer& scorer, const Input& X, int threads) {
  constexpr Index kCachedRows = 128, kMostPanels = 16, kRowsBesideColumns = 2048;
  const bool by_columns = !X.is_sparse() && X.col_stride > X.row_stride;
  const Index rows = std::max<Index>(scorer.scratch_rows() + scorer.outputs(), 1);
  const Index panels =
      std::clamp<Index>((by_columns ? kRowsBesideColumns : kCachedRows) / rows, 1, kMostPanels);
  const bool is_narrow = scorer.has_deep_products() && !by_columns;
  const Index lanes = is_narrow ? loops_for<T>().tile_lanes : panels * kPanel<T>;
  return std::min(lanes, Buffer<T>::padded(ceil_div(X.rows, threads)));
}

inline void lower_to(std::atomic<Index>& least, Index value) {
  Index known = least;
  while (value < known && !least.compare_exchange_weak(known, value)) {
  }
}

/// Calls step(batch, first row) for each batch. Returns the first row of the first batch that
/// failed, or X.rows.
template <class T, class Step>
Index for_batches(const Scorer& scorer, const Input& X, const Step& step) {
  constexpr double kWorkPerCheckpoint = 1e7;  // Often enough, and spares small batches the clock.
  constexpr Index kModelRows = 4;  // Reading the model takes as long as scoring this many rows.
  scorer.prepare(X, std::is_same_v<T, float>);
  const Index outputs = scorer.outputs();
  const double read_work = kElementWork * (double(stored_entries(X)) / X.rows + outputs + 2);
  const double row_work = scorer.row_work() + read_work;
  const double total_work = row_work * (X.rows + kModelRows);
  const Index width = batch_width<T>(scorer, X, threads_for(total_work));
  const Index size = outputs * width + scorer.scratch_for(X, std::is_same_v<T, float>, width);
  std::atomic<Index> failure{X.rows};
  parallel_ranges(X.rows, width, total_work, [&](Index first, Index last) {
    const Scratch held(size * sizeof(T), X.rows == 1);
    T* const memory = held.as<T>();
    // Lanes without a row are computed too, and stray bits there could be slow to multiply.
    if (last - first < width) std::fill_n(memory, size, T{0});
    double work = 0;
    for (; first < last && first < failure.load(std::memory_order_relaxed); first += width) {
      const Index count = std::min(width, last - first);
      kernels::Prefetch ahead =
          memory_of(row_range(X, first + count, std::min(width, last - first - count)));
      const kernels::Panel<T> out{memory, width, outputs, count};
      const Batch<T> batch{row_range(X, first, count), out, memory + outputs * width, &ahead};
      if (!step(batch, first)) lower_to(failure, first);
      work += row_work * count;
      if (work < kWorkPerCheckpoint) continue;
      checkpoint();
      work = 0;
    }
  });
  return failure;
}

/// Calls finish(scores, first row) on float64 scores of `count` rows from `first` on.
template <class Finish>
bool score_exactly(const Scorer& scorer, const Input& X, Index first, Index count,
                   const Finish& finish) {
  const auto step = [&](const Batch<double>& batch, Index row) {
    return scorer.score(batch) && finish(batch.out, first + row);
  };
  return for_batches<double>(scorer, row_range(X, first, count), step) == count;
}

/// Calls finish(scores, first row) for each batch, and names the row if that fails. A batch that
/// fails in float32 is first tried again in float64.
template <class Finish>
void score_batches(const Scorer& scorer, const Input& X, bool float32_results,
                   const Finish& finish) {
  if (X.rows == 0) return;
  const auto step = [&](const auto& batch, Index first) {
    return scorer.score(batch) && finish(batch.out, first);
  };
  const auto rounded_step = [&](const Batch<float>& batch, Index first) {
    return step(batch, first) || score_exactly(scorer, X, first, batch.rows.rows, finish);
  };
  const bool in_float32 = float32_results && float32::suits_scoring(X) && scorer.allows_float32(X);
  Index row = in_float32 ? for_batches<float>(scorer, X, rounded_step)
                         : for_batches<double>(scorer, X, step);
  if (row == X.rows) return;
  check_finite(X);
  while (row + 1 < X.rows && score_exactly(scorer, X, row, 1, finish)) ++row;
  fail("the scores of row ", Row{X.row_selection[row]},
       " are not finite: its values are too large for this model");
}

/// Whether every lane has a finite largest score, and no NaN.
template <class T>
bool is_decided(const kernels::Panel<T>& scores) {
  std::int64_t only_label;  // One row allocates nothing.
  if (scores.lanes == 1) return loops_for<T>().argmax(scores, &only_label);
  std::vector<std::int64_t> labels(scores.lanes);
  return loops_for<T>().argmax(scores, labels.data());
}

/// A way to finish a batch, from one for scores of float64 and one for those of float32.
template <class Exact, class Rounded>
struct EitherPrecision : Exact, Rounded {
  using Exact::operator();
  using Rounded::operator();
};
template <class Exact, class Rounded>
EitherPrecision(Exact, Rounded) -> EitherPrecision<Exact, Rounded>;

}  // namespace dafast::detail
