// From rows to statistics, accurately whatever their offset and magnitude.
#pragma once

#include "statistics/row_source.hpp"
#include "statistics/statistics.hpp"

namespace dafast::detail {

struct SummaryOptions {
  bool per_class = false;
  /// Lets float32 input be multiplied in float32. The solver judges whether that was enough.
  bool allow_single = false;
  const FeatureMap* feature_map = nullptr;
  bool take_fingerprints = true;
};

/// What the labels and weights alone say. Making one checks them.
struct Census {
  explicit Census(const Dataset& data);

  Vector counts;  ///< Weight of each class.
  Indices rows;   ///< Rows of each class whose weight is not zero.
  double observations = 0;
};

Statistics summarize(const Dataset& data, const SummaryOptions& options);

/// Thrown by a solver that finds float32 products too coarse for this data.
struct DoubleNeeded : RowsNeeded {
  using RowsNeeded::RowsNeeded;
};

/// Runs solve(statistics, revisit) on `data`, again in float64 if the solver asks for that.
template <class Solve>
auto solve_from_rows(const Dataset& data, bool per_class, const Solve& solve) {
  const Revisit revisit = [&data](const SecondPass& pass) { return measure(pass, data); };
  const auto attempt = [&](bool allow_single) {
    return solve(std::make_shared<Statistics>(summarize(data, {per_class, allow_single})), revisit);
  };
  try {
    return attempt(true);
  } catch (const DoubleNeeded&) {
    return attempt(false);
  }
}

}  // namespace dafast::detail
