// Whitening wide data without a ridge: G^-1 Z x, where Z is the root and G = Z Z'.

#include "solve/whitening.hpp"

namespace dafast::detail {
namespace {

class RowWhitening : public Whitening {
 public:
  RowWhitening(Covariance covariance, const WhiteningContext& context)
      : Whitening(std::move(covariance), false) {
    const Index rows = covariance_.sum.root_rows();
    if (rows == 0) return;
    const DirectionRules rules(context.policy, covariance_, scale_, context.label);
    const Matrix gram = covariance_.keep * context.cache.get(covariance_, scale_);
    exact_from_ = kOnePassIsExact * gram.trace() / rows;
    if (Cholesky cholesky(gram); cholesky.factor()) {
      const double smallest = cholesky.smallest_eigenvalue();
      if (smallest >= exact_from_ && rules.keeps_all_rows(smallest, rows)) {
        root_ = InverseRoot(std::move(cholesky), smallest);
        return;
      }
    }
    const double floor = rules.row_floor(rows);
    GradedSpectrum graded(gram, std::max(floor / 2, kMeasuredNoise));
    while (!graded.is_resolved())
      graded.refine(covariance_.keep * covariance_.sum.combined_gram(graded.unresolved(), scale_));
    const Vector& values = graded.spectrum.values;
    root_ = InverseRoot(graded.spectrum, values > std::max(floor, kMeasuredNoise * values[0]));
  }

  /// G^-1 divides rounding by the square of the smallest singular value.
  bool is_accurate() const { return root_.smallest >= exact_from_; }
  Matrix kept_directions() const { return combine(root_.matrix()); }

  Matrix dropped_part(Matrix standardized) const override {
    return standardized - combine(whiten(standardized));
  }

 private:
  Matrix whiten(Matrix x) const override { return root_.solve(correlate(x)); }
  Matrix whiten_transposed(Matrix whitened) const override {
    return combine(root_.solve(std::move(whitened)));
  }

  double exact_from_ = 0;
};

}  // namespace

WhiteningPtr whiten_rows(Covariance covariance, const WhiteningContext& context) {
  auto whitening = std::make_unique<RowWhitening>(std::move(covariance), context);
  if (whitening->is_accurate()) return whitening;
  return whiten_in_row_basis(*whitening, whitening->kept_directions());
}

}  // namespace dafast::detail
