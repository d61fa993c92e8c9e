// One temperature, so that probabilities suit rows that the fit has not seen.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// The T at which softmax(likelihoods / T + log(class shares)) best predicts `labels`.
/// `likelihoods` has a row for each class and a column for each held-out row.
double fit_temperature(Matrix likelihoods, Span<const std::int32_t> labels, const Vector& counts);

}  // namespace dafast::detail
