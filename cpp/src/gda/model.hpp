// The state behind `KernelModel`.
#pragma once

#include <optional>

#include "dafast/kernel.hpp"
#include "models/affine.hpp"
#include "models/model.hpp"
#include "score/support_rows.hpp"

namespace dafast::detail {

struct KernelState;

/// Kernel values, folded tile by tile into the axes, and from there into the class scores.
class KernelScorer : public Scorer {
 public:
  /// Without `head`, the outputs are the first `axes` axes.
  KernelScorer(const KernelState& model, Index axes, const AffineMap* head)
      : model_(model), axes_(axes), head_(head) {}

  Index features() const override;
  Index outputs() const override { return head_ ? head_->outputs() : axes_; }
  Index scratch_rows() const override;
  double row_work() const override;
  bool score(const Batch<double>& batch) const override;
  using Scorer::score;

 private:
  const KernelState& model_;
  Index axes_;
  const AffineMap* head_;
};

struct KernelState : ProjectingModel {
  KernelOptions options;
  std::shared_ptr<const SupportRows> basis;
  Matrix coefficients;  ///< axes x support
  Vector intercepts;
  double temperature = 1;

  /// Call once the members above are set.
  void prepare();

  const Scorer& logits() const override { return *logits_; }
  const Scorer& projection() const override { return *projection_; }

 private:
  std::optional<AffineMap> head_;
  std::optional<KernelScorer> logits_, projection_;
};

}  // namespace dafast::detail
