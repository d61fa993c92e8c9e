// One temperature, so that probabilities suit rows that the fit has not seen.
#pragma once

#include "gda/variates.hpp"

namespace dafast::detail {

/// The Gaussian log likelihoods (classes x rows, up to a constant for each row) of the calibration
/// rows, each under the model fitted without it. A row's weight counts its copies, which go with
/// it.
Matrix held_out_likelihoods(const Regression& regression, const Variates& variates,
                            const Dataset& calibration, const Vector& counts);

/// The T at which softmax(likelihoods / T + log(class shares)) best predicts `labels`.
/// `likelihoods` has a row for each class and a column for each held-out row.
double fit_temperature(Matrix likelihoods, Span<const std::int32_t> labels, const Vector& counts);

}  // namespace dafast::detail
