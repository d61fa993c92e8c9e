// LDA on one set of rotated rows, with a labelling in each lane.
#pragma once

#include "kernels/batch_linear.hpp"

namespace dafast::kernels::batch {
namespace {

/// Removes the class means from a shrunk total scatter A.
///
/// Let U hold the sums of the classes 1 to K - 1, and N be the scatter of their indicators. The
/// within-class scatter is the total less U N^-1 U', and the means less that of class 0 are U N^-1.
/// If A holds `kept` times the total, and G = kept U'A^-1 U, Woodbury's formula makes the weights
/// A^-1 U H, where H = (N - G)^-1.
class ClassSystem {
 public:
  /// `solved` is A^-1 U, class after class, with its entries `step` apart.
  ClassSystem(const PermutedFit& problem, Index lane, const Entry* solved, Index step,
              Entry* scratch)
      : p_(problem),
        lane_(lane),
        step_(step),
        others_(p_.classes - 1),
        order_(padded_order(others_)),
        solved_(solved),
        g_(scratch),
        factor_(g_ + order_ * order_),
        h_(factor_ + order_ * order_) {}

  void solve(Entry kept) {
    const Entry rows = sum_of(p_.classes, [&](Index k) { return count(k); });
    clear(g_, 3 * order_ * order_);
    for (Index a = others_; a < order_; ++a) factor_[a * order_ + a] = splat(1.0);
    for (Index a = 0; a < others_; ++a) {
      const Entry* own = solved_of(a);
      for (Index b = 0; b <= a; ++b) {
        const Entry* sums = panel_of(b);
        const auto term = [&](Index j) { return own[j * step_] * sums[j * kPanelEntries]; };
        g_[a * order_ + b] = g_[b * order_ + a] = kept * sum_of(p_.rank, term);
        factor_[a * order_ + b] = -count(a + 1) * count(b + 1) / rows - g_[a * order_ + b];
      }
      factor_[a * order_ + a] += count(a + 1);
      h_[a * order_ + a] = splat(1.0);
    }
    check_ = factor_in_place(factor_, order_);
    solve_in_place(factor_, order_, h_, others_);
    kept_ = kept;
  }

  /// Removing the means lowers no variance by more than this factor, which is 1 + trace(H G).
  Entry lowering() const {
    return 1 + sum_of(others_ * order_, [&](Index at) { return h_[at] * g_[at]; });
  }

  /// Sets the weights and the biases. `check` is NaN where the problem is refused.
  void write(Entry check) {
    const Entry* log_priors = entries(p_.log_priors + lane_);
    Entry* biases = entries(p_.biases + lane_);
    biases[0] = log_priors[0];
    for (Index k = 0; k < others_; ++k) {
      Entry* shares = factor_;  // It is no longer needed.
      Entry ends{};  // The weights times the sum of the means of this class and of class 0.
      for (Index a = 0; a < others_; ++a) {
        const Entry share = shares[a] = p_.divisor * h_[k * order_ + a];
        const Entry all = sum_of(others_, [&](Index b) { return g_[a * order_ + b]; });
        ends += share * (g_[a * order_ + k] / count(k + 1) - all / count(0));
      }
      combine(shares, panel_of(k));
      const Index at = (k + 1) * kPanelEntries;
      biases[at] = log_priors[at] - ends / (2 * kept_) + check_ + check;
    }
  }

 private:
  /// Sets `weights` to the sum of the solutions, each times its share.
  void combine(const Entry* shares, Entry* weights) const {
    constexpr int kTerms = 4;  // That share a pass.
    const Index rank = p_.rank, step = step_;
    for (Index first = 0; first < others_; first += kTerms) {
      with_constant<kTerms>(others_ - first, [&](auto terms) {
        const Entry* own = solved_of(first);
        for (Index j = 0; j < rank; ++j) {
          Entry sum = first > 0 ? weights[j * kPanelEntries] : Entry{};
          DAFAST_UNROLL
          for (int a = 0; a < decltype(terms)::value; ++a)
            sum += shares[first + a] * own[(a * rank + j) * step];
          weights[j * kPanelEntries] = sum;
        }
      });
    }
  }

  Entry count(Index k) const { return entries(p_.counts + lane_)[k * kPanelEntries]; }
  const Entry* solved_of(Index a) const { return solved_ + a * p_.rank * step_; }
  Entry* panel_of(Index a) const {
    return entries(p_.weights + lane_) + a * p_.rank * kPanelEntries;
  }

  const PermutedFit& p_;
  const Index lane_, step_, others_, order_;
  const Entry* const solved_;
  Entry* const g_;
  Entry* const factor_;
  Entry* const h_;
  Entry kept_{}, check_{};
};

void fit_rotated_lanes(const RotatedFit& p, Index lane) {
  const Index rank = p.rank;
  const Entry* panel = entries(p.weights + lane);
  Entry* sums = entries(p.scratch);  // Of every class, and later over A.
  Entry* inverses = sums + p.classes * rank;

  Entry within = sum_of(rank, [&](Index j) { return splat(p.values[j]); });
  clear(sums, rank);
  for (Index k = p.classes - 1; k >= 0; --k) {
    Entry* own = sums + k * rank;
    for (Index j = 0; j < rank && k > 0; ++j) {
      own[j] = panel[((k - 1) * rank + j) * kPanelEntries];
      sums[j] -= own[j];
    }
    const Entry count = entries(p.counts + lane)[k * kPanelEntries];
    within -= sum_of(rank, [&](Index j) { return own[j] * own[j]; }) / count;
  }
  const double kept = 1 - p.amount > kLeastKept ? 1 - p.amount : kLeastKept;
  const Entry ridge = p.amount / p.columns * within;
  for (Index j = 0; j < rank; ++j) inverses[j] = 1 / (kept * p.values[j] + ridge);
  for (Index k = 1; k < p.classes; ++k) {
    for (Index j = 0; j < rank; ++j) sums[k * rank + j] *= inverses[j];
  }

  ClassSystem system(p, lane, sums + rank, 1, inverses + rank);
  system.solve(splat(kept));
  const Entry least = larger(ridge / kept, p.values[rank - 1] / system.lowering());
  system.write(nan_unless(least >= p.least_value));
}

void fit_rotated(const RotatedFit& problem) {
  for (Index lane = 0; lane < problem.lanes; lane += kLanes) fit_rotated_lanes(problem, lane);
}

}  // namespace
}  // namespace dafast::kernels::batch
