#include "gda/model.hpp"

namespace dafast {
namespace detail {

void KernelState::prepare() {
  const Index axes = coefficients.rows();
  head_.emplace(view(Matrix(centroids / temperature)), centroids.rows(), Vector::Zero(axes),
                log_of(priors) - squared_row_norms(centroids) / (2 * temperature),
                Vector::Ones(axes));
  logits_.emplace(*this, axes, &*head_);
  projection_.emplace(*this, kept_axes(options.n_components, axes), nullptr);
}

Index KernelScorer::features() const { return model_.basis->features(); }

Index KernelScorer::scratch_rows() const {
  return model_.basis->batch_rows() + SupportRows::kTileRows +
         (head_ ? axes_ + head_->scratch_rows() : 0);
}

double KernelScorer::row_work() const {
  return (model_.basis->value_work() + 2.0 * axes_) * model_.basis->size();
}

bool KernelScorer::score(const Batch<double>& batch) const {
  const SupportRows& basis = *model_.basis;
  const Index stride = batch.out.stride, lanes = batch.out.lanes;
  const kernels::Panel<double> rows{batch.scratch, stride, basis.batch_rows(), lanes};
  double* tile = rows.data + rows.rows * stride;
  const kernels::Panel<double> axes{head_ ? tile + SupportRows::kTileRows * stride : batch.out.data,
                                    stride, axes_, lanes};
  if (!basis.load(batch.rows, rows)) return false;
  loops_for<double>().fill(axes, model_.intercepts.data());
  for (Index first = 0; first < basis.size() && axes_ > 0; first += SupportRows::kTileRows) {
    const Index count = std::min(SupportRows::kTileRows, basis.size() - first);
    if (!basis.values(first, rows, {tile, stride, count, lanes})) return false;
    loops_for<double>().multiply({&model_.coefficients(0, first), basis.size(), 1, tile, stride,
                                  axes.data, stride, axes_, lanes, count, Update::add,
                                  kernels::Shape::full, nullptr});
  }
  if (!head_) return true;
  const View<double> scores{axes.data, lanes, axes_, 1, stride};
  return head_->score(Batch<double>{scores, batch.out, axes.data + axes_ * stride, nullptr});
}

}  // namespace detail

namespace {

const detail::KernelState& state_of(const KernelModel& model) {
  return static_cast<const detail::KernelState&>(*model.state());
}

}  // namespace

const KernelOptions& KernelModel::options() const { return state_of(*this).options; }
Index KernelModel::n_support() const { return state_of(*this).basis->size(); }
double KernelModel::temperature() const { return state_of(*this).temperature; }

}  // namespace dafast
