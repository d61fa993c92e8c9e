// From data to a regression, and from the regression through LDA's solver to a model.

#include <cmath>

#include "gda/calibration.hpp"
#include "gda/model.hpp"
#include "gda/regression.hpp"
#include "linalg/product.hpp"
#include "models/linear.hpp"
#include "statistics/row_pass.hpp"

namespace dafast {
namespace {

using namespace detail;

void check(const KernelOptions& options, Span<const double> alphas) {
  require(!alphas.empty(), "alphas is empty");
  for (const double alpha : alphas)
    require(alpha >= 0 && alpha < kInfinity, "alpha is ", alpha,
            "; it must be finite and not negative");
  require(options.n_landmarks >= 0, "n_landmarks is ", options.n_landmarks);
}

void check_classes(const KernelOptions& options, const Vector& counts) {
  resolve_priors(counts, options.priors);
  require(options.n_components >= 0 && options.n_components < counts.size(),
          "n_components cannot be larger than n_classes - 1 = ", counts.size() - 1, "; got ",
          options.n_components);
}

void check_precomputed(const Input& X, Span<const Index> rows) {
  check_finite(X);
  require(X.rows == X.cols, "a precomputed kernel must be square at fit, but it is ", X.rows, " x ",
          X.cols);
  // Only one triangle is used, so compare a few rows with their columns.
  const Indices sample{rows[0], rows[rows.size / 3], rows[rows.size / 2], rows[rows.size - 1]};
  const Matrix values = gather_rows(X, sample);
  for (std::size_t a = 0; a < sample.size(); ++a) {
    const double allowed = 1e-4 * values.row(a).cwiseAbs().maxCoeff();
    for (std::size_t b = 0; b < a; ++b) {
      require(!(std::abs(values(a, sample[b]) - values(b, sample[a])) > allowed),
              "a precomputed kernel must be symmetric, but entries (", sample[a], ", ", sample[b],
              ") and (", sample[b], ", ", sample[a], ") differ");
    }
  }
}

KernelOptions with_gamma(KernelOptions options, const Input& X) {
  const bool unused =
      options.kernel.kind == Kernel::Kind::linear || options.kernel.kind >= Kernel::Kind::cosine;
  if (!options.kernel.gamma) options.kernel.gamma = unused ? 1 : scale_gamma(X);
  return options;
}

/// Some rows of a dataset, held by value.
class Sample {
 public:
  Sample(const Dataset& data, const Indices& rows)
      : values_(OwnedRows::gather(data.X, rows)), classes_(data.n_classes) {
    for (const Index row : rows) {
      labels_.push_back(data.labels[row]);
      if (!data.weights.empty()) weights_.push_back(data.weights[row]);
    }
  }

  /// The rows, each weighted by how often it occurs in the data.
  static Sample with_copies(const Dataset& data, const Indices& rows) {
    Sample sample(data, rows);
    sample.weights_ = count_copies(sample.dataset(), data);
    return sample;
  }

  Dataset dataset() const { return {values_.input(), labels_, classes_, weights_}; }

 private:
  OwnedRows values_;
  Index classes_;
  std::vector<std::int32_t> labels_;
  std::vector<double> weights_;
};

/// `fitted`, if given, receives the scores of the support rows.
KernelModel build(std::shared_ptr<const SupportRows> basis, const Regression& regression,
                  const Vector& counts, const Dataset& calibration, KernelOptions options,
                  double alpha, Matrix* fitted = nullptr) {
  const Variates variates(regression);
  LinearOptions linear;
  linear.priors = options.priors;
  RowGramCache cache;
  const std::shared_ptr<const LinearState> head =
      solve(variates.statistics(counts), linear, {}, cache);
  const Matrix to_axes = product(head->axes->weights(), view(variates.mixes));
  const Vector offsets = head->axes->intercepts();
  const auto project = [&](const Matrix& outputs) -> Matrix {
    return product_transposed(outputs, to_axes).array().rowwise() + offsets;
  };

  auto model = std::make_shared<KernelState>();
  options.alpha = alpha;
  model->options = std::move(options);
  model->basis = std::move(basis);
  model->priors = head->priors;
  model->eigenvalues = head->eigenvalues;
  model->centroids = head->centroids;
  model->coefficients = product(to_axes, regression.coefficients);
  model->intercepts = project(regression.intercepts.matrix());
  model->temperature = fit_temperature(
      held_out_likelihoods(regression, variates, calibration, counts), calibration.labels, counts);
  require(model->coefficients.allFinite() && std::isfinite(model->temperature),
          "the kernel fit overflowed; rescale the data or raise alpha");
  model->prepare();
  if (fitted) *fitted = project(regression.fitted).leftCols(model->projection().outputs());
  return KernelModel(std::move(model));
}

std::vector<KernelModel> fit_exactly(const Dataset& data, const Vector& counts,
                                     const KernelOptions& options, Span<const double> alphas,
                                     Array* scores) {
  // The calibration sample goes last, where its leave-one-out values need little of the factor.
  const Indices sample = calibration_rows(data.labels, data.n_classes),
                every = all_rows(data.X.rows);
  Indices rows;
  std::set_difference(every.begin(), every.end(), sample.begin(), sample.end(),
                      std::back_inserter(rows));
  rows.insert(rows.end(), sample.begin(), sample.end());
  const auto basis = std::make_shared<const SupportRows>(options.kernel, data.X, rows, true);
  const std::vector<Regression> regressions =
      regress_exactly(*basis, data, counts, rows, sample.size(), alphas);

  const Sample calibration = Sample::with_copies(data, sample);
  std::vector<KernelModel> models;
  Matrix fitted;
  for (Index i = 0; i < alphas.size; ++i) {
    models.push_back(build(basis, regressions[i], counts, calibration.dataset(), options, alphas[i],
                           scores ? &fitted : nullptr));
  }
  if (!scores) return models;
  Indices positions(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) positions[rows[i]] = i;
  *scores = to_array(gather_rows(view(fitted), positions));
  return models;
}

std::vector<KernelModel> solve_landmarks(const std::shared_ptr<const Landmarks>& landmarks,
                                         const Statistics& statistics, const Dataset& sample,
                                         const KernelOptions& options, Span<const double> alphas) {
  // A landmark that is left out leaves its basis function behind, so it is no fair test, unless
  // nearly every row is a landmark and the fit is nearly exact.
  constexpr std::size_t kFewestRows = 30;
  const Indices others = landmarks->other_rows(sample.X);
  const Sample fair(sample, others.size() < kFewestRows ? all_rows(sample.X.rows) : others);
  const Dataset calibration = fair.dataset();
  const std::vector<Regression> regressions = landmarks->regress(statistics, calibration, alphas);
  const auto basis = std::make_shared<const SupportRows>(landmarks->basis());
  std::vector<KernelModel> models;
  for (Index i = 0; i < alphas.size; ++i)
    models.push_back(
        build(basis, regressions[i], statistics.counts, calibration, options, alphas[i]));
  return models;
}

std::vector<KernelModel> fit_landmarks(const Dataset& data, const KernelOptions& options,
                                       Span<const double> alphas, Array* scores) {
  const Indices rows = landmark_rows(data.X.rows, options.n_landmarks, options.seed);
  const auto landmarks = std::make_shared<const Landmarks>(
      options.kernel, data.X, rows, *std::min_element(alphas.begin(), alphas.end()));
  const Sample sample = Sample::with_copies(data, calibration_rows(data.labels, data.n_classes));
  std::vector<KernelModel> models =
      solve_landmarks(landmarks, landmarks->statistics(data), sample.dataset(), options, alphas);
  if (scores) {
    const Index width = models[0].n_components();
    *scores = {data.X.rows, width, std::vector<double>(data.X.rows * width)};
    models[0].transform(data.X, view(scores->values.data(), data.X.rows, width));
  }
  return models;
}

std::vector<KernelModel> fit(const Dataset& data, const KernelOptions& given,
                             Span<const double> alphas, Array* scores, const Execution& execution) {
  const Scope scope(execution);
  require(data.weights.empty(), "kernel models do not take sample weights");
  const Census census(data);
  check(given, alphas);
  check_classes(given, census.counts);
  if (given.kernel.kind == Kernel::Kind::precomputed)
    check_precomputed(data.X, all_rows(data.X.rows));
  const KernelOptions options = with_gamma(given, data.X);
  return options.n_landmarks > 0 ? fit_landmarks(data, options, alphas, scores)
                                 : fit_exactly(data, census.counts, options, alphas, scores);
}

}  // namespace

KernelModel fit_kernel(const Dataset& data, const KernelOptions& options,
                       const Execution& execution) {
  return fit(data, options, {&options.alpha, 1}, nullptr, execution)[0];
}

KernelModel fit_transform_kernel(const Dataset& data, const KernelOptions& options, Array& scores,
                                 const Execution& execution) {
  return fit(data, options, {&options.alpha, 1}, &scores, execution)[0];
}

std::vector<KernelModel> fit_kernel_path(const Dataset& data, const KernelOptions& options,
                                         Span<const double> alphas, const Execution& execution) {
  return fit(data, options, alphas, nullptr, execution);
}

LandmarkProblem::LandmarkProblem(const Input& landmarks, const KernelOptions& options,
                                 const Execution& execution) {
  const Scope scope(execution);
  check_structure(landmarks, "landmarks");
  require(landmarks.rows > 0 && landmarks.cols > 0, "landmarks is empty");
  check(options, {&options.alpha, 1});
  const Indices rows = all_rows(landmarks.rows);
  if (options.kernel.kind == Kernel::Kind::precomputed) check_precomputed(landmarks, rows);
  options_ = with_gamma(options, landmarks);
  landmarks_ = std::make_shared<const Landmarks>(options_.kernel, landmarks, rows, options.alpha);
}

ClassStatistics LandmarkProblem::statistics(const Dataset& block,
                                            const Execution& execution) const {
  const Scope scope(execution);
  return ClassStatistics(std::make_shared<Statistics>(landmarks_->statistics(block)));
}

KernelModel LandmarkProblem::solve(const ClassStatistics& statistics, const Dataset& calibration,
                                   const Execution& execution) const {
  const Scope scope(execution);
  check_dataset(calibration);
  check_classes(options_, statistics.state()->counts);
  return solve_landmarks(landmarks_, *statistics.state(), calibration, options_,
                         {&options_.alpha, 1})[0];
}

}  // namespace dafast
