// Welford's update, which touches one class and needs none of a pass's set-up.
#pragma once

#include "statistics/statistics.hpp"

namespace dafast::detail {

/// Whether a batch is so small that its rows are best added one at a time.
bool is_few_rows(const Dataset& batch);

/// Whether `add_single_rows` can take this batch: no unit need change, and nothing can go wrong
/// halfway. `scratch` is sized for it.
bool suits_single_rows(const Statistics& statistics, const Dataset& batch, Vector& scratch);

void add_single_rows(Statistics& statistics, const Dataset& batch, Vector& scratch);

}  // namespace dafast::detail
