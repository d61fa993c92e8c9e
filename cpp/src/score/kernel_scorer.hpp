// Kernel values, folded tile by tile into the axes, and from there into the class scores.
#pragma once

#include "gram/support_rows.hpp"
#include "score/affine_scorer.hpp"

namespace dafast::detail {

class KernelScorer : public Scorer {
 public:
  /// The outputs are the first `axes` axes or, without that, the class scores. Both scorers of a
  /// model share `support`; it and `form` must outlive them.
  KernelScorer(const KernelForm& form, const Lazy<SupportRows>& support, std::optional<Index> axes);

  Index outputs() const override { return head_ ? head_->outputs() : axes_; }
  void prepare(const Input&, bool) const override { support(); }
  Index scratch_rows() const override;
  double row_work() const override;
  bool score(const Batch<double>& batch) const override;
  using Scorer::score;

 private:
  const SupportRows& support() const;

  const KernelForm& form_;
  const Lazy<SupportRows>& support_;
  Index axes_;
  std::optional<AffineScorer> head_;
};

}  // namespace dafast::detail
