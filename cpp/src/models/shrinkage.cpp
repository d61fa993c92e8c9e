#include "models/shrinkage.hpp"

namespace dafast::detail {
namespace {

/// What both estimators need of a correlation matrix R.
struct Correlation {
  Correlation() = default;
  explicit Correlation(const Covariance& covariance)
      : scale(inverse_or_zero(covariance.real_deviations())), trace((scale > 0).count()) {
    if (covariance.sum.is_root()) {
      squared_norm = covariance.sum.row_gram(scale).squaredNorm();
      return;
    }
    const Matrix lower = covariance.sum.lower();
    squared_norm = trace;
    for (Index i = 0; i < lower.rows(); ++i) {
      squared_norm += 2 * (lower.row(i).head(i).array() * scale.head(i) * scale[i]).square().sum();
    }
  }

  Vector scale;
  double trace = 0, squared_norm = 0;
};

/// Ledoit and Wolf (2004), for `columns` standardized columns.
double ledoit_wolf(const Correlation& r, double columns, double count, double fourth_moment) {
  const double dispersion = r.squared_norm - r.trace * r.trace / columns;
  const double error = (fourth_moment / count - r.squared_norm) / count;
  // With one column, or two rows, the true amount is zero and only rounding is left.
  if (columns <= 1 || error * count <= 1e-10 * r.squared_norm) return 0;
  return error < dispersion ? error / dispersion : 1;
}

/// Chen, Wiesel, Eldar and Hero (2010), in scikit-learn's form.
double oracle_approximating(const Correlation& r, double count) {
  if (r.trace <= 1) return 0;
  const double numerator = r.squared_norm + r.trace * r.trace;
  const double denominator = (count + 1) * (r.squared_norm - r.trace);
  return numerator < denominator ? numerator / denominator : 1;
}

Vector fourth_moments(const Statistics& s, const Matrix& scales, const Revisit& revisit) {
  if (!revisit) {
    fail<RowsNeeded>(
        "Ledoit-Wolf shrinkage needs a second pass over rows that statistics do not keep; "
        "use fit, a fixed amount, or 'oas' for LDA");
  }
  const Array sums = revisit(
      {SecondPass::Kind::fourth_moments, to_array(scale_columns(s.means, s.units)),
       to_array(scale_columns(scales, s.units.inverse())), std::vector<double>(s.classes(), 1)});
  require(Index(sums.values.size()) == s.classes(), "the second pass returned the wrong shape");
  return to_vector(sums.values);
}

Vector per_class_amounts(const Statistics& s, const Revisit& revisit) {
  std::vector<Correlation> correlations(s.classes());
  Matrix scales = zeros(s.classes(), s.features());
  const double work =
      s.features() * (s.counts.min(s.features()).square().sum() + 8 * kElementWork * s.classes());
  parallel_for(s.classes(), work, [&](Index k) {
    if (s.counts[k] == 0) return;
    correlations[k] = Correlation(class_covariance(s, k));
    scales.row(k) = correlations[k].scale;
  });
  Vector amounts = fourth_moments(s, scales, revisit);
  for (const Index k : where(s.counts > 0))
    amounts[k] = ledoit_wolf(correlations[k], s.features(), s.counts[k], amounts[k]);
  return amounts;
}

}  // namespace

Vector estimate_shrinkage(const Statistics& s, const Shrinkage& shrinkage, const Revisit& revisit) {
  check_shrinkage(shrinkage);
  if (shrinkage.rule == Shrinkage::Rule::fixed) return Vector::Constant(1, shrinkage.amount);
  if (shrinkage.rule == Shrinkage::Rule::ledoit_wolf_per_class)
    return per_class_amounts(s, revisit);
  const Correlation pooled(Covariance(s, pooling_weights(s, false)));
  const double count = s.counts.sum();
  if (shrinkage.rule == Shrinkage::Rule::oas)
    return Vector::Constant(1, oracle_approximating(pooled, count));
  const double fourth =
      fourth_moments(s, pooled.scale.matrix().replicate(s.classes(), 1), revisit).sum();
  return Vector::Constant(1, ledoit_wolf(pooled, pooled.trace, count, fourth));
}

}  // namespace dafast::detail
