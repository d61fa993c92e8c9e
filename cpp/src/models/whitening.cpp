#include "models/whitening.hpp"

#include <cmath>

#include "models/from_rows.hpp"

namespace dafast::detail {
namespace {

// The smallest standardized eigenvalue at which one pass and a Cholesky factorization leave the
// posteriors ten digits in float64, and five with products in float32.
constexpr double kDoubleSuffices = 1e-6, kSingleSuffices = 3e-3;
/// How far `Cholesky::smallest_eigenvalue` may overshoot.
constexpr double kEstimateMargin = 20;
/// Relative to the largest eigenvalue: what rounding leaves of a zero one, in the squared matrix
/// and after measuring again; and where the squared matrix alone puts posteriors 1e-4 off.
constexpr double kSquaredNoise = 16 * kEpsilon, kMeasuredNoise = 1e-24,
                 kOnePassSuffices = 2e4 * kEpsilon;

Matrix side_by_side(Matrix left, const Matrix& right) {
  if (right.cols() == 0) return left;
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

}  // namespace

Whitening::Whitening(Covariance covariance, Space space, double tol, const Revisit& revisit,
                     RowGramCache& cache)
    : covariance_(std::move(covariance)),
      ridge_(covariance_.has_ridge()),
      form_(space == Space::features ? Form::features
            : ridge_                 ? Form::rows_with_ridge
                                     : Form::rows),
      spreads_(covariance_.spreads()),
      scale_(inverse_or_zero(form_ == Form::rows_with_ridge ? covariance_.ridge() : spreads_)),
      separators_(0, spreads_.size()) {
  if (ridge_) tol = 0;
  space == Space::rows ? factor_rows(tol, cache) : factor_features(tol, revisit);
}

Whitening::Space Whitening::best_space(const Covariance& covariance) {
  return covariance.sum.is_root() && covariance.sum.root_rows() < covariance.sum.features()
             ? Space::rows
             : Space::features;
}

bool Whitening::try_cholesky(Cholesky matrix, double needed) {
  if (!matrix.factor()) return false;
  const double smallest = matrix.smallest_eigenvalue();
  if (smallest < needed) return false;
  root_ = InverseRoot(std::move(matrix), smallest);
  return true;
}

void Whitening::factor_features(double tol, const Revisit& revisit) {
  const Covariance& c = covariance_;
  const Vector scatter_scale = std::sqrt(c.keep) * scale_;
  const Vector added = (scale_ > 0).select((c.ridge() * scale_).square(), 0.0);
  const Vector noise = (added > 0).select(0.0, (c.rounding * scale_).square());
  const bool single = c.statistics->single_products;
  const double needed = std::max({single ? kSingleSuffices : kDoubleSuffices,
                                  kEstimateMargin * tol * tol, kEstimateMargin * noise.maxCoeff()});
  Matrix lower = c.sum.lower();
  // A column that is left out stands in the factor as a row of the identity.
  if (try_cholesky(Cholesky(lower, scatter_scale, (scale_ > 0).select(added, 1.0)), needed)) {
    root_.rank = (scale_ > 0).count();
    return;
  }
  if (single)
    fail<DoubleNeeded>(
        "the statistics of a float32 fit are too coarse for data this near to singular; fit again "
        "on all rows");

  lower = scale_rows(scale_columns(std::move(lower), scatter_scale), scatter_scale);
  lower.diagonal() += added.matrix().transpose();
  const bool measurable = revisit || c.sum.is_root();
  const Remeasure remeasure = [&](const Matrix& directions) -> Matrix {
    Matrix projected = c.project_sum(scale_columns(directions, scatter_scale), revisit);
    if (ridge_) projected += product_transposed(scale_columns(directions, added), directions);
    return projected;
  };
  const Spectrum spectrum =
      measurable ? graded_eigen(lower, remeasure, std::max(tol * tol / 2, kMeasuredNoise))
                 : symmetric_eigen(lower);
  const double largest = std::max(spectrum.values[0], 0.0);
  Vector floors(scale_.size());
  for (Index i = 0; i < floors.size(); ++i)
    floors[i] = (spectrum.vectors.row(i).array().square() * noise).sum();
  root_ = InverseRoot(
      spectrum,
      floors.max(std::max(tol * tol, largest * (measurable ? kMeasuredNoise : kSquaredNoise))));
  // Rounding still couples the strong directions with the very weak, which one more pass undoes.
  if (measurable && root_.smallest < kOnePassSuffices * largest)
    root_.polish(remeasure(root_.matrix()));
  if (!measurable && root_.smallest < kOnePassSuffices * largest) {
    fail<RowsNeeded>("the covariance has condition number ", largest / root_.smallest,
                     ", too large for one pass over the rows; use fit, or regularize the model");
  }
}

void Whitening::factor_rows(double tol, RowGramCache& cache) {
  const Covariance& c = covariance_;
  const Index rows = c.sum.root_rows();
  const double factor = ridge_ ? c.keep / c.amount : c.keep;
  const Vector gram_scale = ridge_ ? inverse_or_zero(c.target) : scale_;
  Matrix gram = factor * cache.get(c, gram_scale);
  if (ridge_) gram.diagonal().array() += 1;
  if (rows == 0) return;
  const double typical = gram.trace() / rows;
  const double floor = ridge_ ? 0 : std::max(tol * tol, (c.rounding * scale_).square().mean());
  if (try_cholesky(Cholesky(gram), std::max(kDoubleSuffices * typical, kEstimateMargin * floor)))
    return;

  const Remeasure remeasure = [&](const Matrix& mixes) -> Matrix {
    Matrix projected = factor * c.sum.combined_gram(mixes, gram_scale);
    if (ridge_) projected.diagonal().array() += 1;
    return projected;
  };
  const Spectrum spectrum = graded_eigen(gram, remeasure, std::max(floor / 2, kMeasuredNoise));
  // Below this, Z x no longer resolves a direction.
  const double resolved = ridge_ ? 0 : kMeasuredNoise * spectrum.values[0];
  root_ = InverseRoot(spectrum, Vector::Constant(rows, std::max(floor, resolved)));
  if (!ridge_ && root_.smallest < kDoubleSuffices * typical) factor_in_row_basis();
}

/// G^-1 divides rounding by the square of the smallest singular value. In an orthonormal basis of
/// the kept directions, strong ones first, the covariance is nearly diagonal and loses nothing.
void Whitening::factor_in_row_basis() {
  const auto factor_gram = [](const Matrix& columns) {
    Cholesky factor(gram(view(columns)));
    if (!factor.factor()) fail<SingularMatrix>("the rows are dependent to rounding; raise tol");
    return factor;
  };
  const Matrix directions = combine(root_.matrix()).transpose();
  row_basis_ = factor_gram(directions).solve_lower(directions).transpose();
  const double largest_dropped = root_.largest_dropped;
  root_ = InverseRoot(factor_gram(correlate(row_basis_).transpose()), root_.smallest);
  root_.largest_dropped = largest_dropped;
  form_ = Form::row_basis;
}

Matrix Whitening::correlate(const Matrix& standardized) const {
  return covariance_.sum.correlate(
      scale_columns(standardized, std::sqrt(covariance_.keep) * scale_));
}

Matrix Whitening::combine(const Matrix& mixes) const {
  return scale_columns(covariance_.sum.combine(mixes), std::sqrt(covariance_.keep) * scale_);
}

Matrix Whitening::whiten(Matrix x) const {
  if (form_ == Form::features) return root_.apply(std::move(x));
  if (form_ == Form::row_basis) return root_.apply(product_transposed(x, row_basis_));
  const Matrix mixes = root_.solve(correlate(x));
  return form_ == Form::rows ? mixes : side_by_side(mixes, x - combine(mixes));
}

Matrix Whitening::whiten_transposed(Matrix whitened) const {
  if (form_ == Form::features) return root_.apply_transposed(std::move(whitened));
  if (form_ == Form::row_basis)
    return product(root_.apply_transposed(std::move(whitened)), row_basis_);
  if (form_ == Form::rows) return combine(root_.solve(std::move(whitened)));
  const Matrix rest = whitened.rightCols(scale_.size());
  return rest +
         combine(root_.solve(whitened.leftCols(covariance_.sum.root_rows()) - correlate(rest)));
}

Matrix Whitening::apply(Matrix x) const {
  const Matrix separated = product_transposed(x, separators_);
  return side_by_side(whiten(scale_columns(std::move(x), scale_)), separated);
}

Matrix Whitening::apply_transposed(Matrix whitened) const {
  const Matrix separated = whitened.rightCols(separators());
  whitened.conservativeResize(Eigen::NoChange, whitened.cols() - separators());
  Matrix x = scale_columns(whiten_transposed(std::move(whitened)), scale_);
  if (separators() > 0) x += product(separated, separators_);
  return x;
}

Matrix Whitening::matrix() const {
  const Index width = apply(zeros(1, scale_.size())).cols();
  return apply_transposed(Matrix::Identity(width, width));
}

Index Whitening::rank() const {
  return form_ == Form::rows_with_ridge ? (scale_ > 0).count() : root_.rank;
}

bool Whitening::one_pass_suffices() const { return root_.smallest >= kDoubleSuffices; }

double Whitening::log_determinant() const {
  const Vector logs = covariance_.statistics->units.log() - scale_.log();
  return root_.log_determinant + 2 * (scale_ > 0).select(logs, 0.0).sum();
}

Indices Whitening::collinear_columns() const {
  constexpr double kTakesPart = 1e-6;  // Of a column's square that lies in the null space.
  if (form_ != Form::features || root_.null_space.rows() == 0) return {};
  const Vector shares =
      weighted_sum(root_.null_space.array().square(), Vector::Ones(root_.null_space.rows()));
  return where(shares > kTakesPart && scale_ > 0);
}

bool Whitening::trusts_separators() const {
  // With n - K < d, some direction separates any labelling. Repeating rows does not change that.
  const Statistics& s = *covariance_.statistics;
  const Index classes = s.classes_seen(), distinct = Index(s.fingerprints.size()) - classes;
  const bool independent_rows =
      !ridge_ && rank() > 0 && rank() == distinct && distinct < s.features();
  return s.observations - classes >= s.features() && !independent_rows;
}

Matrix Whitening::dropped_part(Matrix standardized) const {
  if (form_ == Form::row_basis)
    return standardized - product(product_transposed(standardized, row_basis_), row_basis_);
  if (form_ == Form::rows) return standardized - combine(root_.solve(correlate(standardized)));
  if (form_ == Form::rows_with_ridge || root_.is_triangular())
    return scale_columns(std::move(standardized), (scale_ == 0).cast<double>());
  return product(product_transposed(standardized, root_.null_space), root_.null_space);
}

Index Whitening::add_separators() {
  const Statistics& s = *covariance_.statistics;
  if (rank() == s.features()) return 0;
  const Vector shares = s.counts / s.counts.sum();
  const Vector scale = (spreads_ > 0).select(scale_, inverse_or_zero(between_spreads(s)));
  Matrix means = s.means_from(s.centre(shares));
  means.array().rowwise() -= weighted_sum(means, shares);
  means = scale_rows(scale_columns(std::move(means), scale), shares.sqrt());

  // The means must differ by far more than the rows do, and than the null space is uncertain.
  const double least =
      std::max({1e-4, 100 * std::sqrt(root_.largest_dropped), 1e-9 * means.norm()});
  const Matrix dropped = dropped_part(std::move(means));
  if (dropped.norm() <= least) return 0;
  Spectrum between = right_singular(dropped, 1e-10);
  between.truncate(between.count_above(least * least));
  const Vector variances =
      (kSeparatorSpread * kSeparatorSpread * between.values).max(root_.largest_dropped);
  separators_ = scale_columns(scale_rows(std::move(between.vectors), variances.rsqrt()), scale);
  return separators_.rows();
}

}  // namespace dafast::detail
