// The within-class diagonal of one set of standardized rows, and the amount of shrinkage towards
// it, with a labelling in each lane.
#pragma once

#include "kernels/batch_rotated.hpp"
#include "kernels/multiply.hpp"

namespace dafast::kernels::batch {
namespace {

/// A "column" here is a standard panel with a row for each feature, and a "number" one of its rows.
class DiagonalShrinkage {
 protected:
  static constexpr Index kBlock = kPanel<double>;
  using Number = Entry[kPanelEntries];

  explicit DiagonalShrinkage(const IteratedFit& problem)
      : p_(problem),
        size_(p_.rank * kPanelEntries),
        sums_(entries(p_.scratch)),
        within_(sums_ + p_.classes * size_) {
    measure_within();
    choose_amounts();
  }

  /// A column of scratch.
  Entry* spare(Index i) const { return within_ + (1 + i) * size_; }

  /// Calls body(feature, entry of a number, place in a column).
  template <class Body>
  DAFAST_INLINE void each(Body body) const {
    for (Index j = 0, rank = p_.rank; j < rank; ++j) {
      DAFAST_UNROLL
      for (int v = 0; v < kPanelEntries; ++v) body(j, v, j * kPanelEntries + v);
    }
  }

  Entry* sum_of_class(Index k) const { return sums_ + k * size_; }
  Entry* weights_of(Index k) const { return entries(p_.weights) + (k - 1) * size_; }
  Entry share(Index k, int v) const { return 1 / entries(p_.counts)[k * kPanelEntries + v]; }

  template <class T>
  void multiply(const T* matrix, Shape shape, const void* column, void* into) const {
    Product<T> product{};
    product.a = matrix;
    product.rows = product.depth = product.a_row = p_.rank;
    product.a_depth = 1;
    product.b = static_cast<const T*>(column);
    product.c = static_cast<T*>(into);
    product.lanes = product.b_row = product.c_row = kBlock;
    product.shape = shape;
    tiles<Multiply>(product);
  }

  DAFAST_INLINE void inner(const Entry* a, const Entry* b, Number& result) const {
    Number sum = {};
    each([&](Index, int v, Index at) { sum[v] += a[at] * b[at]; });
    for (int v = 0; v < kPanelEntries; ++v) result[v] = sum[v];
  }

  const IteratedFit& p_;
  const Index size_;     // Of a column.
  Entry* const sums_;    // A column for each class.
  Entry* const within_;  // One column: w, the diagonal of the within-class scatter.
  Number amount_, kept_;
  Number lowering_bound_;  // No less than that of `ClassSystem`.
  Number check_;           // NaN where the problem is refused.

 private:
  /// Sets `sums_`, of which that of class 0 is what the others leave of zero, and `within_`.
  void measure_within() {
    const Index classes = p_.classes, size = size_;
    const Entry* const given = weights_of(1);
    Entry *const sums = sums_, *const within = within_, *const shares = spare(0);
    for (Index at = 0; at < classes * kPanelEntries; ++at) shares[at] = 1 / entries(p_.counts)[at];
    for (Index row = 0; row < size; row += kPanelEntries) {
      Number first = {}, between = {};
      for (Index k = 1; k < classes; ++k) {
        DAFAST_UNROLL
        for (int v = 0; v < kPanelEntries; ++v) {
          const Entry sum = sums[k * size + row + v] = given[(k - 1) * size + row + v];
          first[v] -= sum;
          between[v] += shares[k * kPanelEntries + v] * sum * sum;
        }
      }
      DAFAST_UNROLL
      for (int v = 0; v < kPanelEntries; ++v) {
        sums[row + v] = first[v];
        within[row + v] = 1 - between[v] - shares[v] * first[v] * first[v];
      }
    }
  }

  void choose_amounts() {
    Number lowest = {}, between = {}, norm = {};
    Entry* const inverses = spare(0);
    each([&](Index j, int v, Index at) {
      lowest[v] = smaller(lowest[v], within_[at] - p_.least_within[j]);
      inverses[at] = 1 / within_[at];
      between[v] += inverses[at] - 1;
    });
    if (p_.squared_correlations) set_squared_norm(inverses, norm);
    for (int v = 0; v < kPanelEntries; ++v) {
      amount_[v] = splat(p_.amount);
      for (int l = 0; l < kLanes && p_.squared_correlations; ++l)
        amount_[v][l] = oracle_approximating(p_.varying, norm[v][l], p_.rows);
      kept_[v] = larger(1 - amount_[v], splat(kLeastKept));
      check_[v] = nan_unless(lowest[v] >= 0) + nan_unless(amount_[v] >= p_.least_amount);
      check_[v] += between[v] * 0;  // NaN if a class is empty.
      lowering_bound_[v] = 1 + kept_[v] / amount_[v] * between[v];
    }
  }

  /// That of the within-class correlations. With S = diag(1 / w), and the sum u and the share s of
  /// each class, they are T less the sum of s u u', with the root of S on both sides.
  void set_squared_norm(const Entry* inverses, Number& norm) {
    Entry *const scaled = spare(2), *const product = spare(3);
    multiply(p_.squared_correlations, Shape::lower_a, inverses, product);
    inner(inverses, product, norm);
    Entry* const first_product = spare(1);  // That of class 0 is what the others leave of zero.
    clear(first_product, size_);
    for (Index k = p_.classes - 1; k >= 0; --k) {
      const Entry* own = sum_of_class(k);
      Number quadratic = {}, term = {};
      each([&](Index, int v, Index at) {
        scaled[at] = inverses[at] * own[at];
        term[v] += scaled[at] * own[at];
      });
      if (k > 0) {
        multiply(p_.correlations, Shape::lower_a, scaled, product);
        each([&](Index, int v, Index at) {
          first_product[at] -= product[at];
          quadratic[v] += scaled[at] * product[at];
        });
      } else {
        inner(scaled, first_product, quadratic);
      }
      for (int v = 0; v < kPanelEntries; ++v)
        norm[v] += share(k, v) * (share(k, v) * term[v] * term[v] - 2 * quadratic[v]);
      for (Index l = 0; l < k; ++l) {
        inner(scaled, sum_of_class(l), term);
        for (int v = 0; v < kPanelEntries; ++v)
          norm[v] += 2 * share(k, v) * share(l, v) * term[v] * term[v];
      }
    }
  }
};

}  // namespace
}  // namespace dafast::kernels::batch
