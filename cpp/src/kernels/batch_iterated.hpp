// LDA on one set of standardized rows, with a labelling in each lane, shrunk towards the diagonal.
//
// The target is the within-class diagonal w, which depends on the labels. So each lane has its own
// A = kept T + amount diag(w), where T is the total scatter. But w is near 1, and A near one matrix
// B = base_kept T + base_ridge I, whose inverse M all lanes share. With c = kept / base_kept and
// the diagonal D = c B - A, the solution of A x = u is x = M z / c, where z = u + D x.
//
// Jacobi's iteration finds x, and gains two or three digits with each product by M. The later steps
// are so small that float32 will do for them. The test rows have been multiplied by M, so the
// weights are made of B x, which is z / c. That saves the last step.
#pragma once

#include "kernels/batch_diagonal.hpp"

namespace dafast::kernels::batch {
namespace {

class IteratedFitter : DiagonalShrinkage {
 public:
  explicit IteratedFitter(const IteratedFit& problem) : DiagonalShrinkage(problem) {}

  void run() {
    split_diagonal();
    for (Index k = 1; k < p_.classes; ++k)
      multiply(p_.inverse, Shape::full, sum_of_class(k), weights_of(k));
    set_allowed_errors();
    for (Index k = 1; k < p_.classes; ++k) solve(sum_of_class(k), weights_of(k));
    for (int v = 0; v * kLanes < p_.lanes; ++v) {
      ClassSystem system(p_, v * kLanes, sum_of_class(1) + v, kPanelEntries, system_);
      system.solve(kept_[v]);
      system.write(check_[v] + nan_unless(system.lowering() <= p_.most_lowering));
    }
  }

 private:
  /// A row of a column in float32 is a whole number of these.
  using Rounded = Vec<float, kLanes == 2 ? 4 : 8>;
  static constexpr int kRoundedLanes = sizeof(Rounded) / sizeof(float);

  static DAFAST_INLINE void round(Entry value, float* column, Index at) {
    store(column + at * kLanes, __builtin_convertvector(value, Vec<float, kLanes>));
  }

  /// Whether a test holds in every lane that has not been refused.
  template <class Test>
  bool holds_for_all(Test test) const {
    Entry failed{};
    for (int v = 0; v < kPanelEntries; ++v)
      failed += check_[v] == 0 ? nan_unless(test(v)) : Entry{};
    return sum(failed) == 0;
  }

  /// Sets `shifts_` to D, and `scales_` to the inverse of the diagonal of c - M D. Also judges the
  /// size of M D: surely, since no eigenvalue of M passes 1 / base_ridge; and as it would be for
  /// steps in random directions, from its diagonal and its rows' mean length.
  void split_diagonal() {
    Number largest = {}, on_diagonal = {}, squares = {};
    for (int v = 0; v < kPanelEntries; ++v) ratio_[v] = kept_[v] / p_.base_kept;
    each([&](Index j, int v, Index at) {
      const Entry shift = ratio_[v] * p_.base_ridge - amount_[v] * within_[at];
      const Entry scale = 1 / (ratio_[v] - p_.inverse_diagonal[j] * shift);
      round(shifts_[at] = shift, rounded_shifts_, at);
      round(scales_[at] = scale, rounded_scales_, at);
      largest[v] = larger(largest[v], magnitude<double>(shift));
      on_diagonal[v] = larger(on_diagonal[v], magnitude<double>(shift) * p_.inverse_diagonal[j]);
      squares[v] += shift * scale * shift * scale;
    });
    for (int v = 0; v < kPanelEntries; ++v) {
      constexpr double kWorstOverTypical = 4;  // For a random matrix it is 2.
      shrinking_[v] = square_root(squares[v] * (p_.coupling / p_.rank));
      distance_[v] = largest[v] / (ratio_[v] * p_.base_ridge);
      damping_[v] =
          smaller(distance_[v], on_diagonal[v] / ratio_[v] + kWorstOverTypical * shrinking_[v]);
    }
    saves_step_ = holds_for_all([&](int v) { return distance_[v] <= 1; });  // Unless c is small.
  }

  /// Removing the class means magnifies an error by up to their lowering. As A is at least
  /// (1 - distance) c B, that for B bounds it.
  void set_allowed_errors() {
    constexpr double kError = 3e-10;  // Of the weights, which are to keep nine digits.
    for (int v = 0; v < kPanelEntries; ++v) {
      ClassSystem system(p_, v * kLanes, sum_of_class(1) + v, kPanelEntries, system_);
      system.solve(splat(p_.base_kept));
      allowed_[v] = kError * larger(1 / system.lowering() - distance_[v], 1 / lowering_bound_[v]);
      if (saves_step_) allowed_[v] /= larger(damping_[v], allowed_[v]);
    }
  }

  /// The squared lengths by which the steps of one class are judged.
  struct Progress {
    Number allowed, last;
    int steps = 0;
  };

  /// Replaces u by B x. `product` is M u, which times `scales_` is the first step.
  void solve(Entry* u, const Entry* product) {
    Progress progress;
    Number squares = {};
    each([&](Index, int v, Index at) {
      const Entry first = scales_[at] * product[at];
      round(shifts_[at] * first, rounded_step_, at);
      round(Entry{}, rounded_total_, at);
      squares[v] += first * first;
    });
    for (int v = 0; v < kPanelEntries; ++v) {
      progress.allowed[v] = allowed_[v] * allowed_[v] * squares[v];
      progress.last[v] = squares[v];
    }

    bool is_done = false;
    const bool has_exact_steps = !float32_suffices(progress);
    if (has_exact_steps) {
      each([&](Index, int, Index at) {
        solution_[at] = scales_[at] * product[at];
        step_[at] = shifts_[at] * solution_[at];
      });
      while (!is_done && !float32_suffices(progress)) is_done = step_exactly(progress);
    }
    while (!is_done) is_done = step_in_float32(progress);

    const auto x = [&](Index at) {
      const Entry exact = has_exact_steps ? solution_[at] : scales_[at] * product[at];
      return exact + load_as<double, kLanes>(rounded_total_ + at * kLanes);
    };
    if (saves_step_) {
      Number inverse;
      for (int v = 0; v < kPanelEntries; ++v) inverse[v] = 1 / ratio_[v];
      each([&](Index, int v, Index at) { u[at] = inverse[v] * (u[at] + shifts_[at] * x(at)); });
    } else {
      each([&](Index, int, Index at) { solution_[at] = x(at); });
      multiply(p_.base, Shape::full, solution_, u);
    }
  }

  bool float32_suffices(const Progress& progress) const {
    constexpr double kRounding = 1.2e-7;  // Of a step in float32, beside its length.
    return holds_for_all([&](int v) {
      const Entry error = kRounding * shrinking_[v];
      return error * error * progress.last[v] <= progress.allowed[v];
    });
  }

  bool step_exactly(Progress& progress) {
    Number squares = {};
    multiply(p_.inverse, Shape::full, step_, product_);
    each([&](Index j, int v, Index at) {
      const Entry change = scales_[at] * (product_[at] - p_.inverse_diagonal[j] * step_[at]);
      solution_[at] += change;
      round(step_[at] = shifts_[at] * change, rounded_step_, at);
      squares[v] += change * change;
    });
    return is_last_step(squares, progress);
  }

  bool step_in_float32(Progress& progress) {
    constexpr int kParts = kBlock / kRoundedLanes;
    Rounded parts[kParts] = {};
    multiply(p_.rounded_inverse, Shape::full, rounded_step_, rounded_product_);
    const auto part_at = [](const float* column, Index at) {
      return load<float, kRoundedLanes>(column + at);
    };
    for (Index row = 0, end = p_.rank * kBlock; row < end; row += kBlock) {
      DAFAST_UNROLL
      for (int part = 0; part < kParts; ++part) {
        const Index at = row + part * kRoundedLanes;
        const Rounded change = part_at(rounded_scales_, at) * part_at(rounded_product_, at);
        store(rounded_total_ + at, part_at(rounded_total_, at) + change);
        store(rounded_step_ + at, part_at(rounded_shifts_, at) * change);
        parts[part] += change * change;
      }
    }
    float lanes[kBlock];
    __builtin_memcpy(lanes, parts, sizeof lanes);
    Number squares;
    for (int v = 0; v < kPanelEntries; ++v)
      squares[v] = load_as<double, kLanes>(lanes + v * kLanes);
    return is_last_step(squares, progress);
  }

  /// Each step is smaller than the last by about the same factor, which foretells the next.
  bool is_last_step(const Number& squares, Progress& progress) {
    constexpr int kMostSteps = 30;
    const auto is_small = [&](int v) {
      return squares[v] * squares[v] <= progress.allowed[v] * progress.last[v];
    };
    if (++progress.steps == kMostSteps) {
      for (int v = 0; v < kPanelEntries; ++v) check_[v] += nan_unless(is_small(v));
    }
    if (holds_for_all(is_small)) return true;
    for (int v = 0; v < kPanelEntries; ++v) progress.last[v] = squares[v];
    return false;
  }

  // One column each.
  Entry* const shifts_ = within_;  // In its place.
  Entry* const scales_ = spare(0);
  Entry* const solution_ = spare(1);
  Entry* const step_ = spare(2);  // Times D.
  Entry* const product_ = spare(3);
  float* const rounded_shifts_ = reinterpret_cast<float*>(spare(4));
  float* const rounded_scales_ = rounded_shifts_ + size_ * kLanes;
  float* const rounded_step_ = rounded_scales_ + size_ * kLanes;
  float* const rounded_product_ = rounded_step_ + size_ * kLanes;
  float* const rounded_total_ = rounded_product_ + size_ * kLanes;  // Of the steps in float32.
  Entry* const system_ = spare(7);                                  // Scratch for a `ClassSystem`.

  Number ratio_;      // c
  Number distance_;   // No less than the norm of M D / c.
  Number shrinking_;  // The typical length of a step, over that of the one before.
  Number damping_;    // Going from x to M z / c multiplies an error by about this, at worst.
  Number allowed_;    // The error of x, beside its length.
  bool saves_step_;
};

void fit_iterated(const IteratedFit& problem) { IteratedFitter(problem).run(); }

}  // namespace
}  // namespace dafast::kernels::batch
