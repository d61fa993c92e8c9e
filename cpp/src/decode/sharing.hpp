// All the permutations of a fold from one decomposition of its rows.
//
// The total scatter of the training rows does not depend on their labels. Once it is decomposed
// (shared_fold.hpp), LDA needs only the class sums and a system of order K - 1, and the scores of
// many permutations are one matrix product.
#pragma once

#include "decode/problem.hpp"

namespace dafast::detail {

/// Whether the mathematics allows it, and there are enough permutations to repay it.
bool suits_sharing(const Problem& problem);

/// Records the null scores.
void permute_by_sharing(const Problem& problem, Results& results);

}  // namespace dafast::detail
