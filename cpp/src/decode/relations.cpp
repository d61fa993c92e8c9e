#include "decode/relations.hpp"

namespace dafast::detail {
namespace {

/// Of standardized columns along a relation. It allows for the rounding of float32, and is a
/// hundred-thousandth of what the default `tol` drops.
constexpr double kMostVariance = 1e-13;
/// A fit measures `tol` by the columns' spreads without outliers. With this share of its variance
/// left, a column still puts a relation well below that.
constexpr double kLeastOrdinaryShare = 1e-3;
/// The scores change by about the ratio of what is left along a relation to the variance of the
/// weakest other direction.
constexpr double kTimesRelation = 1e10;

}  // namespace

bool Relations::suit(const Problem& problem) {
  const LinearOptions* options = problem.linear();
  // A wide fit has another rule on which of the remaining directions are real.
  const bool is_tall = problem.widest <= problem.fewest_training_rows - problem.classes();
  return is_tall && options && !options->needs_class_scatter() && options->tol >= LinearOptions{}.tol &&
         options->shrinkage.rule == Shrinkage::Rule::fixed && options->shrinkage.amount == 0;
}

Relations::Relations(Index most_order, Index width)
    : width_(width), square_(most_order * most_order * width), variances_(width) {}

const double* Relations::find(const double* moments, Index order, Index rows, double* scratch) {
  order_ = order;
  kernels::RelationSearch search;
  search.moments = moments;
  search.order = order;
  search.rows = rows;
  search.most_variance = kMostVariance;
  search.scratch = scratch;
  search.square = square_.data();
  search.variance = variances_.data();
  kernels::active().batches->find_relations(search);
  const bool has_any = *std::max_element(variances_.data(), variances_.data() + width_) > 0;
  return has_any ? square_.data() : nullptr;
}

double Relations::vet_column(Index lane, double variance, const ColumnSample& sample) {
  double& along_relations = variances_.data()[lane];
  if (along_relations == 0) return 0;
  const double spread = sample.typical_spread();
  if (spread * spread >= kLeastOrdinaryShare * variance)
    return kTimesRelation * along_relations * variance;
  along_relations = 0;
  for (Index at = 0; at < order_ * order_; ++at) square_.data()[at * width_ + lane] = 0;
  return 0;
}

}  // namespace dafast::detail
