// Kernel values between a fixed set of rows, the support, and batches of other rows.
#pragma once

#include "dafast/gram.hpp"
#include "linalg/cholesky.hpp"
#include "rows/owned_rows.hpp"

namespace dafast::detail {

class SupportRows {
 public:
  /// Support rows in a tile of kernel values, which then stays in the first-level cache.
  static constexpr Index kTileRows = 96;

  SupportRows() = default;
  /// The support is these rows of X. `may_shift` allows a linear kernel another origin, which
  /// changes its values but not a discriminant analysis.
  SupportRows(const Kernel& function, const Input& X, Span<const Index> rows, bool may_shift);

  // What a model file holds. Call `prepare` after setting them.
  Kernel kernel;
  OwnedRows support;  ///< Less `origin`. Without rows for a precomputed kernel.
  Vector origin;      ///< Near the support where the kernel allows, so that offsets cost no digits.
  Indices columns;    ///< Precomputed kernel: where the input has each support row's value.
  void prepare();

  /// Makes float batches possible, if they would be accurate.
  bool enable_single();

  Index size() const { return is_precomputed() ? Index(columns.size()) : support.rows(); }
  Index features() const { return support.cols(); }
  bool is_precomputed() const { return kernel.kind == Kernel::Kind::precomputed; }
  /// Operations for one kernel value.
  double value_work() const;
  /// Rows of the panel that `load` fills.
  Index batch_rows() const { return rows().cols() + 1; }

  /// Gives each of `samples` a lane of `batch`. Returns whether they were finite.
  template <class T>
  bool load(const Input& samples, const kernels::Panel<T>& batch) const;
  /// Fills `out` with the values of the support from `first` on. Returns whether they are finite.
  template <class T>
  bool values(Index first, const kernels::Panel<T>& batch, const kernels::Panel<T>& out,
              kernels::Prefetch* prefetch = nullptr) const;

  /// out(i, j) = kernel(X[i], support[j]). If `symmetric`, X is the support.
  void gram(const Input& X, const Output& out, bool symmetric = false) const;
  /// The Gram matrix of the support, which came from these rows of X.
  Cholesky own_gram(const Input& X, Span<const Index> rows) const;

 private:
  template <class T>
  void gram_tiles(const Input& X, const Output& out, bool symmetric) const;
  void multiply_sparse(Index first, const kernels::Panel<double>& batch,
                       const kernels::Panel<double>& out) const;

  /// The support as the products see it.
  const OwnedRows& rows() const { return support.is_sparse() ? compact_.rows : support; }
  void drop_unused_columns();
  bool load_compact(const Input& samples, const kernels::Panel<double>& batch) const;

  /// A sparse support without the columns that it leaves empty. One more, last and empty, stands
  /// for them all: there a batch has the length of what it holds in them.
  struct {
    OwnedRows rows;
    std::vector<std::int32_t> positions;  ///< Of each original column, or -1.
    Vector origin;
  } compact_;
  Vector norms_;
  bool by_differences_ = false;
  struct {
    bool enabled = false;
    MatrixOf<float> support;
    VectorOf<float> origin, norms;
  } single_;
};

/// Refuses parameters that define no kernel. `gamma` must be set.
void check_kernel(const Kernel& kernel);

}  // namespace dafast::detail
