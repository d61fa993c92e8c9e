// LDA on one set of standardized rows, with a labelling in each lane, shrunk towards the diagonal.
//
// The target is the within-class diagonal w, which depends on the labels. So each lane has its own
// A = kept T + amount diag(w), where T is the total scatter. But w is near 1, and A near one matrix
// B = base_kept T + base_ridge I, whose inverse M all lanes share. With c = kept / base_kept and
// the diagonal D = A - c B, the system A x = u is (c + M D) x = M u. Jacobi's iteration solves
// that, and gains two or three digits with each product by M.
#pragma once

#include "kernels/batch_rotated.hpp"
#include "kernels/multiply.hpp"

namespace dafast::kernels::batch {
namespace {

/// Takes as many lanes as the register tile does. So a "column" here has kTileVectors entries for
/// each feature, and a "number" is an array of that many.
class IteratedFitter {
 public:
  IteratedFitter(const IteratedFit& problem, Index lane)
      : p_(problem),
        lane_(lane),
        size_(p_.rank * kTileVectors),
        sums_(entries(p_.scratch)),
        solved_(sums_ + p_.classes * size_),
        within_(solved_ + p_.classes * size_),
        shifts_(within_ + size_),
        scales_(shifts_ + size_),
        given_(scales_ + size_),
        product_(given_ + size_) {}

  void run() {
    take_sums();
    choose_amounts();
    split_diagonal();
    for (Index k = 1; k < p_.classes; ++k) solve(sums_of(k), solved_ + (k - 1) * size_);
    for (int v = 0; v < kTileVectors; ++v) {
      ClassSystem system(p_, lane_ + v * kLanes, solved_ + v, kTileVectors, product_ + size_);
      system.solve(kept_[v]);
      system.write(check_[v]);
    }
  }

 private:
  using Number = Entry[kTileVectors];

  /// Calls body(feature, entry of a number, place in a column).
  template <class Body>
  DAFAST_INLINE void each(Body body) const {
    for (Index j = 0, rank = p_.rank; j < rank; ++j) {
      DAFAST_UNROLL
      for (int v = 0; v < kTileVectors; ++v) body(j, v, j * kTileVectors + v);
    }
  }

  Entry* sums_of(Index k) const { return sums_ + k * size_; }
  Entry share(Index k, int v) const {
    return 1 / entries(p_.counts + lane_)[k * kPanelEntries + v];
  }

  void multiply(const double* matrix, Shape shape, const Entry* column, Entry* into) const {
    Product<double> product{};
    product.a = matrix;
    product.rows = product.depth = product.a_row = p_.rank;
    product.a_depth = 1;
    product.b = reinterpret_cast<const double*>(column);
    product.c = reinterpret_cast<double*>(into);
    product.lanes = product.b_row = product.c_row = kTileLanes<double>;
    product.shape = shape;
    tiles<Multiply>(product);
  }

  /// Adds `factor` times the inner product of two columns to a number.
  void add_inner(const Entry* a, const Entry* b, const Number& factor, Number& total) const {
    Number sum = {};
    each([&](Index, int v, Index at) { sum[v] += a[at] * b[at]; });
    for (int v = 0; v < kTileVectors; ++v) total[v] += factor[v] * sum[v];
  }

  /// Sets `sums_`, of which that of class 0 is what the others leave of zero, and `within_`.
  void take_sums() {
    each([&](Index, int, Index at) {
      sums_[at] = Entry{};
      within_[at] = splat(1.0);
    });
    for (Index k = p_.classes - 1; k >= 0; --k) {
      Entry* own = sums_of(k);
      if (k > 0) {
        const Entry* panel = entries(p_.weights + lane_) + (k - 1) * p_.rank * kPanelEntries;
        each([&](Index j, int v, Index at) {
          own[at] = panel[j * kPanelEntries + v];
          sums_[at] -= own[at];
        });
      }
      const Number shares = {share(k, 0), share(k, 1), share(k, 2)};
      each([&](Index, int v, Index at) { within_[at] -= shares[v] * own[at] * own[at]; });
    }
  }

  /// Also sets `scales_` to 1 / w, and what error each solution may have.
  void choose_amounts() {
    Number lowest = {}, between = {}, norm = {};
    each([&](Index j, int v, Index at) {
      lowest[v] = smaller(lowest[v], within_[at] - p_.least_within[j]);
      scales_[at] = 1 / within_[at];
      between[v] += scales_[at] - 1;
    });
    if (p_.squared_correlations) add_squared_norm(norm);
    for (int v = 0; v < kTileVectors; ++v) {
      amount_[v] = splat(p_.amount);
      for (int l = 0; l < kLanes && p_.squared_correlations; ++l)
        amount_[v][l] = oracle_approximating(p_.varying, norm[v][l], p_.rows);
      kept_[v] = larger(1 - amount_[v], splat(kLeastKept));
      check_[v] = nan_unless(lowest[v] >= 0) + nan_unless(amount_[v] >= p_.least_amount);
      check_[v] += between[v] * 0;  // NaN if a class is empty.
      // The class means' removal magnifies an error by no more than this divisor.
      constexpr double kError = 3e-10;
      allowed_[v] = kError / (1 + kept_[v] / amount_[v] * between[v]);
    }
  }

  /// That of the within-class correlations. With S = diag(1 / w), and the sum u and the share s of
  /// each class, they are T less the sum of s u u', with the root of S on both sides.
  void add_squared_norm(Number& norm) {
    const Number ones = {splat(1.0), splat(1.0), splat(1.0)};
    multiply(p_.squared_correlations, Shape::lower_a, scales_, product_);
    add_inner(scales_, product_, ones, norm);
    Entry* first_product = shifts_;  // That of class 0 is what the others leave of zero.
    clear(first_product, size_);
    for (Index k = p_.classes - 1; k >= 0; --k) {
      const Entry* own = sums_of(k);
      each([&](Index, int, Index at) { given_[at] = scales_[at] * own[at]; });
      if (k > 0) {
        multiply(p_.correlations, Shape::lower_a, given_, product_);
        each([&](Index, int, Index at) { first_product[at] -= product_[at]; });
      }
      const Number twice = {-2 * share(k, 0), -2 * share(k, 1), -2 * share(k, 2)};
      add_inner(given_, k > 0 ? product_ : first_product, twice, norm);
      for (Index l = 0; l <= k; ++l) {
        Number inner = {};
        add_inner(given_, sums_of(l), ones, inner);
        for (int v = 0; v < kTileVectors; ++v)
          norm[v] += (l < k ? 2 : 1) * share(k, v) * share(l, v) * inner[v] * inner[v];
      }
    }
  }

  /// Sets `shifts_` to -D, and `scales_` to the inverse of the diagonal of c + M D.
  void split_diagonal() {
    Number ratio;
    for (int v = 0; v < kTileVectors; ++v) ratio[v] = kept_[v] / p_.base_kept;
    each([&](Index j, int v, Index at) {
      shifts_[at] = ratio[v] * p_.base_ridge - amount_[v] * within_[at];
      scales_[at] = 1 / (ratio[v] - p_.inverse_diagonal[j] * shifts_[at]);
    });
  }

  /// x = A^-1 u, as a sum of steps. Each is smaller than the last by about the same factor.
  void solve(const Entry* u, Entry* x) {
    constexpr int kMostSteps = 30;
    Number first = {}, last;
    multiply(p_.inverse, Shape::full, u, product_);
    each([&](Index j, int v, Index at) {
      x[at] = scales_[at] * (product_[at] + p_.inverse_diagonal[j] * u[at]);
      given_[at] = shifts_[at] * x[at];
      first[v] += x[at] * x[at];
    });
    for (int v = 0; v < kTileVectors; ++v) last[v] = first[v];
    for (int steps = 1;; ++steps) {
      Number squares = {};
      multiply(p_.inverse, Shape::full, given_, product_);
      each([&](Index, int v, Index at) {
        const Entry step = scales_[at] * product_[at];
        x[at] += step;
        given_[at] = shifts_[at] * step;
        squares[v] += step * step;
      });
      Entry unfinished{};
      for (int v = 0; v < kTileVectors; ++v) {
        const Entry limit = allowed_[v] * allowed_[v] * first[v] * last[v];
        const Entry late = nan_unless(squares[v] * squares[v] <= limit);
        if (steps == kMostSteps) check_[v] += late;
        unfinished += check_[v] == 0 ? late : Entry{};
        last[v] = squares[v];
      }
      if (sum(unfinished) == 0) return;
    }
  }

  const IteratedFit& p_;
  const Index lane_, size_;
  // A column for each class.
  Entry* const sums_;
  Entry* const solved_;
  // One column each.
  Entry* const within_;
  Entry* const shifts_;
  Entry* const scales_;
  Entry* const given_;
  Entry* const product_;
  Number amount_, kept_, allowed_;
  Number check_;  // NaN where the problem is refused.
};

void fit_iterated(const IteratedFit& problem) {
  for (Index lane = 0; lane < problem.lanes; lane += kTileLanes<double>)
    IteratedFitter(problem, lane).run();
}

}  // namespace
}  // namespace dafast::kernels::batch
