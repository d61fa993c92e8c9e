// With k(x) the kernel values of a row with the landmarks, the regression on Nystroem features is
// the regression on k(x) itself with the landmarks' Gram matrix as the penalty. That spares every
// row a triangular solve, so rows only stream through the class statistics.

#include "linalg/product.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "solve/gda/regression.hpp"
#include "statistics/row_pass.hpp"

namespace dafast::detail {
namespace {

/// Squaring the raw kernel values buries directions that a smaller alpha would let count. It is
/// relative to the kernel of a row with itself.
constexpr double kAlphaForRawValues = 1e-4;

/// A number for each row of kernel values, which tells rows apart but, unlike a hash, barely moves
/// with rounding.
Vector signatures_of(const Matrix& values) {
  const Vector mix = Vector::LinSpaced(values.cols(), 1, values.cols()).square().sin() + 2;
  return product_transposed(mix.matrix(), values);
}

/// The factor of a matrix that is semidefinite up to rounding, with the least nudge that makes it
/// definite.
class NudgedFactor {
 public:
  explicit NudgedFactor(const Matrix& lower)
      : scale_(inverse_or_zero(lower.diagonal().transpose().array().max(0).sqrt())) {
    for (double nudge = 8 * kEpsilon; nudge < 1; nudge *= 16) {
      factor_ =
          Cholesky(lower, scale_, (scale_ > 0).select(Vector::Constant(scale_.size(), nudge), 1.0));
      if (factor_.factor()) return;
    }
    fail("the kernel values are too large to square; rescale the data");
  }

  Matrix solve_lower(const Matrix& rows) const {
    return factor_.solve_lower(scale_columns(rows, scale_));
  }
  Matrix solve_upper(const Matrix& rows) const {
    return scale_columns(factor_.solve_upper(rows), scale_);
  }

 private:
  Vector scale_;
  Cholesky factor_;
};

}  // namespace

// Another origin changes a linear kernel's span, unless the landmarks span every column.
Landmarks::Landmarks(const Kernel& kernel, const Input& X, Span<const Index> rows,
                     double smallest_alpha)
    : support_(kernel, X, rows, rows.size > X.cols) {
  require_memory(48.0 * rows.size * rows.size, "A kernel fit with this many landmarks",
                 "Lower n_landmarks.");
  form_ = support_.form(X, rows);
  penalty_ = support_.own_gram(X, rows).symmetric();
  signatures_ = signatures_of(penalty_);
  std::sort(signatures_.begin(), signatures_.end());
  const bool semidefinite = is_semidefinite(support_, X, rows);
  if (semidefinite && smallest_alpha >= kAlphaForRawValues * penalty_.diagonal().mean()) return;
  const double cut = eigenvalue_noise(support_, X) * penalty_.norm();
  // An indefinite kernel loses the negative part of its centred Gram matrix, as in an exact fit.
  if (!semidefinite) centre_gram(penalty_);
  Spectrum spectrum = symmetric_eigen(penalty_);
  spectrum.truncate(spectrum.count_above(cut));
  orthonormal_ = scale_rows(std::move(spectrum.vectors), spectrum.values.rsqrt());
  for (Index i = 0; i < orthonormal_.rows() && !semidefinite; ++i)
    orthonormal_.row(i).array() -= orthonormal_.row(i).mean();
  if (orthonormal_.rows() == 0) orthonormal_ = zeros(1, support_.size());
  penalty_ = Matrix::Identity(orthonormal_.rows(), orthonormal_.rows());
}

void Landmarks::map(const Input& X, const View<double>& out) const {
  if (orthonormal_.size() == 0) return support_.gram(X, out);
  Matrix values = allocate(X.rows, support_.size());
  support_.gram(X, view(values));
  write(view(product_transposed(values, orthonormal_)), out, 0, 0);
}

Indices Landmarks::other_rows(const Input& X) const {
  require(X.cols == support_.features(), "X has ", X.cols, " features but the landmarks have ",
          support_.features());
  Matrix values = allocate(X.rows, support_.size());
  support_.gram(X, view(values));
  const Vector signatures = signatures_of(values);
  const double slack = 1e-11 * signatures_.abs().maxCoeff();
  Indices rows;
  for (Index i = 0; i < X.rows; ++i) {
    const auto nearest =
        std::lower_bound(signatures_.begin(), signatures_.end(), signatures[i] - slack);
    if (nearest == signatures_.end() || *nearest > signatures[i] + slack) rows.push_back(i);
  }
  return rows;
}

Statistics Landmarks::statistics(const Dataset& data) const {
  require(data.X.cols == support_.features(), "X has ", data.X.cols,
          " features but the landmarks have ", support_.features());
  expect_work(double(data.X.rows) * features() * features());
  PassOptions options;
  options.feature_map = this;
  try {
    return take_statistics(data, options);
  } catch (const InvalidInput&) {
    check_structure(data.X);
    check_finite(data.X);  // Names the row in all of X, not in a block of it.
    throw;
  }
}

std::vector<Regression> Landmarks::regress(const Statistics& s, const Dataset& calibration,
                                           Span<const double> alphas) const {
  require(s.features() == features() && s.classes() == calibration.n_classes &&
              calibration.X.cols == support_.features(),
          "the statistics and the calibration rows do not belong to these landmarks");
  const double count = s.counts.sum();
  const Vector centre = s.centre(s.counts / count);
  const Matrix between = scale_columns(scale_rows(s.means_from(centre), s.counts.sqrt()), s.units);
  const auto factor_with = [&](double ridge) {
    Matrix total = scale_rows(scale_columns(s.within().lower(), s.units), s.units);
    add_gram(view(between), total);
    for_rows(total, [&](Index i) { total.row(i) += ridge * penalty_.row(i); });
    return NudgedFactor(total);
  };

  Matrix sample = allocate(calibration.X.rows, features());
  map(calibration.X, view(sample));
  sample.array().rowwise() -= centre * s.units;
  const Matrix targets = indicator_targets(calibration.labels, s.counts);

  // Where the fit interpolates, residuals and remainders both vanish; this ridge takes their limit.
  const double trace = (s.within().diagonal() * s.units.square()).sum() + between.squaredNorm();
  const double least_ridge = 1e-9 * trace / std::max(penalty_.trace(), 1e-300);
  std::vector<Regression> results;
  for (const double alpha : alphas) {
    NudgedFactor factor = factor_with(alpha);
    Matrix half = factor.solve_lower(between);
    const Matrix weights = factor.solve_upper(half);

    Regression& result = results.emplace_back();
    result.coefficients = orthonormal_.size() == 0 ? weights : product(weights, orthonormal_);
    result.intercepts = -product_transposed((centre * s.units).matrix(), weights);
    result.explained = gram(transposed(view(half)));
    result.noise = 1e3 * kEpsilon;
    if (alpha < least_ridge) {
      factor = factor_with(least_ridge);
      half = factor.solve_lower(between);
    }
    const Matrix whitened = factor.solve_lower(sample);
    result.residuals = targets - product_transposed(whitened, half);
    result.remainders = 1 - 1 / count - squared_row_norms(whitened);
  }
  return results;
}

}  // namespace dafast::detail
