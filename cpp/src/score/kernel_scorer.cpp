#include "score/kernel_scorer.hpp"

namespace dafast::detail {

KernelSupport::KernelSupport(const KernelForm& form)
    : expansion(Expansion::of(form)),
      rows(expansion ? SupportRows(expansion->products()) : SupportRows(form)) {}

KernelScorer::KernelScorer(const KernelForm& form, const Lazy<KernelSupport>& support,
                           std::optional<Index> axes)
    : form_(form), support_(support), axes_(axes.value_or(form.axes.bias.size())) {
  if (!axes) head_.emplace(form.class_scores, form.class_scores.bias.size(), Vector::Zero(axes_));
}

const KernelSupport& KernelScorer::support() const {
  return support_.get([this] { return KernelSupport(form_); });
}

void KernelScorer::prepare(const Input& X, bool) const {
  if (const auto& expansion = support().expansion) expansion->prepare(X);
}

// The batch, a tile, and then the axes for the head. The head and the expansion use the rest in
// turn.
Index KernelScorer::scratch_rows() const {
  const auto& [expansion, rows] = support();
  const Index rest =
      std::max(head_ ? head_->scratch_rows() : 0, expansion ? expansion->scratch_rows() : 0);
  return rows.batch_rows() + SupportRows::kTileRows + (head_ ? axes_ : 0) + rest;
}

double KernelScorer::row_work() const {
  return (support().rows.value_work() + 2.0 * axes_) * support().rows.size();
}

bool KernelScorer::score(const Batch<double>& batch) const {
  constexpr Index kTileRows = SupportRows::kTileRows;
  const auto& [expansion, rows] = support();
  const Index stride = batch.out.stride, lanes = batch.out.lanes;
  const kernels::Panel<double> loaded{batch.scratch, stride, rows.batch_rows(), lanes};
  double* const tile_data = loaded.data + loaded.rows * stride;
  double* const after_tile = tile_data + kTileRows * stride;
  const kernels::Panel<double> axes{head_ ? after_tile : batch.out.data, stride, axes_, lanes};
  double* const rest = after_tile + (head_ ? axes_ : 0) * stride;

  if (!rows.load(batch.rows, loaded)) return false;
  loops_for<double>().fill(axes, form_.axes.bias.data());
  if (expansion && !expansion->start(batch.rows, axes, rest)) return false;
  for (Index first = 0; first < rows.size() && axes_ > 0; first += kTileRows) {
    const kernels::Panel<double> tile{tile_data, stride, std::min(kTileRows, rows.size() - first),
                                      lanes};
    if (!rows.values(first, loaded, tile)) return false;
    if (expansion && !expansion->to_rests(first, rest, tile)) return false;
    multiply(view(form_.axes.weights.block(0, first, axes_, tile.rows)), view_of(tile),
             view_of(axes), {Update::add});
  }
  return !head_ || head_->score(Batch<double>{transposed(view_of(axes)), batch.out, rest, nullptr});
}

}  // namespace dafast::detail
