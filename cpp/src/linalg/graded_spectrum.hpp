// The spectrum of Z'Z with the accuracy of an SVD of Z.
//
// Forming Z'Z buries its small eigenvalues in rounding. So their subspace is measured again from Z
// itself and decomposed alone, as often as needed. Well-conditioned Z never pays for that.
#pragma once

#include "linalg/product.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace dafast::detail {

class GradedSpectrum {
 public:
  /// Eigenvalues below `negligible` need not be right.
  GradedSpectrum(const Matrix& lower, double negligible)
      : spectrum(symmetric_eigen(lower)), negligible_(negligible) {
    find_unresolved();
  }

  bool is_resolved() const { return resolved_ == spectrum.values.size(); }
  /// The directions V, one a row, that have to be measured again.
  Matrix unresolved() const {
    return spectrum.vectors.bottomRows(spectrum.values.size() - resolved_);
  }

  /// `measured` is (Z V')'(Z V').
  void refine(const Matrix& measured) {
    const Spectrum refined = symmetric_eigen(measured);
    const Index count = refined.values.size();
    spectrum.values.tail(count) = refined.values.min(spectrum.values[resolved_ - 1]);
    spectrum.vectors.bottomRows(count) = product(refined.vectors, unresolved());
    find_unresolved();
  }

  Spectrum spectrum;

 private:
  void find_unresolved() {
    constexpr double kReliable = 1e-5;  // Eigenvalues this near the largest keep eleven digits.
    const Index order = spectrum.values.size();
    const double largest = resolved_ < order ? spectrum.values[resolved_] : 0;
    resolved_ = largest > 0 ? spectrum.count_above(kReliable * largest) : order;
    if (resolved_ < order && spectrum.values[resolved_] + 16 * kEpsilon * largest < negligible_)
      resolved_ = order;
  }

  double negligible_;
  Index resolved_ = 0;
};

}  // namespace dafast::detail
