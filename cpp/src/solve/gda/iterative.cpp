#include "solve/gda/iterative.hpp"

#include "linalg/conjugate_gradients.hpp"
#include "linalg/symmetric_product.hpp"
#include "solve/gda/probes.hpp"

namespace dafast::detail {
namespace {

/// Scores are off by up to five times the relative residual. This leaves it half of their bound,
/// and less in float32, where the rounding of the Gram matrix needs most.
template <class T>
constexpr double kTolerance = std::is_same_v<T, double> ? 1e-10 : 3e-6;

/// The cost of an operation in T, over that in float64.
template <class T>
constexpr double kNarrowing = sizeof(T) / 8.0;

/// A fit to images and tables of 4 to 57 columns, with RBF and polynomial kernels and alpha from
/// 0.02. Heavy tails can take two or three times as many.
template <class T>
double expected_steps(double coupling) {
  return -std::log10(kTolerance<T>) * (1.2 + 1.3 * coupling);
}

/// The probes also fill what the classes leave of the last vector of lanes, which costs nothing.
template <class T>
Index probes_for(Index classes, const HeldOut& held_out) {
  constexpr Index kLanes = 32 / sizeof(T);
  if (held_out.rows == 0) return 0;
  return ceil_div(classes + SampleProbes::needed(held_out.crowding), kLanes) * kLanes - classes;
}

/// More landmarks save steps, but their own work grows with their square.
Index landmarks_for(Index rows, Index sides) {
  constexpr double kBalance = 6;
  // They take a tenth of the memory of the Gram matrix at most, and less in a small fit, where the
  // blocks and the rows need much of that.
  constexpr Index kRowsEach = 20, kSpared = 55;
  return std::clamp<Index>(rows / kRowsEach - kSpared, 1, std::sqrt(kBalance * rows * sides));
}

}  // namespace

template <class T>
IterativeRoute<T>::IterativeRoute(Span<const std::int32_t> labels, const Vector& counts,
                                  const HeldOut& held_out)
    : labels_(labels),
      counts_(counts),
      held_out_(held_out.rows),
      probes_(probes_for<T>(counts.size(), held_out)),
      landmarks_(landmarks_for(order(), sides())) {}

template <class T>
double IterativeRoute<T>::step_work() const {
  const double n = order(), readings = ceil_div(sides(), Iteration::kWidest);
  const double entry_work = 4 * sides() + readings * kElementWork / 4;
  return entry_work * n * (kNarrowing<T> * n / 2 + landmarks_) +
         Iteration::step_work(order(), sides());
}

template <class T>
double IterativeRoute<T>::affordable_steps() const {
  const double preparing = 2.0 * order() * landmarks_ * landmarks_;
  return (kNarrowing<T> * Cholesky::factoring_work(order()) - preparing) / step_work();
}

template <class T>
bool IterativeRoute<T>::seems_sooner(double coupling) const {
  return expected_steps<T>(coupling) < affordable_steps();
}

// Much too gloomy for a narrow kernel, but it holds for heavy tails.
template <class T>
bool IterativeRoute<T>::is_surely_sooner(double missed, double alpha) const {
  constexpr double kCouplingPerRoot = 0.9;
  return seems_sooner(kCouplingPerRoot * std::sqrt(missed / alpha));
}

template <class T>
bool IterativeRoute<T>::is_worth_trying(double alpha) const {
  constexpr double kRoomToFail = 90;  // Steps, of which a try that fails wastes a tenth.
  return seems_sooner(preconditioner_->coupling(alpha)) &&
         (affordable_steps() > kRoomToFail || is_surely_sooner(preconditioner_->missed(), alpha));
}

template <class T>
double IterativeRoute<T>::bytes() const {
  const double blocks = Iteration::kBlocksHeld * std::min(sides(), Iteration::kWidest);
  return 8.0 * order() * (landmarks_ + blocks) + 16.0 * landmarks_ * landmarks_;
}

template <class T>
double IterativeRoute<T>::work() const {
  constexpr double kUsualCoupling = 2;
  return expected_steps<T>(kUsualCoupling) * step_work();
}

/// Unlike the targets and the column of ones, which they span, these are independent.
template <class T>
Matrix IterativeRoute<T>::indicators() const {
  Matrix block = zeros(order(), counts_.size());
  for (Index i = 0; i < order(); ++i) block(i, labels_[i]) = 1;
  return block;
}

/// From a block that starts with a column for each indicator, a row for each target and for ones.
template <class T>
Matrix IterativeRoute<T>::for_targets(const Matrix& block) const {
  const Index classes = counts_.size();
  const Vector roots = counts_.sqrt(), heights = inverse_or_zero(roots);
  Matrix rows = allocate(classes + 1, order());
  rows.row(classes) = block.leftCols(classes).rowwise().sum().transpose();
  for (Index k = 0; k < classes; ++k) {
    rows.row(k) = heights[k] * block.col(k).transpose() - roots[k] / order() * rows.row(classes);
  }
  return rows;
}

template <class T>
std::optional<RidgeSolutions> IterativeRoute<T>::solve(const TriangleOf<T>& gram, double alpha) {
  // Of the trace. With less, the preconditioner's own rounding would slow the steps.
  constexpr double kLeastAlpha = 1e-10;
  const Vector diagonal = gram.diagonal();
  if (alpha <= kLeastAlpha * diagonal.sum()) return {};
  if (!preconditioner_) preconditioner_.emplace(gram, landmarks_);
  if (!is_worth_trying(alpha) || !preconditioner_->set_alpha(alpha)) return {};

  const SampleProbes probes(gram, alpha, {labels_.end() - held_out_, held_out_}, probes_);
  Iteration iteration;
  iteration.matrix = [&](const Matrix& block) { return symmetric_product(gram, alpha, block); };
  iteration.preconditioner = [&](const Matrix& block) { return preconditioner_->solve(block); };
  iteration.tolerance = kTolerance<T>;
  iteration.affordable_steps = affordable_steps();
  iteration.work = work();
  Matrix all_sides = side_by_side(indicators(), probes.block());
  const std::optional<Converged> solved = conjugate_gradients(iteration, std::move(all_sides));
  if (!solved) return {};

  RidgeSolutions result{
      for_targets(solved->solutions), {}, diagonal.sum(), for_targets(solved->residuals)};
  if (held_out_ == 0) return result;
  const Matrix beyond =
      solved->solutions.rightCols(probes_) - preconditioner_->solve(probes.block());
  const Vector estimates = preconditioner_->inverse_diagonal(held_out_) + probes.diagonal(beyond);
  // The bounds are the entries of a row that no other explains, and of one that they explain fully.
  result.inverse_diagonal =
      estimates.max((diagonal.tail(held_out_) + alpha).inverse()).min(1 / alpha);
  return result;
}

template class IterativeRoute<double>;
template class IterativeRoute<float>;

}  // namespace dafast::detail
