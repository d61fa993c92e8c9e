#include "solve/covariance.hpp"

#include <cmath>

#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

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
  const Vector deviations = own.real_deviations;
  const double varying = double((deviations > 0).count()) / deviations.size();
  return std::sqrt(varying) * (deviations > 0).select(deviations, fallback);
}

Vector squared_means_of(const Statistics& statistics, const Vector& weights) {
  Vector sum = Vector::Zero(statistics.features());
  for (Index k = 0; k < statistics.classes(); ++k)
    sum += weights[k] * statistics.means.row(k).array().square();
  return sum;
}

/// What a class's scatter is divided by, or zero if `unbiased` leaves it no freedom.
double class_divisor(const Statistics& s, Index label, bool unbiased) {
  if (!unbiased || s.counts[label] == 0) return s.counts[label];
  const double rows = s.effective_rows(label);
  return s.counts[label] / rows * std::max(rows - 1, 0.0);
}

Vector linear_weights(const Statistics& s, const LinearOptions& options, const Vector& priors) {
  if (!options.pool_by_priors || options.priors.empty())
    return pooling_weights(s, options.unbiased);
  Vector divisors(s.classes());
  for (Index k = 0; k < s.classes(); ++k) divisors[k] = class_divisor(s, k, options.unbiased);
  return priors * inverse_or_zero(divisors);
}

}  // namespace

Covariance::Pool::Pool(const Statistics& source)
    : squared_means(squared_means_of(source, source.counts)) {
  const ScatterSum all = source.within();
  if (!all.is_root() || all.root_rows() >= source.features()) {
    scatter.square = all.lower();
    return;
  }
  for (const Scatter& part : source.scatters) scatter.add(part);
}

Covariance::Covariance(const RankPolicy& policy, Vector class_weights)
    : statistics(&policy.statistics),
      weights{std::move(class_weights)},
      sum(statistics->within(weights.each)) {
  measure(policy, squared_means_of(*statistics, weights.each * statistics->counts));
}

Covariance::Covariance(const RankPolicy& policy, Index label, double own, double common,
                       const Pool* pool)
    : statistics(&policy.statistics), weights{{}, label, own, common}, sum(statistics->features()) {
  const Statistics& s = *statistics;
  sum.add(own, s.scatters[label]);
  Vector squared_means = own * s.counts[label] * s.means.row(label).array().square();
  if (pool) {
    sum.add(common, pool->scatter);
    squared_means += common * pool->squared_means;
  }
  measure(policy, squared_means);
}

void Covariance::measure(const RankPolicy& policy, const Vector& squared_means) {
  deviations = sum.diagonal().sqrt();
  magnitudes = (squared_means + deviations.square()).sqrt();
  real_deviations = policy.real_deviations(deviations, magnitudes);
  target = Vector::Zero(deviations.size());
}

Vector Covariance::spreads() const {
  const Vector added = ridge();
  return hypot(std::sqrt(keep) * (added > 0).select(deviations, real_deviations), added);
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

Vector pooling_weights(const Statistics& s, bool unbiased) {
  const double rows = s.effective_rows();
  const double freedom = unbiased ? rows - s.classes_seen() : rows;
  require(freedom > 0,
          "unbiased needs the sample weights to count for more rows than there are classes");
  return Vector::Constant(s.classes(), rows / s.counts.sum() / freedom);
}

Covariance plain_covariance(const RankPolicy& policy) {
  return {policy, pooling_weights(policy.statistics, false)};
}

Covariance class_covariance(const RankPolicy& policy, Index label) {
  return {policy, label, 1 / policy.statistics.counts[label]};
}

Covariance pooled_covariance(const RankPolicy& policy, const LinearOptions& options,
                             const Vector& priors, const Vector& amounts) {
  const Statistics& statistics = policy.statistics;
  const Vector weights = linear_weights(statistics, options, priors);
  const Shrinkage& shrinkage = options.shrinkage;
  if (shrinkage.rule != Shrinkage::Rule::ledoit_wolf_per_class) {
    Covariance covariance(policy, weights);
    covariance.amount = amounts[0];
    covariance.keep = 1 - amounts[0];
    const bool identity =
        shrinkage.rule == Shrinkage::Rule::fixed && shrinkage.target == Shrinkage::Target::identity;
    if (covariance.amount > 0)
      covariance.target = identity ? identity_target(covariance.deviations, statistics.units)
                                   : covariance.real_deviations;
    return covariance;
  }
  const Vector pooled = plain_covariance(policy).real_deviations;
  Covariance covariance(policy, weights * (1 - amounts));
  for (const Index k : where(amounts > 0)) {
    const Vector target = standardized_target(class_covariance(policy, k), pooled);
    covariance.target += weights[k] * statistics.counts[k] * amounts[k] * target.square();
  }
  covariance.target = covariance.target.sqrt();
  covariance.amount = 1;
  return covariance;
}

ClassCovariances::ClassCovariances(const RankPolicy& policy, const QuadraticOptions& options)
    : policy_(policy), options_(options), fallback_(plain_covariance(policy).real_deviations) {
  if (options.pooling > 0) {
    pool_.emplace(policy.statistics);
    common_weight_ = options.pooling * pooling_weights(policy.statistics, options.unbiased)[0];
  }
  if ((fallback_ == 0).any())
    fallback_ = (fallback_ > 0).select(fallback_, kSeparatorSpread * policy.between_spreads());
}

double ClassCovariances::own_weight(Index label) const {
  const double divisor = class_divisor(policy_.statistics, label, options_.unbiased);
  return divisor > 0 ? (1 - options_.pooling) / divisor : 0;
}

Covariance ClassCovariances::of(Index label, double shrinkage) const {
  Covariance covariance(policy_, label, own_weight(label), common_weight_,
                        pool_ ? &*pool_ : nullptr);
  covariance.keep = 1 - shrinkage;
  covariance.amount = shrinkage;
  if (shrinkage > 0 && options_.shrinkage.rule != Shrinkage::Rule::fixed) {
    covariance.target = standardized_target(covariance, fallback_);
  } else if (shrinkage > 0 && options_.shrinkage.target == Shrinkage::Target::diagonal) {
    const Vector own = covariance.real_deviations;
    covariance.target = (own > 0).select(own, fallback_);
  } else if (shrinkage > 0) {
    const bool varies = (covariance.real_deviations > 0).any();
    covariance.target =
        identity_target(varies ? covariance.deviations : fallback_, policy_.statistics.units);
  }
  if (const double reg = options_.reg_param; reg > 0) {
    covariance.target =
        hypot(std::sqrt(1 - reg) * covariance.ridge(), std::sqrt(reg) / policy_.statistics.units);
    covariance.keep *= 1 - reg;
    covariance.amount = 1;
  }
  return covariance;
}

}  // namespace dafast::detail
