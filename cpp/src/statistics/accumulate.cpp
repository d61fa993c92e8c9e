#include "statistics/accumulate.hpp"

#include <cmath>

#include "linalg/product.hpp"
#include "rows/sparse_origin.hpp"
#include "statistics/census.hpp"
#include "statistics/class_order.hpp"
#include "statistics/scatter.hpp"

namespace dafast::detail {
namespace {

std::vector<Matrix> zero_squares(Index count, Index features) {
  std::vector<Matrix> squares(count);
  for (Matrix& square : squares) square = zeros(features, features);
  return squares;
}

/// Accumulates a range of dense rows, one packed block at a time.
template <class T>
class DensePass {
 public:
  DensePass(const PassPlan& plan, const T* shifts)
      : sums(Buffer<double>::zeros(plan.shifts.rows() * stride(plan))),
        squares(zero_squares(plan.n_squares, plan.shifts.cols())),
        plan_(plan),
        X_(plan.source.X),
        features_(plan.shifts.cols()),
        shifts_(shifts),
        in_place_(plan.source.is_plain() && has_contiguous_rows(X_) && X_.scalar == scalar_of<T>()),
        pooled_(std::all_of(plan.slots.begin(), plan.slots.end(),
                            [](Index slot) { return slot == 0; })) {
    // Narrow blocks stay in the first-level cache. At most kDepth rows keep the float32 sums of
    // byte products exact.
    constexpr Index kBlockBytes = 16 << 10, kFewestRows = 128;
    const Index row_bytes = stride(plan) * sizeof(T);
    block_ = row_bytes > 1024 ? kDepth : std::clamp(kBlockBytes / row_bytes, kFewestRows, kDepth);
    block_ = std::min(block_, X_.rows);
    // A chunk holds about a block of each class, but converted rows take no more than a few times
    // the sums.
    chunk_ = pooled_ ? block_ : block_ * plan.n_squares;
    if (!in_place_)
      chunk_ = std::min(chunk_,
                        std::max({block_, (1 << 20) / row_bytes, 4 * plan.n_squares * features_}));
    chunk_ = std::min({chunk_, X_.rows, Index{1} << 30});
  }

  static Index stride(const PassPlan& plan) { return Buffer<T>::padded(plan.shifts.cols()); }

  void add(Index first, Index last) {
    constexpr Index kBlocksPerCheckpoint = 64, kNarrow = 64;  // Narrow blocks take microseconds.
    const Buffer<T> staged(in_place_ ? 0 : chunk_ * features_);
    const Buffer<T> panels = new_panels();
    for (Index blocks = 1; first < last; first += chunk_, ++blocks) {
      const Index count = std::min(chunk_, last - first);
      const kernels::RowBlock<T> chunk = block_of(read(first, count, staged), first, panels);
      kernels::Prefetch ahead =
          memory_of(row_range(X_, first + count, std::min(chunk_, last - first - count)));
      if (pooled_) {
        add_block(chunk, squares[0], &ahead);
      } else {
        add_by_class(chunk, &ahead);
      }
      if (features_ > kNarrow || blocks % kBlocksPerCheckpoint == 0)
        checkpoint(double(count) * features_ * features_);
    }
  }

  Buffer<double> sums;
  std::vector<Matrix> squares;

 private:
  Buffer<T> new_panels() const {
    return Buffer<T>(block_ * ceil_div(features_, kPanel<T>) * kPanel<T>);
  }

  /// The rows where they lie, or else copied into `staged`.
  View<const T> read(Index first, Index count, const Buffer<T>& staged) const {
    if (in_place_) {
      const auto* data = static_cast<const T*>(row_range(X_, first, count).data);
      return padded_view(data, count, features_, X_.row_stride);
    }
    plan_.source.read(first, count, staged.data());
    return view(staged.data(), count, features_);
  }

  /// `rows` start at row `first` of the data.
  kernels::RowBlock<T> block_of(const View<const T>& rows, Index first,
                                const Buffer<T>& panels) const {
    constexpr Index kCachedSums = 1 << 15;  // With their shifts, half a megabyte.
    kernels::RowBlock<T> block{};
    block.data = rows.data;
    block.row_stride = rows.row_stride;
    block.count = rows.rows;
    block.cols = rows.cols;
    block.labels = plan_.data.labels.data + first;
    if (!plan_.data.weights.empty()) block.weights = plan_.data.weights.data + first;
    block.shifts = shifts_;
    block.sums = sums.data();
    block.class_stride = stride(plan_);
    block.prefetch_classes = pooled_ && sums.size() > kCachedSums;
    block.panels = panels.data();
    return block;
  }

  void add_by_class(const kernels::RowBlock<T>& chunk, kernels::Prefetch* ahead) {
    const Index classes = plan_.shifts.rows();
    order_.sort(chunk.labels, chunk.count, classes, [](Index) { return true; });
    // Wide rows keep all threads busy on one class's tiles; narrow ones go a class to a thread.
    constexpr Index kWideEnough = 512;
    const double work =
        features_ >= kWideEnough ? 0 : double(chunk.count) * features_ * (features_ + kElementWork);
    parallel_ranges(classes, 1, work, [&](Index first, Index last) {
      const bool alone = last - first == classes;
      const Buffer<T> own = alone ? Buffer<T>() : new_panels();
      kernels::RowBlock<T> block = chunk;
      if (!alone) block.panels = own.data();
      for (Index k = first; k < last; ++k) {
        const Span<const std::int32_t> rows = order_.of(k);
        if (plan_.slots[k] < 0 || rows.empty()) continue;
        const Index step = ceil_div(rows.size, ceil_div(rows.size, block_));
        for (Index i = 0; i < rows.size; i += step) {
          block.order = rows.data + i;
          block.count = std::min(step, rows.size - i);
          add_block(block, squares[plan_.slots[k]], alone ? ahead : nullptr);
        }
      }
    });
  }

  void add_block(const kernels::RowBlock<T>& block, Matrix& square,
                 kernels::Prefetch* ahead) const {
    parallel_ranges(features_, kPanel<T>, kElementWork / 2 * block.count * features_,
                    [&](Index first, Index last) {
                      kernels::RowBlock<T> columns = block;
                      columns.data += first;
                      columns.shifts += first;
                      columns.sums += first;
                      columns.panels += first * block.count;
                      columns.cols = last - first;
                      loops_for<T>().pack_residuals(columns);
                    });
    add_packed_gram(block.panels, block.count, view(square), Update::add, ahead);
  }

  const PassPlan& plan_;
  const Input& X_;
  Index features_, block_, chunk_;
  const T* shifts_;
  bool in_place_, pooled_;
  ClassOrder<std::int32_t> order_;
};

template <class T>
std::vector<Matrix> accumulate_dense(const PassPlan& plan, Matrix& sums) {
  const Index rows = plan.source.X.rows, classes = plan.shifts.rows(),
              features = plan.shifts.cols();
  const Index stride = DensePass<T>::stride(plan);
  const auto shifts = Buffer<T>::zeros(classes * stride);
  parallel_ranges(classes, 1, kElementWork * sums.size(), [&](Index first, Index last) {
    read_rows(view(plan.shifts.middleRows(first, last - first)), shifts.data() + first * stride,
              stride);
  });

  const double work = double(rows) * features * (features + kElementWork) + 4 * kElementWork * rows;
  const Index parts =
      private_copies(8.0 * plan.n_squares * features * features, 8.0 * classes * features, work);
  std::vector<std::unique_ptr<DensePass<T>>> passes(parts);
  parallel_for(parts, work, [&](Index part) {
    passes[part] = std::make_unique<DensePass<T>>(plan, shifts.data());
    passes[part]->add(rows * part / parts, rows * (part + 1) / parts);
  });

  std::vector<Matrix> squares = std::move(passes[0]->squares);
  parallel_ranges(classes, 1, kElementWork * parts * sums.size(), [&](Index first, Index last) {
    auto some = sums.middleRows(first, last - first);
    some.setZero();
    for (const auto& pass : passes) {
      some += Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(pass->sums.data() + first * stride,
                                                          last - first, features, stride);
    }
  });
  for (Index part = 1; part < parts; ++part) {
    for (Index slot = 0; slot < plan.n_squares; ++slot)
      squares[slot] += passes[part]->squares[slot];
  }
  return squares;
}

/// Multiplies only the stored entries, and the few columns whose shift is not zero. Every thread
/// reads all rows and owns some rows of the result, so nothing is kept twice.
std::vector<Matrix> accumulate_sparse(const PassPlan& plan, Matrix& sums) {
  const Input& X = plan.source.X;
  const Index classes = plan.shifts.rows();
  std::vector<Matrix> squares = zero_squares(plan.n_squares, X.cols);
  sums.setZero();
  std::vector<SparseOrigin> origins;
  for (Index k = 0; k < classes; ++k) origins.emplace_back(plan.shifts.row(k));

  const double entries = stored_entries(X), work = kElementWork * entries * (1 + entries / X.rows);
  const Index owners = threads_for(work);
  std::vector<Index> owner_of(X.cols);
  for (Index j = 0; j < X.cols; ++j) owner_of[j] = j / 16 % owners;  // Whole cache lines of `sums`.
  parallel_for(owners, work, [&](Index owner) {
    std::vector<std::pair<Index, double>> residuals;
    for (Index i = 0; i < X.rows; ++i) {
      const Index k = plan.data.labels[i];
      if (plan.slots[k] < 0) continue;
      const double weight = weight_of(plan.data, i);
      Matrix& square = squares[plan.slots[k]];
      residuals.clear();
      origins[k].for_each_residual(X, i, [&](Index j, double value) {
        residuals.emplace_back(j, value);
        if (owner_of[j] != owner) return;
        const double weighted = weight * value;
        sums(k, j) += weighted;
        double* row = &square(j, 0);
        for (const auto& [column, other] : residuals) row[column] += weighted * other;
      });
      if (i % 256 == 255) checkpoint();
    }
  });
  return squares;
}

}  // namespace

std::vector<Matrix> accumulate(const PassPlan& plan, Matrix& sums) {
  // Above this share of stored entries, dense tiles outrun scattered additions.
  constexpr double kSparseEnough = 0.1;
  const Input& X = plan.source.X;
  require_square_fits(plan.shifts.cols(), plan.n_squares);
  if (X.is_sparse() && plan.source.is_plain() &&
      stored_entries(X) < kSparseEnough * X.rows * X.cols) {
    return accumulate_sparse(plan, sums);
  }
  return plan.in_float32 ? accumulate_dense<float>(plan, sums)
                         : accumulate_dense<double>(plan, sums);
}

}  // namespace dafast::detail
