// A polynomial kernel model, expanded about a point among its support rows.
//
// Under an offset the kernel values are huge and nearly equal, and their weighted sum cancels most
// of its digits. With o that point, x = o + u and a support row o + v, the kernel is
//
//   (ratio base + step)^degree,
//
//   base  = gamma o.(o + v) + coef0,     which is `middle` for v = 0,
//   ratio = 1 + gamma o.u / middle,
//   step  = gamma u.v - (base - middle) (ratio - 1).
//
// Its terms of order 0 and 1 in the step are what cancels. They are powers of the ratio, times sums
// over the support that are taken once. Only the rest, which is small, is summed for each row.
#pragma once

#include "dafast/classifier.hpp"
#include "score/affine_scorer.hpp"

namespace dafast::detail {

class Expansion {
 public:
  /// Null unless the kernel is a polynomial whose bases are large beside their spread. `form` must
  /// outlive the result.
  static std::unique_ptr<const Expansion> of(const KernelForm& form);

  Expansion(const KernelForm& form, Vector origin, const OwnedRows& centred);
  Expansion(const Expansion&) = delete;

  /// The form whose kernel values are the products u.v.
  KernelForm products() const;
  /// As `Predictor::expansion` gives them.
  Arrays arrays() const;

  void prepare(const Input& X) const { scorer_.prepare(X, false); }
  Index scratch_rows() const;
  /// Adds the terms of low order to `axes`, and sets the first row of `scratch` to the ratios.
  bool start(const Input& rows, const kernels::Panel<double>& axes, double* scratch) const;
  /// Turns the products with the support from `first` on into the rests of the kernel values.
  bool to_rests(Index first, const double* ratios, const kernels::Panel<double>& products) const;

 private:
  AffineMap sum_low_orders(const OwnedRows& centred) const;

  const KernelForm& form_;
  Vector origin_;
  double middle_;
  Vector bases_;
  AffineMap terms_;  // Of u: the ratio, and each axis's low orders over ratio^(degree - 1).
  AffineScorer scorer_;
};

}  // namespace dafast::detail
