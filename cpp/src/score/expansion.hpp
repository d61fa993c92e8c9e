// A polynomial kernel model, expanded about a point among its support rows.
//
// Under an offset the kernel values are huge and nearly equal, and their weighted sum cancels most
// of its digits. With o that point, x = o + u and a support row o + v, the kernel is
//
//   (base + shift + gamma u.v)^degree,   base = gamma o.(o + v) + coef0,   shift = gamma o.u.
//
// Its terms of order 0 and 1 in u.v are what cancels. Their sum over the support is taken once: it
// is a polynomial in the shift, whose coefficients are affine in u. Only the rest, which is small,
// is summed for each row.
#pragma once

#include "dafast/classifier.hpp"
#include "score/affine_scorer.hpp"

namespace dafast::detail {

class Expansion {
 public:
  /// Null unless the kernel is a polynomial of a low, whole degree, and the support's offset
  /// exceeds its spread. `form` must outlive the result.
  static std::unique_ptr<const Expansion> of(const KernelForm& form);

  Expansion(const KernelForm& form, Vector origin, const OwnedRows& centred);
  Expansion(const Expansion&) = delete;

  /// The form whose kernel values are the products u.v.
  KernelForm products() const;
  /// As `Predictor::expansion` gives them.
  Arrays arrays() const;

  void prepare(const Input& X) const { scorer_.prepare(X, false); }
  Index scratch_rows() const;
  /// Sets `axes` to their terms of low order, and the first row of `scratch` to the shifts.
  bool start(const Input& rows, const kernels::Panel<double>& axes, double* scratch) const;
  /// Turns the products with the support from `first` on into the rests of the kernel values.
  bool to_rests(Index first, const double* shifts, const kernels::Panel<double>& products) const;

 private:
  AffineMap sum_low_orders(const OwnedRows& centred) const;

  const KernelForm& form_;
  Index degree_;
  Vector origin_, bases_;
  AffineMap terms_;  // Of u: the shift, and then each axis's coefficient of each of its powers.
  AffineScorer scorer_;
};

}  // namespace dafast::detail
