// The solve of linear discriminant analysis.
#pragma once

#include "model/record.hpp"
#include "solve/whitening.hpp"

namespace dafast::detail {

using LinearSolution = Solution<LinearRecord>;

/// Fisher's axes and the linear scores of each class. The record's statistics are left unset.
Outcome<LinearSolution> solve_lda(const RankPolicy& policy, const LinearOptions& options,
                                  const Answers& answers, RowGramCache& cache);

/// The covariance that a fit used, from its statistics in any form.
Covariance covariance_of(const LinearRecord& record, const Statistics& statistics);

/// The within-class covariance of each axis with each column.
Matrix loadings_of(const LinearRecord& record, const Matrix& axes);

/// The least-squares map from the scores to the centred class means: axes x features.
Matrix means_from_scores(const LinearRecord& record);

}  // namespace dafast::detail
