// Class statistics from sums that the caller took, for rows that lie elsewhere: on a GPU, say.
#pragma once

#include <optional>

#include "dafast/statistics.hpp"

namespace dafast {

/// Sums over the rows of each class, with w a row's weight and r = row - shifts[class]. Unlike
/// `Moments`, they give the models all that `ClassStatistics::update` would have found.
struct ShiftedSums {
  /// For each class: the sums of w and of w^2, and the number of rows whose w is not zero.
  Span<const double> counts, squared_weights, rows;
  Input shifts;  ///< A point near each class's mean. One of its rows keeps a constant column exact.
  Input residuals;  ///< The sum of w r, for each class.
  /// The sum of w r r', over all the rows or, stacked, over each class that has any.
  Input squares;
  bool per_class = false;
  /// The rows at `rows_to_sample`, in their own type, which show how the columns were recorded.
  /// Empty for values that were computed, as a kernel's are.
  Input sample = {};
  bool float32_products = false;  ///< See `RowSource::Wanted`.
};

/// Which of `n_rows` rows, counting those that have weight, make up `ShiftedSums::sample`.
DAFAST_API std::vector<Index> rows_to_sample(Index n_rows);

/// Returns nothing if the sums have lost digits. If a shift was far from its mean, take them again
/// about the means, in float64. If that fails too, a value is too large or too small to square or
/// is not finite, and only `ClassStatistics::update` can deal with it.
DAFAST_API std::optional<ClassStatistics> statistics_from_sums(const ShiftedSums& sums,
                                                               const Execution& execution = {});

/// Whether a batch should be summed again by class before it is added to a pooled `stream`, as it
/// should be while a column varies between the classes only.
DAFAST_API bool needs_class_scatter(const ClassStatistics& stream, const ClassStatistics& batch);

}  // namespace dafast
