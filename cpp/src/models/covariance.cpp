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

Vector squared_means_of(const Statistics& statistics, const Vector& weights) {
  Vector sum = Vector::Zero(statistics.features());
  for (Index k = 0; k < statistics.classes(); ++k)
    sum += weights[k] * statistics.means.row(k).array().square();
  return sum;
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

Covariance::Covariance(const Statistics& source, Vector class_weights)
    : statistics(&source), sum(source.within(class_weights)), weights_(std::move(class_weights)) {
  measure(squared_means_of(source, weights_ * source.counts));
}

Covariance::Covariance(const Statistics& source, Index label, double own, double common,
                       const Pool* pool)
    : statistics(&source), sum(source.features()), label_(label), own_(own), common_(common) {
  sum.add(own, source.scatters[label]);
  Vector squared_means = own * source.counts[label] * source.means.row(label).array().square();
  if (pool) sum.add(common, pool->scatter), squared_means += common * pool->squared_means;
  measure(squared_means);
}

void Covariance::measure(const Vector& squared_means) {
  deviations = sum.diagonal().sqrt();
  rounding = statistics->precision * (squared_means + deviations.square()).sqrt();
  target = Vector::Zero(deviations.size());
}

Vector Covariance::weights() const {
  if (weights_.size() > 0) return weights_;
  Vector all = Vector::Constant(statistics->classes(), common_);
  all[label_] += own_;
  return all;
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
               to_array(scale_columns(directions, s.units.inverse())), to_std(weights())});
  require(measured.rows == directions.rows() && measured.cols == measured.rows,
          "the second pass returned the wrong shape");
  return as_matrix(measured);
}

const Matrix& RowGramCache::get(const Covariance& covariance, const Vector& scale) {
  Vector weights = covariance.sum.row_weights();
  if (scale_.size() == 0 || weights_.size() != weights.size() || (scale_ != scale).any() ||
      (weights_ != weights).any()) {
    gram_ = covariance.sum.row_gram(scale);
    weights_ = std::move(weights), scale_ = scale;
  }
  return gram_;
}

Vector resolve_priors(const Vector& counts, const std::vector<double>& priors) {
  const Index seen = (counts > 0).count();
  require(seen >= 2, "The number of classes has to be greater than one; got ", seen, " class",
          seen == 1 ? "" : "es");
  if (priors.empty()) return counts / counts.sum();
  require(Index(priors.size()) == counts.size(), "priors has ", priors.size(),
          " entries but y has ", counts.size(), " classes");
  Vector given = to_vector(priors);
  require(given.allFinite() && (given >= 0).all(), "priors must be non-negative and finite");
  given = (counts > 0).select(given, 0.0);
  require(given.sum() > 0 && given.sum() < kInfinity,
          "priors must have a positive, finite sum over the classes that have rows");
  return given / given.sum();
}

void check_shares(const QuadraticOptions& options) {
  for (const auto& [name, value] :
       {std::pair{"pooling", options.pooling}, {"reg_param", options.reg_param}}) {
    require(value >= 0 && value <= 1, name, " is ", value, "; it must lie in [0, 1]");
  }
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
  return {statistics, label, 1 / statistics.counts[label]};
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
  if (options.pooling > 0) {
    pool_.emplace(statistics);
    common_weight_ = options.pooling * pooling_weights(statistics, options.unbiased)[0];
  }
  if ((fallback_ == 0).any())
    fallback_ = (fallback_ > 0).select(fallback_, kSeparatorSpread * between_spreads(statistics));
}

double ClassCovariances::own_weight(Index label) const {
  const double divisor = statistics_.counts[label] - options_.unbiased;
  return divisor > 0 ? (1 - options_.pooling) / divisor : 0;
}

Covariance ClassCovariances::of(Index label, double shrinkage) const {
  Covariance covariance(statistics_, label, own_weight(label), common_weight_,
                        pool_ ? &*pool_ : nullptr);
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
