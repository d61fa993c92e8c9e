// Fisher's criterion, solved without a d x d eigen-problem: whiten the K class means, and take
// their singular vectors.

#include "models/linear.hpp"
#include "models/shrinkage.hpp"
#include "models/whitening.hpp"

namespace dafast::detail {
namespace {

/// Axes weaker than this, relative to the first, are rounding.
constexpr double kWeakestAxis = 1e-11;

void check(const Statistics& s, const LinearOptions& options) {
  require(s.observations > s.classes_seen(),
          "The number of samples must be more than the number of classes; both are ",
          s.classes_seen());
  require(options.tol >= 0, "tol is ", options.tol, "; it must not be negative");
  const Index most = std::min(s.features(), s.classes() - 1);
  for (const auto& [name, count] : {std::pair{"n_components", options.n_components},
                                    {"n_predict_components", options.n_predict_components}}) {
    require(count >= 0 && count <= most, name,
            " cannot be larger than min(n_features, n_classes - 1) = ", most, "; got ", count);
  }
  require(s.per_class || !options.needs_class_scatter(),
          "shrinkage='auto', and priors with solver 'lsqr' or 'eigen', need statistics with "
          "per_class=True");
}

/// How many axes the class means differ along by more than their own rounding in float64.
Index real_axes(const Spectrum& between, const Whitening& whitening) {
  const Statistics& s = *whitening.covariance().statistics;
  const Vector noise = (kEpsilon / s.precision * whitening.covariance().rounding *
                        inverse_or_zero(whitening.spreads()))
                           .square();
  if (between.count_above(noise.mean()) == between.values.size()) return between.values.size();
  // A column whose means are all equal adds no noise, however large it is.
  return between.count_above((between_spreads(s) > 0).select(noise, 0.0).mean());
}

/// Turns each axis so that the first class whose centroid is not zero lies on its negative side.
void fix_signs(Matrix& directions, Matrix& centroids) {
  Vector signs = Vector::Zero(centroids.cols()), largest = signs;
  for (Index k = 0; k < centroids.rows(); ++k)
    largest = largest.max(centroids.row(k).array().abs());
  for (Index axis = 0; axis < signs.size(); ++axis) {
    Index k = 0;
    while (std::abs(centroids(k, axis)) < 1e-9 * largest[axis]) ++k;
    signs[axis] = centroids(k, axis) > 0 ? -1 : 1;
  }
  directions = scale_rows(std::move(directions), signs);
  centroids = scale_columns(std::move(centroids), signs);
}

}  // namespace

void LinearState::set_maps(const View<const double>& axis_weights, Vector axis_bias,
                           const View<const double>& score_weights, Vector score_bias) {
  axes.emplace(axis_weights, kept_axes(options.n_components, axis_weights.rows), origin,
               std::move(axis_bias), spreads);
  scores.emplace(score_weights, score_weights.rows, origin, std::move(score_bias), spreads);
}

std::shared_ptr<LinearState> solve(std::shared_ptr<const Statistics> statistics,
                                   const LinearOptions& options, const Revisit& revisit,
                                   RowGramCache& cache) {
  const Statistics& s = *statistics;
  auto model = std::make_shared<LinearState>();
  model->options = options;
  model->statistics = std::move(statistics);
  const Vector& priors = model->priors = resolve_priors(s.counts, options.priors);
  check(s, options);
  model->shrinkage = estimate_shrinkage(s, options.shrinkage, revisit);

  Covariance covariance = pooled_covariance(s, options, priors, model->shrinkage);
  const Whitening::Space space = Whitening::best_space(covariance);
  Whitening whitening(std::move(covariance), space, options.tol, revisit, cache);
  if (whitening.trusts_separators()) whitening.add_separators();
  model->rank = whitening.rank();
  model->collinear_columns = whitening.collinear_columns();
  model->spreads = whitening.spreads() * s.units;

  // The origin is the rounded centre; `centre` is what the rounding left.
  const Vector origin = s.centre(priors);
  model->origin = origin * s.units;
  Matrix whitened_means = whitening.apply(s.means_from(origin));
  const Vector centre = weighted_sum(whitened_means, priors);
  whitened_means.array().rowwise() -= centre;

  Spectrum between = right_singular(scale_rows(whitened_means, priors.sqrt()), kWeakestAxis);
  between.truncate(
      std::min({real_axes(between, whitening), s.features(), (priors > 0).count() - 1}));
  model->centroids = product_transposed(whitened_means, between.vectors);
  fix_signs(between.vectors, model->centroids);
  const double count = s.counts.sum();
  model->eigenvalues = between.values * (options.unbiased ? count / (count - s.classes_seen()) : 1);

  if (options.n_predict_components > 0) {
    const Index used = kept_axes(options.n_predict_components, between.values.size());
    whitened_means =
        product(view(model->centroids.leftCols(used)), view(between.vectors.topRows(used)));
  }
  // One pass back through the whitening serves both the axes and the scores.
  const Index axes = between.values.size();
  Vector bias = -product_transposed(centre.matrix(), whitened_means).array() -
                squared_row_norms(whitened_means) / 2 + log_of(priors);
  Matrix both = std::move(whitened_means);
  both.conservativeResize(s.classes() + axes, Eigen::NoChange);
  both.bottomRows(axes) = between.vectors;
  const Matrix weights =
      scale_columns(whitening.apply_transposed(std::move(both)), s.units.inverse());
  require(std::isfinite(weights.sum()),
          "the spread of some column is too small to divide by; rescale the data");
  model->set_maps(view(weights.bottomRows(axes)),
                  -product_transposed(centre.matrix(), between.vectors),
                  view(weights.topRows(s.classes())), std::move(bias));
  return model;
}

}  // namespace dafast::detail
