// The pass over sparse rows.
#pragma once

#include "statistics/accumulate.hpp"

namespace dafast::detail {

/// `accumulate`, multiplying only the stored entries and the few columns whose shift is not zero.
std::vector<Matrix> accumulate_sparse(const PassPlan& plan, Matrix& sums);

}  // namespace dafast::detail
