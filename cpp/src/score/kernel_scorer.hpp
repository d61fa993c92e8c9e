// Kernel values, folded tile by tile into the axes, and from there into the class scores.
#pragma once

#include "gram/support_rows.hpp"
#include "score/expansion.hpp"

namespace dafast::detail {

/// What the scorers of one kernel model share.
struct KernelSupport {
  explicit KernelSupport(const KernelForm& form);
  std::unique_ptr<const Expansion> expansion;  ///< Null for most models.
  SupportRows rows;
};

class KernelScorer : public Scorer {
 public:
  /// The outputs are the first `axes` axes or, without that, the class scores. Both scorers of a
  /// model share `support`; it and `form` must outlive them.
  KernelScorer(const KernelForm& form, const Lazy<KernelSupport>& support,
               std::optional<Index> axes);

  Index outputs() const override { return head_ ? head_->outputs() : axes_; }
  void prepare(const Input& X, bool) const override;
  Index scratch_rows() const override;
  double row_work() const override;
  bool score(const Batch<double>& batch) const override;
  using Scorer::score;

 private:
  const KernelSupport& support() const;

  const KernelForm& form_;
  const Lazy<KernelSupport>& support_;
  Index axes_;
  std::optional<AffineScorer> head_;
};

}  // namespace dafast::detail
