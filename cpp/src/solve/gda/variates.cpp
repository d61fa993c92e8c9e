#include "solve/gda/variates.hpp"

#include "solve/lda.hpp"

namespace dafast::detail {
namespace {

bool is_exact_in_float32(Span<const double> values) {
  return std::all_of(values.begin(), values.end(),
                     [](double x) { return std::abs(x) < 1e38 && float(x) == x; });
}

/// Fisher's axes among the variates, whose class means and scatter the regression implies.
LinearSolution solve_on(const Variates& variates, const Vector& counts,
                        const std::vector<double>& priors) {
  Statistics s;
  s.per_class = s.by_class = false;
  s.resize(counts.size(), variates.explained.size());
  s.counts = s.squared_weights = s.rows = counts;
  s.means = scale_rows(scale_rows(variates.mixes, variates.explained).transpose(),
                       inverse_or_zero(counts.sqrt()));
  s.scatters[0].square = (variates.explained * variates.unexplained).matrix().asDiagonal();
  LinearOptions options;
  options.priors = priors;
  RankPolicy::Options rank;
  rank.tol = options.tol;
  rank.is_regularized = true;
  RowGramCache cache;
  // A diagonal scatter raises no question.
  return std::get<LinearSolution>(solve_lda(RankPolicy(s, rank), options, Answers(false), cache));
}

}  // namespace

Variates::Variates(const Regression& regression) {
  constexpr double kWeakest = 1e-10;      // Relative to the first variate.
  constexpr double kLargestNoise = 1e-6;  // The estimate of the noise is a generous bound.
  Spectrum spectrum = symmetric_eigen(regression.explained);
  const double floor =
      std::max(kWeakest * spectrum.values[0], std::min(regression.noise, kLargestNoise));
  spectrum.truncate(spectrum.count_above(floor));
  if (spectrum.values.size() == 0)
    spectrum = {Vector::Zero(1), zeros(1, regression.explained.rows())};
  mixes = std::move(spectrum.vectors);
  explained = spectrum.values.min(1);
  unexplained = (1 - explained > kCollapsed).select(1 - explained, 0.0);
}

KernelAxes::KernelAxes(KernelForm form, const Regression& regression, const Vector& counts,
                       const KernelOptions& options)
    : variates_(regression), form_(std::move(form)) {
  const LinearSolution head = solve_on(variates_, counts, options.priors);
  const LinearForm& linear = std::get<LinearForm>(head.model.form);
  from_outputs_.weights = product(linear.axes->weights, variates_.mixes);
  from_outputs_.bias = bias_about(*linear.axes, linear.origin, Vector::Zero(linear.origin.size()));
  form_.axes.weights = product(from_outputs_.weights, regression.coefficients);
  form_.axes.bias = project(regression.intercepts.matrix());
  static_cast<FitRecord&>(record_) = head.record;
  record_.options = options;
}

Matrix KernelAxes::project(const Matrix& outputs) const {
  return product_transposed(outputs, from_outputs_.weights).array().rowwise() + from_outputs_.bias;
}

Solution<KernelRecord> KernelAxes::calibrated(double temperature) const {
  require(form_.axes.weights.allFinite() && std::isfinite(temperature),
          "the kernel fit overflowed; rescale the data or raise alpha");
  KernelForm form = form_;
  form.class_scores = nearest_centroid(record_.centroids, record_.priors, temperature);
  Solution<KernelRecord> solution{{std::move(form), form_.origin.size()}, record_};
  solution.model.n_components = kept_axes(record_.options.n_components, record_.eigenvalues.size());
  solution.model.is_float32 = form_.support && is_exact_in_float32(form_.origin) &&
                              is_exact_in_float32(form_.support->values) &&
                              is_exact_in_float32(form_.support->dense);
  solution.record.temperature = temperature;
  return solution;
}

}  // namespace dafast::detail
