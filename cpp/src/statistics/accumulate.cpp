#include "statistics/accumulate.hpp"

#include <cmath>
#include <optional>

#include "linalg/product.hpp"
#include "statistics/class_order.hpp"
#include "statistics/scatter.hpp"
#include "statistics/sparse_pass.hpp"

namespace dafast::detail {
namespace {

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
    // Narrow blocks stay near the first-level cache, but have rows enough to repay starting a tile.
    // Products are added in float64 after at most kDepth rows, which keeps the float32 sums of byte
    // products exact.
    constexpr Index kBlockBytes = 16 << 10, kFewestRows = 160;
    const Index row_bytes = stride(plan) * sizeof(T);
    block_ = row_bytes > 1024 ? kDepth : std::clamp(kBlockBytes / row_bytes, kFewestRows, kDepth);
    if (shares_tiles()) block_ = rows_to_pack(features_, sizeof(T));
    block_ = std::min(block_, X_.rows);
    // A chunk holds a little less than a block of each class, so that few classes spill into a
    // second. Converted rows take no more than a few times the sums.
    chunk_ = pooled_ ? block_ : (block_ - block_ / 5) * plan.n_squares;
    if (!in_place_)
      chunk_ = std::min(chunk_,
                        std::max({block_, (1 << 20) / row_bytes, 4 * plan.n_squares * features_}));
    chunk_ = std::min({chunk_, X_.rows, Index{1} << 30});
  }

  static Index stride(const PassPlan& plan) { return Buffer<T>::padded(plan.shifts.cols()); }

  void add(Index first, Index last) {
    constexpr Index kBlocksPerCheckpoint = 64, kNarrow = 64;  // Narrow blocks take microseconds.
    const Buffer<T> staged(in_place_ ? 0 : chunk_ * features_);
    const PackedRows<T> packed(block_, features_);
    for (Index blocks = 1; first < last; first += chunk_, ++blocks) {
      const Index count = std::min(chunk_, last - first);
      const kernels::RowBlock<T> chunk = block_of(read(first, count, staged), first);
      kernels::Prefetch ahead =
          memory_of(row_range(X_, first + count, std::min(chunk_, last - first - count)));
      if (pooled_) {
        add_block(chunk, packed, squares[0], &ahead);
      } else {
        add_by_class(chunk, packed, &ahead);
      }
      if (features_ > kNarrow || blocks % kBlocksPerCheckpoint == 0)
        checkpoint(double(count) * features_ * features_);
    }
  }

  Buffer<double> sums;
  std::vector<Matrix> squares;

 private:
  /// Whether threads divide the tiles of each square. If not, they take a class each.
  bool shares_tiles() const {
    constexpr Index kWideEnough = 512;  // From here on, a square does not fit one core's cache.
    constexpr Index kClassesPerThread = 2;
    const double work = double(X_.rows) * features_ * features_;
    const double sharers = tile_sharers(8.0 * features_ * features_, work);
    const Index threads = threads_for(work);
    if (sharers < 2) return false;
    if (sharers == threads && features_ >= kWideEnough) return true;
    return plan_.n_squares < kClassesPerThread * sharers;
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
  kernels::RowBlock<T> block_of(const View<const T>& rows, Index first) const {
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
    return block;
  }

  void add_by_class(const kernels::RowBlock<T>& chunk, const PackedRows<T>& packed,
                    kernels::Prefetch* ahead) {
    const Index classes = plan_.shifts.rows();
    order_.sort(chunk.labels, chunk.count, classes, [](Index) { return true; });
    const double work =
        shares_tiles() ? 0 : double(chunk.count) * features_ * (features_ + kElementWork);
    parallel_ranges(classes, 1, work, [&](Index first, Index last) {
      const bool alone = last - first == classes;
      std::optional<PackedRows<T>> own;
      if (!alone) own.emplace(block_, features_);
      kernels::RowBlock<T> block = chunk;
      for (Index k = first; k < last; ++k) {
        const Span<const std::int32_t> rows = order_.of(k);
        if (plan_.slots[k] < 0 || rows.empty()) continue;
        const Index step = ceil_div(rows.size, ceil_div(rows.size, block_));
        for (Index i = 0; i < rows.size; i += step) {
          block.order = rows.data + i;
          block.count = std::min(step, rows.size - i);
          add_block(block, alone ? packed : *own, squares[plan_.slots[k]], alone ? ahead : nullptr);
        }
      }
    });
  }

  /// Packs the columns [first, last) of a block.
  void pack_columns(const kernels::RowBlock<T>& block, Index first, Index last,
                    const PackedRows<T>& packed) const {
    for (Index row = 0; row < block.count; row += kDepth) {
      kernels::RowBlock<T> part = block;
      part.count = std::min(kDepth, block.count - row);
      if (block.order) {
        part.order += row;
      } else {
        part.data += row * block.row_stride;
        part.labels += row;
        if (block.weights) part.weights += row;
      }
      part.cols = last - first;
      part.data += first;
      part.shifts += first;
      part.sums += first;
      part.ribbons = packed.ribbon(row, first);
      part.ribbon_stride = packed.stride();
      loops_for<T>().pack_residuals(part);
    }
  }

  void add_block(const kernels::RowBlock<T>& block, const PackedRows<T>& packed, Matrix& square,
                 kernels::Prefetch* ahead) const {
    // Threads divide the columns, so that each class sum has one writer, in runs that are as long
    // as can be, because memory serves those best.
    constexpr Index kRunsPerThread = 2;
    const double work = kElementWork / 2 * block.count * features_;
    const Index threads = threads_for(work), panels = ceil_div(features_, kPanel<T>);
    const Index runs = threads == 1 ? 1 : std::min(panels, kRunsPerThread * threads);
    parallel_for(runs, work, [&](Index run) {
      pack_columns(block, panels * run / runs * kPanel<T>,
                   std::min(features_, panels * (run + 1) / runs * kPanel<T>), packed);
    });
    add_packed_gram(packed, block.count, view(square), Update::add, ahead);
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
  const Index square_rows = plan.n_squares * features;
  const double adding = kElementWork / 2 * (parts - 1) * square_rows * features;
  parallel_ranges(parts > 1 ? square_rows : 0, 1, adding, [&](Index first, Index last) {
    for (Index row = first; row < last; ++row) {
      const Index slot = row / features, i = row % features;
      for (Index part = 1; part < parts; ++part)
        squares[slot].row(i).head(i + 1) += passes[part]->squares[slot].row(i).head(i + 1);
    }
  });
  return squares;
}

}  // namespace

std::vector<Matrix> zero_squares(Index count, Index features) {
  std::vector<Matrix> squares(count);
  parallel_for(count, kElementWork * count * features * features,
               [&](Index slot) { squares[slot] = zeros(features, features); });
  return squares;
}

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
