// A fit with the rows at hand, which a solver may ask to see again.
#pragma once

#include "statistics/row_pass.hpp"

namespace dafast::detail {

/// Thrown by a solver that finds float32 products too coarse for this data.
struct DoubleNeeded : RowsNeeded {
  using RowsNeeded::RowsNeeded;
};

/// Runs solve(statistics, revisit) on `data`, again in float64 if the solver asks for that.
template <class Solve>
auto solve_from_rows(const Dataset& data, bool per_class, const Solve& solve) {
  const Revisit revisit = [&data](const SecondPass& pass) { return measure(pass, data); };
  const auto attempt = [&](bool allow_single) {
    return solve(std::make_shared<Statistics>(take_statistics(data, {per_class, allow_single})),
                 revisit);
  };
  try {
    return attempt(true);
  } catch (const DoubleNeeded&) {
    return attempt(false);
  }
}

}  // namespace dafast::detail
