#include "decode/relations.hpp"

namespace dafast::detail {
namespace {

/// A relation is found on all the rows, and a fit finds it on some. If the test rows keep it, their
/// scores differ by about the variance along it, over that of the weakest other direction.
constexpr double kTimesVariance = 1e10;
/// At another time they need not keep it. Then its standard deviation takes the place of that.
constexpr double kTimesDeviation = 1e9;
/// A relation must not ask for more than this share. It is then far below the default `tol`.
constexpr double kMostAsked = 1e-3;

}  // namespace

bool Relations::suit(const Problem& problem) {
  const LinearOptions* options = problem.linear();
  if (!options || options->needs_class_scatter() || options->tol < LinearOptions{}.tol)
    return false;
  // A wide fit has another rule on which of the remaining directions are real.
  if (problem.widest > problem.fewest_training_rows - problem.classes()) return false;
  return options->shrinkage.rule == Shrinkage::Rule::fixed && options->shrinkage.amount == 0;
}

Relations::Relations(const Problem& problem)
    : generalizes_(problem.options.generalize),
      order_(kernels::padded_order(problem.widest)),
      square_(order_ * order_ * loops_.width),
      variances_(loops_.width) {}

const double* Relations::find(const kernels::BatchRows& rows, const double* moments,
                              double* scratch) {
  order_ = rows.order;
  kernels::RelationSearch search;
  search.rows = rows;
  search.moments = moments;
  search.most_variance =
      generalizes_ ? std::pow(kMostAsked / kTimesDeviation, 2) : kMostAsked / kTimesVariance;
  search.scratch = scratch;
  search.square = square_.data();
  search.variance = variances_.data();
  loops_.find_relations(search);
  const bool has_any = *std::max_element(variances_.data(), variances_.data() + loops_.width) >= 0;
  return has_any ? square_.data() : nullptr;
}

double Relations::least_share(Index lane) const {
  const double variance = std::max(variances_.data()[lane], 0.0);
  return generalizes_ ? kTimesDeviation * std::sqrt(variance) : kTimesVariance * variance;
}

bool Relations::may_be_feigned(const ColumnSample& sample, double variance) {
  // A fit measures `tol` by the spreads without outliers. With this share of its variance left, a
  // column still puts a relation well below that.
  constexpr double kLeastOrdinaryShare = 1e-3;
  return std::pow(sample.typical_spread(), 2) < kLeastOrdinaryShare * variance;
}

void Relations::forget(Index lane) {
  if (variances_.data()[lane] < 0) return;
  variances_.data()[lane] = -1;
  for (Index at = 0; at < order_ * order_; ++at) square_.data()[at * loops_.width + lane] = 0;
}

}  // namespace dafast::detail
