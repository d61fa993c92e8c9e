// How the columns were recorded, as a few sampled rows show it.
#pragma once

#include <memory>

#include "rows/owned_rows.hpp"
#include "statistics/column_sample.hpp"

namespace dafast::detail {

/// The coarsest formats that hold each column's values.
struct Precision {
  Vector bits, decimals;  ///< As in `ColumnPrecision`.

  ColumnPrecision of(Index j) const { return {bits[j], decimals[j]}; }
};

/// The sampled rows stay in memory. A file holds only what they showed.
class Recording {
 public:
  Recording() = default;
  /// What a file or a caller says. `typical` is as `typical_spreads` returns it.
  Recording(Precision precision, Vector typical);

  /// Samples the rows that have weight, of which there are `rows`.
  static Recording of(const Dataset& data, double rows);
  /// The same from the `chosen` rows of X, which stand for `rows` rows.
  static Recording of(const Input& X, Span<const Index> chosen, double rows);
  /// Where the sample lies among `n` rows.
  static Indices positions(Index n);
  /// Offers the stream's row number `seen` to the sample.
  void offer(const Input& X, Index row, double seen);
  void merge(const Recording& other);

  Precision precision(Index features) const;
  /// Each column's spread as it would be without a few outlying rows, in the caller's units and
  /// to within a small factor. Zero where it is not known.
  Vector typical_spreads(Index features) const;

 private:
  /// Of all the rows, the sample has those with the lowest `ticket`, a number drawn from [0, 1).
  struct SampledRow {
    double ticket;
    std::shared_ptr<const OwnedRows> rows;
    Index row;
  };

  void keep_lowest_tickets();
  template <class Use>
  void for_columns(Index features, const Use& use) const;

  std::vector<SampledRow> sample_;
  Precision known_precision_;  // These two are empty unless a file or a caller gave them.
  Vector known_typical_;
};

/// What a `Recording` would sample of some rows, without its copy of them.
class ColumnSampler {
 public:
  /// X is dense, and float32 or float64.
  explicit ColumnSampler(const Input& X);

  ColumnSample of_column(Index column) const;

 private:
  Input X_;
  Index count_;
  std::array<Index, kSampledRows> starts_;  // Of the sampled rows, in the data of X.
};

}  // namespace dafast::detail
