#include "score/kernel_scorer.hpp"

namespace dafast::detail {

KernelScorer::KernelScorer(const KernelForm& form, const Lazy<SupportRows>& support,
                           std::optional<Index> axes)
    : form_(form), support_(support), axes_(axes.value_or(form.axes.bias.size())) {
  if (!axes) head_.emplace(form.class_scores, form.class_scores.bias.size(), Vector::Zero(axes_));
}

const SupportRows& KernelScorer::support() const {
  return support_.get([this] { return SupportRows(form_); });
}

Index KernelScorer::scratch_rows() const {
  const Index for_head = head_ ? axes_ + head_->scratch_rows() : 0;
  return support().batch_rows() + SupportRows::kTileRows + for_head;
}

double KernelScorer::row_work() const {
  return (support().value_work() + 2.0 * axes_) * support().size();
}

bool KernelScorer::score(const Batch<double>& batch) const {
  constexpr Index kTileRows = SupportRows::kTileRows;
  const SupportRows& rows = support();
  const Index stride = batch.out.stride, lanes = batch.out.lanes;
  const kernels::Panel<double> loaded{batch.scratch, stride, rows.batch_rows(), lanes};
  double* tile_data = loaded.data + loaded.rows * stride;
  const kernels::Panel<double> axes{head_ ? tile_data + kTileRows * stride : batch.out.data, stride,
                                    axes_, lanes};
  if (!rows.load(batch.rows, loaded)) return false;
  loops_for<double>().fill(axes, form_.axes.bias.data());
  for (Index first = 0; first < rows.size() && axes_ > 0; first += kTileRows) {
    const kernels::Panel<double> tile{tile_data, stride, std::min(kTileRows, rows.size() - first),
                                      lanes};
    if (!rows.values(first, loaded, tile)) return false;
    multiply(view(form_.axes.weights.block(0, first, axes_, tile.rows)), view_of(tile),
             view_of(axes), {Update::add});
  }
  if (!head_) return true;
  return head_->score(
      Batch<double>{transposed(view_of(axes)), batch.out, axes.data + axes_ * stride, nullptr});
}

}  // namespace dafast::detail
