// With k(x) the kernel values of a row with the landmarks, the regression on Nystroem features is
// the regression on k(x) itself with the landmarks' Gram matrix as the penalty. That spares every
// row a triangular solve, so rows only stream through the class statistics.

#include "gda/regression.hpp"
#include "linalg/product.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "models/model.hpp"
#include "statistics/summarize.hpp"

namespace dafast::detail {
namespace {

/// Squaring the raw kernel values buries directions that a smaller alpha would let count.
constexpr double kAlphaForRawValues = 1e-4;

/// Factors a matrix that is semidefinite up to rounding, with the least nudge that makes it
/// definite.
Triangle factor_nudged(const Matrix& matrix, const Vector& scale) {
  for (double nudge = 8 * kEpsilon; nudge < 1; nudge *= 16) {
    Triangle factor(matrix, scale, (scale > 0).select(Vector::Constant(scale.size(), nudge), 1.0));
    if (factor.factor()) return factor;
  }
  fail("the kernel values are too large to square; rescale the data");
}

}  // namespace

Landmarks::Landmarks(const Kernel& kernel, const Input& X, Span<const Index> rows,
                     double smallest_alpha) {
  require_memory(48.0 * rows.size * rows.size, "A kernel fit with this many landmarks",
                 "Lower n_landmarks.");
  basis_ = Basis(kernel, X, rows, true);
  penalty_ = basis_.own_gram(X, rows).symmetric();
  const bool semidefinite = is_semidefinite(basis_, X, rows);
  if (semidefinite && smallest_alpha >= kAlphaForRawValues) return;
  const double cut = eigenvalue_noise(basis_, X) * penalty_.norm();
  // An indefinite kernel loses the negative part of its centred Gram matrix, as in an exact fit.
  if (!semidefinite) centre_gram(penalty_);
  Spectrum spectrum = symmetric_eigen(penalty_);
  spectrum.truncate(spectrum.count_above(cut));
  orthonormal_ = scale_rows(std::move(spectrum.vectors), spectrum.values.rsqrt());
  if (orthonormal_.rows() == 0) orthonormal_ = zeros(1, basis_.size());
  penalty_ = Matrix::Identity(orthonormal_.rows(), orthonormal_.rows());
}

void Landmarks::map(const Input& X, const View<double>& out) const {
  if (orthonormal_.size() == 0) return basis_.gram(X, out);
  Matrix values = allocate(X.rows, basis_.size());
  basis_.gram(X, view(values));
  write(view(product_transposed(values, orthonormal_)), out, 0, 0);
}

Statistics Landmarks::statistics(const Dataset& data) const {
  require(data.X.cols == basis_.features(), "X has ", data.X.cols,
          " features but the landmarks have ", basis_.features());
  expect_work(double(data.X.rows) * features() * features());
  try {
    return summarize(data, {false, false, this});
  } catch (const InvalidInput&) {
    check_structure(data.X);
    check_finite(data.X);  // Names the row in all of X, not in a block of it.
    throw;
  }
}

std::vector<Regression> Landmarks::regress(const Statistics& s, const Dataset& calibration,
                                           Span<const double> alphas) const {
  require(s.features() == features() && s.classes() == calibration.n_classes &&
              calibration.X.cols == basis_.features(),
          "the statistics and the calibration rows do not belong to these landmarks");
  const double count = s.counts.sum();
  const Vector centre = s.centre(s.counts / count);
  const Matrix between = scale_columns(scale_rows(s.means_from(centre), s.counts.sqrt()), s.units);
  Matrix total = scale_rows(scale_columns(s.within().lower(), s.units), s.units);
  add_gram(view(between), total);

  Matrix sample = allocate(calibration.X.rows, features());
  map(calibration.X, view(sample));
  sample.array().rowwise() -= centre * s.units;
  const Matrix targets = indicator_targets(calibration.labels, s.counts);

  std::vector<Regression> results;
  for (const double alpha : alphas) {
    const Matrix system = total + alpha * penalty_;
    const Vector scale = inverse_or_zero(system.diagonal().transpose().array().max(0).sqrt());
    const Triangle factor = factor_nudged(system, scale);
    const Matrix half = factor.solve_lower(scale_columns(between, scale));
    const Matrix weights = scale_columns(factor.solve_upper(half), scale);

    Regression& result = results.emplace_back();
    result.coefficients = orthonormal_.size() == 0 ? weights : product(weights, orthonormal_);
    result.intercepts = -product_transposed((centre * s.units).matrix(), weights);
    result.explained = gram(transposed(view(half)));
    result.noise = 1e3 * kEpsilon;
    const Vector leverages =
        1 / count + squared_row_norms(factor.solve_lower(scale_columns(sample, scale)));
    Matrix residuals = targets - product_transposed(sample, weights);
    residuals.array().rowwise() -= s.counts.sqrt() / count;
    result.held_out =
        targets - scale_rows(std::move(residuals), (1 - leverages).max(8 * kEpsilon).inverse());
  }
  return results;
}

}  // namespace dafast::detail
