// Leave-one-out scores by rank-one updates.
#pragma once

#include "dafast/leave_one_out.hpp"
#include "solve/rank.hpp"

namespace dafast::detail {

/// A model in the terms of RDA, of which LDA is the case of full pooling.
struct DowndatedModel {
  QuadraticOptions options;
  RankPolicy::Options rank;
  bool is_linear;
};

/// The scores of the rows for which an update is exact. The others are listed as to be refitted.
LeaveOneOut downdate(const Dataset& data, const DowndatedModel& model);

/// No scores, and every row to be refitted.
LeaveOneOut refit_all(const Dataset& data);

}  // namespace dafast::detail
