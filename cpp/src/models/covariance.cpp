#include "models/covariance.hpp"

#include <cmath>

#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

/// A spread of up to this many roundings is no spread: a sum of shares that should be 1, say.
constexpr double kRoundingsOfNoise = 4;

Vector hypot(const Vector& a, const Vector& b) {
  const Vector plain = (a.square() + b.square()).sqrt();
  return (plain > 1e-140 && plain < 1e140).select(plain, a.max(b));
}

/// The root of the mean variance in the caller's units, expressed in each column's own unit.
Vector identity_target(const Vector& deviations, const Vector& units) {
  const double largest = (deviations > 0).select(units, 0.0).maxCoeff();
  if (largest == 0) return Vector::Zero(units.size());
  const Vector relative = (deviations > 0).select(deviations * (units / largest), 0.0);
  return std::sqrt(relative.square().mean()) * (largest / units);
}

/// The target of Ledoit and Wolf for standardized columns: the identity times their mean variance.
Vector standardized_target(const Covariance& own, const Vector& fallback) {
  const Vector deviations = own.real_deviations();
  const double varying = double((deviations > 0).count()) / deviations.size();
  return std::sqrt(varying) * (deviations > 0).select(deviations, fallback);
}

}  // namespace

Covariance::Covariance(const Statistics& source, Vector class_weights)
    : statistics(&source),
      weights(std::move(class_weights)),
      sum(source.within(weights)),
      deviations(sum.diagonal().sqrt()),
      rounding(Vector::Zero(source.features())),
      target(rounding) {
  const Vector mass = weights * source.counts;
  for (Index k = 0; k < source.classes(); ++k) {
    if (mass[k] > 0) rounding += mass[k] * source.means.row(k).array().square();
  }
  rounding = source.precision * (rounding + deviations.square()).sqrt();
}

Vector Covariance::real_deviations() const {
  return (deviations > kRoundingsOfNoise * rounding).select(deviations, 0.0);
}

Vector Covariance::spreads() const {
  const Vector added = ridge();
  return hypot(std::sqrt(keep) * (added > 0).select(deviations, real_deviations()), added);
}

Matrix Covariance::matrix() const {
  Matrix whole = sum.whole();
  const Vector& units = statistics->units;
  whole = scale_rows(scale_columns(std::move(whole), keep * units), units);
  whole.diagonal() += (ridge() * units).square().matrix().transpose();
  return whole;
}

Matrix Covariance::times(const Matrix& directions) const {
  const Vector& units = statistics->units;
  const Matrix own = scale_columns(directions, units);
  const Matrix ridged = scale_columns(scale_columns(own, ridge()), ridge());
  return scale_columns(keep * sum.times(own) + ridged, units);
}

Matrix Covariance::project_sum(const Matrix& directions, const Revisit& revisit) const {
  if (sum.is_root() || !revisit) return sum.project(directions);
  const Statistics& s = *statistics;
  const Array measured =
      revisit({SecondPass::Kind::projected_scatter, to_array(scale_columns(s.means, s.units)),
               to_array(scale_columns(directions, s.units.inverse())), to_std(weights)});
  require(measured.rows == directions.rows() && measured.cols == measured.rows,
          "the second pass returned the wrong shape");
  return as_matrix(measured);
}

const Matrix& RowGramCache::get(const Covariance& covariance, const Vector& scale) {
  if (scale_.size() == 0 || (scale_ != scale).any() || (weights_ != covariance.weights).any()) {
    gram_ = covariance.sum.row_gram(scale);
    weights_ = covariance.weights, scale_ = scale;
  }
  return gram_;
}

Vector resolve_priors(const Statistics& statistics, const std::vector<double>& priors) {
  const Index seen = statistics.classes_seen();
  require(seen >= 2, "The number of classes has to be greater than one; got ", seen, " class",
          seen == 1 ? "" : "es");
  if (priors.empty()) return statistics.counts / statistics.counts.sum();
  require(Index(priors.size()) == statistics.classes(), "priors has ", priors.size(),
          " entries but y has ", statistics.classes(), " classes");
  Vector given = to_vector(priors);
  require(given.allFinite() && (given >= 0).all(), "priors must be non-negative and finite");
  given = (statistics.counts > 0).select(given, 0.0);
  require(given.sum() > 0 && given.sum() < kInfinity,
          "priors must have a positive, finite sum over the classes that have rows");
  return given / given.sum();
}

void check_shrinkage(const Shrinkage& shrinkage) {
  require(shrinkage.amount >= 0 && shrinkage.amount <= 1, "shrinkage is ", shrinkage.amount,
          "; it must lie in [0, 1]");
}

Vector pooling_weights(const Statistics& statistics, bool unbiased) {
  const double divisor = statistics.counts.sum() - unbiased * statistics.classes_seen();
  require(divisor > 0,
          "unbiased needs the sample weights to sum to more than the number of classes");
  return Vector::Constant(statistics.classes(), 1 / divisor);
}

Vector pooling_weights(const Statistics& statistics, const LinearOptions& options,
                       const Vector& priors) {
  if (!options.pool_by_priors || options.priors.empty())
    return pooling_weights(statistics, options.unbiased);
  return priors * inverse_or_zero(statistics.counts - options.unbiased);
}

Vector between_spreads(const Statistics& statistics) {
  const Vector shares = statistics.counts / statistics.counts.sum(),
               centre = statistics.centre(shares);
  const Vector spreads =
      weighted_sum(statistics.means_from(centre).array().square(), shares).sqrt();
  return (spreads > kRoundingsOfNoise * statistics.precision * centre.abs()).select(spreads, 0.0);
}

Covariance class_covariance(const Statistics& statistics, Index label) {
  Vector weights = Vector::Zero(statistics.classes());
  weights[label] = 1 / statistics.counts[label];
  return {statistics, std::move(weights)};
}

Covariance pooled_covariance(const Statistics& statistics, const LinearOptions& options,
                             const Vector& priors, const Vector& amounts) {
  const Vector weights = pooling_weights(statistics, options, priors);
  const Shrinkage& shrinkage = options.shrinkage;
  if (shrinkage.rule != Shrinkage::Rule::ledoit_wolf_per_class) {
    Covariance covariance(statistics, weights);
    covariance.amount = amounts[0];
    covariance.keep = 1 - amounts[0];
    const bool identity =
        shrinkage.rule == Shrinkage::Rule::fixed && shrinkage.target == Shrinkage::Target::identity;
    if (covariance.amount > 0)
      covariance.target = identity ? identity_target(covariance.deviations, statistics.units)
                                   : covariance.real_deviations();
    return covariance;
  }
  const Vector pooled =
      Covariance(statistics, pooling_weights(statistics, false)).real_deviations();
  Covariance covariance(statistics, weights * (1 - amounts));
  for (const Index k : where(amounts > 0)) {
    const Vector target = standardized_target(class_covariance(statistics, k), pooled);
    covariance.target += weights[k] * statistics.counts[k] * amounts[k] * target.square();
  }
  covariance.target = covariance.target.sqrt();
  covariance.amount = 1;
  return covariance;
}

ClassCovariances::ClassCovariances(const Statistics& statistics, const QuadraticOptions& options)
    : statistics_(statistics),
      options_(options),
      fallback_(Covariance(statistics, pooling_weights(statistics, false)).real_deviations()) {
  if ((fallback_ == 0).any())
    fallback_ = (fallback_ > 0).select(fallback_, kSeparatorSpread * between_spreads(statistics));
}

Covariance ClassCovariances::of(Index label, double shrinkage) const {
  Vector weights = Vector::Zero(statistics_.classes());
  if (options_.pooling > 0)
    weights = options_.pooling * pooling_weights(statistics_, options_.unbiased);
  const double divisor = statistics_.counts[label] - options_.unbiased;
  if (divisor > 0) weights[label] += (1 - options_.pooling) / divisor;

  Covariance covariance(statistics_, std::move(weights));
  covariance.keep = 1 - shrinkage;
  covariance.amount = shrinkage;
  if (shrinkage > 0 && options_.shrinkage.rule != Shrinkage::Rule::fixed) {
    covariance.target = standardized_target(covariance, fallback_);
  } else if (shrinkage > 0 && options_.shrinkage.target == Shrinkage::Target::diagonal) {
    const Vector own = covariance.real_deviations();
    covariance.target = (own > 0).select(own, fallback_);
  } else if (shrinkage > 0) {
    const bool varies = (covariance.real_deviations() > 0).any();
    covariance.target =
        identity_target(varies ? covariance.deviations : fallback_, statistics_.units);
  }
  if (const double reg = options_.reg_param; reg > 0) {
    covariance.target =
        hypot(std::sqrt(1 - reg) * covariance.ridge(), std::sqrt(reg) / statistics_.units);
    covariance.keep *= 1 - reg;
    covariance.amount = 1;
  }
  return covariance;
}

}  // namespace dafast::detail
