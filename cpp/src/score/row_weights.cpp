#include "score/row_weights.hpp"

#include "runtime/scratch.hpp"

namespace dafast::detail {
namespace {

constexpr Index kBlockRows = 12;
/// A triangle is read in two thirds of the time without the gaps between its rows. That is worth a
/// copy while all of a model's fit the last cache.
constexpr double kMostCopiedBytes = 32 << 20;

}  // namespace

RowWeights::RowWeights(const Matrix& weights, bool is_triangular, Index count) {
  Index size = 0;
  for (Index first = 0; first < weights.rows(); first += kBlockRows) {
    const Index rows = std::min(kBlockRows, weights.rows() - first);
    const Index length = is_triangular ? first + rows : weights.cols();
    blocks_.push_back({&weights(first, 0), weights.cols(), rows, length});
    size += rows * Buffer<double>::padded(length);
  }
  if (!is_triangular || 8.0 * size * count > kMostCopiedBytes) return;

  copy_ = Buffer<double>(size);
  double* place = copy_.data();
  for (kernels::Panel<const double>& block : blocks_) {
    const Index stride = Buffer<double>::padded(block.lanes);
    copy_rows(view_of(block), place, stride);
    block = {place, stride, block.rows, block.lanes};
    place += block.rows * stride;
  }
}

template <class T>
void RowWeights::multiply(const kernels::Panel<T>& rows, const kernels::Panel<T>& out,
                          Update update) const {
  const auto dot_rows = kernels::active().dot_rows;
  const double sign = update == Update::subtract ? -1 : 1;
  const Scratch memory(rows.rows * sizeof(double), true);
  double* const row = memory.as<double>();
  for (Index lane = 0; lane < rows.lanes; ++lane) {
    for (Index j = 0; j < rows.rows; ++j) row[j] = rows.data[j * rows.stride + lane];
    T* result = out.data + lane;
    for (const kernels::Panel<const double>& block : blocks_) {
      double values[kBlockRows];
      dot_rows(block, row, values);
      for (Index k = 0; k < block.rows; ++k, result += out.stride)
        *result = update == Update::assign ? values[k] : *result + sign * values[k];
    }
  }
}

template void RowWeights::multiply(const kernels::Panel<double>&, const kernels::Panel<double>&,
                                   Update) const;
template void RowWeights::multiply(const kernels::Panel<float>&, const kernels::Panel<float>&,
                                   Update) const;

}  // namespace dafast::detail
