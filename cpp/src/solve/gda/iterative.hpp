// The exact regression by conjugate gradients, and the judgement of when that is sooner than a
// Cholesky factorization. The judgement counts operations, so it is the same on every machine.
#pragma once

#include "solve/gda/preconditioner.hpp"
#include "solve/gda/regression.hpp"

namespace dafast::detail {

/// T is the type in which the Gram matrix is held.
template <class T>
class IterativeRoute {
 public:
  /// `labels` are those of the support. They and `counts` must outlive the route.
  IterativeRoute(Span<const std::int32_t> labels, const Vector& counts, const HeldOut& held_out);

  /// Whether it is worth a try, where the preconditioner leaves this `coupling`.
  bool seems_sooner(double coupling) const;
  /// Beside the Gram matrix.
  double bytes() const;
  /// What a solve reports to `checkpoint`.
  double work() const;

  /// Nothing if a factorization would be sooner. Every call must have the same `gram`.
  std::optional<RidgeSolutions> solve(const TriangleOf<T>& gram, double alpha);

 private:
  Index order() const { return labels_.size; }
  Index sides() const { return counts_.size() + probes_; }
  /// `seems_sooner` with more caution, where it misses this much of a diagonal entry.
  bool is_surely_sooner(double missed, double alpha) const;
  bool is_worth_trying(double alpha) const;
  double step_work() const;
  double affordable_steps() const;
  Matrix indicators() const;
  Matrix for_targets(const Matrix& block) const;

  Span<const std::int32_t> labels_;
  const Vector& counts_;
  Index held_out_, probes_, landmarks_;
  std::optional<KernelPreconditioner> preconditioner_;
};

}  // namespace dafast::detail
