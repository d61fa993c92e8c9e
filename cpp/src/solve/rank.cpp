#include "solve/rank.hpp"

#include <cmath>

#include "dafast/linear.hpp"
#include "solve/covariance.hpp"

namespace dafast::detail {
namespace {

/// How far `Cholesky::smallest_eigenvalue` may overshoot.
constexpr double kEstimateMargin = 20;
/// Below this standardized variance, rounding explains a direction whatever the classes do along
/// it.
constexpr double kSurelyRounding = 1e-8;

/// Whether a value is 1, 100 or the like, to within `tolerance`.
bool has_one_digit(double value, double tolerance) {
  const double unit = std::pow(10.0, std::floor(std::log10(value + tolerance)));
  return std::abs(value - std::round(value / unit) * unit) <= tolerance;
}

/// The spread up to which a column of this type and magnitude is constant: a sum of shares that
/// should be 1, say. Times and places in float32 span few values, so unless the column looks like
/// such a sum, the limit there is tight.
Vector constant_limits(const Vector& magnitudes, const Statistics& s) {
  constexpr double kRoundings = 4, kFloat32Spacings = 2.5;
  Vector limits = kRoundings * s.type_epsilon * magnitudes;
  if (s.type_epsilon == kEpsilon) return limits;
  for (Index j = 0; j < limits.size(); ++j) {
    if (magnitudes[j] > 0 && !has_one_digit(magnitudes[j] * s.units[j], limits[j] * s.units[j]))
      limits[j] = kFloat32Spacings * std::ldexp(s.type_epsilon, std::ilogb(magnitudes[j]));
  }
  return limits;
}

/// For each direction, the sum over the columns of its squared entry times `values`.
Vector along_directions(const Spectrum& spectrum, const Vector& values) {
  Vector sums(spectrum.values.size());
  for (Index i = 0; i < sums.size(); ++i)
    sums[i] = (spectrum.vectors.row(i).array().square() * values).sum();
  return sums;
}

/// The smallest sample eigenvalues shrink as a matrix nears square, the real ones with the rest.
double room_between(double rows, double columns) {
  return 1 - std::min(rows, columns) / std::max({rows, columns, 1.0});
}

}  // namespace

Vector RankPolicy::real_deviations(const Vector& deviations, const Vector& magnitudes) const {
  constexpr double kLoosestLimit = 4;  // No limit is above this many epsilons.
  if ((deviations == 0 || deviations > kLoosestLimit * statistics.type_epsilon * magnitudes).all())
    return deviations;
  const Vector limits = constant_limits(magnitudes, statistics);
  // A column whose class means differ by a few such spreads is coarse, not constant.
  const Vector& between = between_spreads();
  const Mask is_coarse = between > 0 && deviations > kSeparatorSpread * between;
  return (deviations > limits || is_coarse).select(deviations, 0.0);
}

const Vector& RankPolicy::between_spreads() const {
  return between_spreads_.get([this]() -> Vector {
    const Vector shares = statistics.counts / statistics.counts.sum();
    const Vector centre = statistics.centre(shares);
    const Vector spreads =
        weighted_sum(statistics.means_from(centre).array().square(), shares).sqrt();
    return (spreads > constant_limits(centre.abs(), statistics)).select(spreads, 0.0);
  });
}

Vector RankPolicy::spreads_without_outliers(const Covariance& covariance) const {
  return statistics.spreads_without_outliers(covariance.deviations);
}

Vector RankPolicy::recording_errors(const Covariance& covariance) const {
  // Rounding to a grid has a spread of 0.29 steps; twice that allows for sampling.
  constexpr double kErrorInSteps = 0.6;
  const Index d = statistics.features();
  const Precision& precision = precision_.get([&] { return statistics.recording.precision(d); });
  const Vector spreads = spreads_without_outliers(covariance);
  // A caller who lowers the tolerance asks for directions that are finer than the data's decimals.
  const bool heeds_decimals = options.uses_variances || options.tol >= LinearOptions{}.tol;
  Vector errors(d);
  for (Index j = 0; j < d; ++j) {
    // float32 may have been computed in, which costs a few roundings. Half formats only store.
    const int bits = precision.bits[j] > 0 ? int(precision.bits[j]) : 53;
    const double epsilon =
        std::max(statistics.type_epsilon, std::ldexp(bits < 24 ? 1.0 : 2.0, -bits));
    const double magnitude = covariance.magnitudes[j];
    const double ordinary =
        spreads[j] > 0 ? magnitude * (spreads[j] / covariance.deviations[j]) : 0;
    errors[j] = kEpsilon * magnitude;
    const double step = heeds_decimals ? precision.of(j).step() / statistics.units[j] : 0;
    for (const double error : {epsilon * ordinary, kErrorInSteps * step}) {
      if (error <= kLargestError * spreads[j]) errors[j] = std::max(errors[j], error);
    }
  }
  return errors;
}

DirectionRules::DirectionRules(const RankPolicy& policy, const Covariance& covariance,
                               const Vector& scale, Index label)
    : policy_(policy),
      covariance_(covariance),
      scale_(scale),
      label_(label),
      tol_(covariance.has_ridge() || label != kPooled ? 0 : policy.options.tol) {}

Vector DirectionRules::errors() const {
  const Mask is_ridged = covariance_.ridge() > 0;
  if (is_ridged.all()) return Vector::Zero(scale_.size());
  const Vector variances =
      is_ridged.select(0.0, (policy_.recording_errors(covariance_) * scale_).square());
  // What is rounding in one class alone cannot be dropped, only refused. So be sure of it.
  return label_ == kPooled ? variances : variances.min(kSurelyRounding);
}

Vector DirectionRules::ordinary_shares() const {
  const Vector& deviations = covariance_.deviations;
  return (deviations > 0)
      .select((policy_.spreads_without_outliers(covariance_) / deviations).square(), 1.0);
}

double DirectionRules::negligible() const {
  return std::max(tol_ > 0 ? tol_ * tol_ * ordinary_shares().minCoeff() / 2 : 0, kMeasuredNoise);
}

bool DirectionRules::keeps_all(
    double smallest, const std::function<bool(const Vector&)>& is_definite_without) const {
  const double at_least = smallest / kEstimateMargin;
  if (at_least < tol_ * tol_) return false;
  if (at_least >= (label_ == kPooled ? kLargestError * kLargestError : kSurelyRounding))
    return true;
  const Vector variances = errors();
  return at_least >= variances.maxCoeff() || is_definite_without(variances);
}

Mask DirectionRules::real_directions(const Spectrum& spectrum, double resolution) const {
  const Statistics& s = policy_.statistics;
  const Vector& values = spectrum.values;
  const Mask is_large =
      values > resolution && values > tol_ * tol_ * along_directions(spectrum, ordinary_shares());
  const Vector floors = along_directions(spectrum, errors());
  const double room = room_between(s.rows.sum() - s.classes_seen(), (scale_ > 0).count());
  Mask is_real = is_large && values > (room * floors).max(floors.min(kSurelyRounding));
  const Indices doubtful = where(is_large && !is_real && values > kSurelyRounding);
  if (!doubtful.empty()) keep_informative(spectrum, doubtful, is_real);
  return is_real;
}

Vector DirectionRules::between_variances(const Spectrum& spectrum) const {
  const Statistics& s = policy_.statistics;
  const Vector shares = s.counts / s.counts.sum();
  const Matrix means =
      product_transposed(scale_columns(s.centred_means(shares), scale_), spectrum.vectors);
  return weighted_sum(means.array().square(), shares);
}

/// Rounding is the same in every class. A direction in which the classes differ is real, however
/// small: the difference of two dates, say.
void DirectionRules::keep_informative(const Spectrum& spectrum, const Indices& doubtful,
                                      Mask& is_real) const {
  constexpr double kTimesChance = 20;  // Chance gives two classes this F once in 100,000.
  constexpr double kTimesPooled = 3, kFewestRows = 30;  // Likewise for a class's variance.
  const Statistics& s = policy_.statistics;
  const Vector ratios = between_variances(spectrum) / spectrum.values;
  const double rows = s.counts.sum() / s.squared_weights.sum() * s.counts.sum();
  const double freedom = std::max(rows - s.classes_seen() - is_real.count(), 1.0);
  // A direction is itself estimated, and so takes in a little of the real differences.
  const double by_chance = (s.classes_seen() - 1 + is_real.select(ratios, 0.0).sum()) / freedom;
  for (const Index i : doubtful) is_real[i] = ratios[i] > kTimesChance * by_chance;

  if (!policy_.options.uses_variances || !s.by_class) return;
  const Matrix directions = scale_columns(gather_rows(view(spectrum.vectors), doubtful), scale_);
  for (const Index k : where(s.rows >= kFewestRows)) {
    const Matrix variances = class_covariance(policy_, k).sum.project(directions);
    for (std::size_t i = 0; i < doubtful.size(); ++i) {
      const double ratio = variances(i, i) / spectrum.values[doubtful[i]];
      if (ratio > kTimesPooled || ratio < 1 / kTimesPooled) is_real[doubtful[i]] = true;
    }
  }
}

bool DirectionRules::is_undecided(const Spectrum& spectrum, const Mask& is_real,
                                  double resolution) const {
  const Vector shares = along_directions(spectrum, ordinary_shares());
  const Vector floors = along_directions(spectrum, errors());
  const Mask is_open =
      spectrum.values <= resolution && floors.max(tol_ * tol_ * shares) < resolution;
  if (!is_open.any()) return false;
  // Outlying rows may have buried it.
  if ((is_open && kSurelyRounding * shares < resolution).any()) return true;
  if (label_ != kPooled) return false;

  // The means are known to all their digits. Along an exact relation they are equal, but for what
  // the direction takes in of the real ones; along a weak real direction chance makes them differ.
  constexpr double kMeanRounding = 1e-13, kTimesError = 4;
  const Vector between = between_variances(spectrum).sqrt();
  const double taken_in = resolution * is_real.select(between / spectrum.values, 0.0).sum();
  const Vector expected = kMeanRounding + taken_in + kTimesError * floors.sqrt();
  return (is_open && between > expected && between < std::sqrt(resolution)).any();
}

void DirectionRules::refuse_swamped_columns(const Spectrum& spectrum, const Mask& is_real,
                                            double resolution) const {
  constexpr double kOrdinaryVariance = 1e-4;  // Of a weak direction in real data.
  const Vector shares = ordinary_shares();
  if (!(!is_real && kOrdinaryVariance * along_directions(spectrum, shares) < resolution).any())
    return;
  fail(ColumnsAre{where(kOrdinaryVariance * shares < resolution)},
       " so far out in a few rows that float64 cannot resolve the other rows. If those values are "
       "codes for missing data, impute them or drop the rows");
}

double DirectionRules::row_floor(Index rows) const {
  if (covariance_.has_ridge()) return 0;
  // The errors of all the columns fall into as few directions as there are rows.
  const double rounding = errors().sum() / rows;
  const double room = room_between(rows, (scale_ > 0).count());
  return std::max({tol_ * tol_ * ordinary_shares().mean(), room * rounding,
                   std::min(rounding, kSurelyRounding)});
}

bool DirectionRules::keeps_all_rows(double smallest, Index rows) const {
  const double at_least = smallest / kEstimateMargin;
  const double highest_floor =
      std::max(tol_ * tol_, kLargestError * kLargestError * scale_.size() / rows);
  return at_least >= highest_floor || at_least >= row_floor(rows);
}

}  // namespace dafast::detail
