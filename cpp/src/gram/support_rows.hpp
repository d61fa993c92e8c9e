// Kernel values between a fixed set of rows, the support, and batches of other rows.
#pragma once

#include "linalg/cholesky.hpp"
#include "model/model.hpp"

namespace dafast::detail {

/// A point among these rows of X. Sparse rows are centred only in the columns that most of them
/// fill.
Vector central_point(const Input& X, Span<const Index> rows);

class SupportRows {
 public:
  /// Support rows in a tile of kernel values, which then stays in the first-level cache.
  static constexpr Index kTileRows = 96;

  /// The support is these rows of X. `may_shift` allows a linear kernel another origin, which
  /// changes its values but not a discriminant analysis.
  SupportRows(const Kernel& kernel, const Input& X, Span<const Index> rows, bool may_shift);
  explicit SupportRows(const KernelForm& form);

  /// A model's form without its maps. X and `rows` are those that the support came from.
  KernelForm form(const Input& X, Span<const Index> rows) const;

  /// Makes float32 batches possible, if they would be accurate.
  void allow_float32();
  bool allows_float32() const { return float32_.has_value(); }

  const Kernel& kernel() const { return kernel_; }
  const Vector& origin() const { return origin_; }
  Index size() const { return is_precomputed() ? Index(columns_.size()) : centred_.rows(); }
  Index features() const { return origin_.size(); }
  bool is_precomputed() const { return kernel_.kind == Kernel::Kind::precomputed; }
  /// Operations for one kernel value.
  double value_work() const;
  /// Rows of the panel that `load` fills: the columns, in strips, and then the samples' norms.
  Index batch_rows() const { return centred_.cols() + 1; }

  /// Gives each of `samples` a lane of `batch`. Returns whether they were finite.
  template <class T>
  bool load(const Input& samples, const kernels::Panel<T>& batch) const;
  /// Fills `out` with the values of the support from `first` on. Returns whether they are finite.
  template <class T>
  bool values(Index first, const kernels::Panel<T>& batch, const kernels::Panel<T>& out) const;

  // Whole matrices, in tiles.cpp.
  /// out(i, j) = kernel(X[i], support[j]). If `symmetric`, X is the support.
  void gram(const Input& X, const Output& out, bool symmetric = false) const;
  /// The Gram matrix of the support, which came from these rows of X. It is not yet factored.
  Cholesky own_gram(const Input& X, Span<const Index> rows) const;
  /// The same into `triangle`. Returns false if a value was not finite.
  template <class T>
  bool fill_own_gram(const Input& X, Span<const Index> rows, const TriangleOf<T>& triangle) const;

 private:
  struct Rounded {
    MatrixOf<float> centred;
    VectorOf<float> origin, norms;
  };

  void centre(const Input& X, Span<const Index> rows);
  void drop_unused_columns();
  bool load_used_columns(const Input& samples, const kernels::Panel<double>& batch) const;
  /// The lanes of a batch from `first` on that lie together.
  template <class T>
  kernels::Panel<T> strip_of(const kernels::Panel<T>& batch, Index first) const;
  template <class T>
  bool load_strip(const Input& samples, const kernels::Panel<T>& strip) const;
  template <class T>
  void pair_dense(const View<const T>& rows, const kernels::Panel<T>& batch,
                  const kernels::Panel<T>& out) const;
  void pair_sparse(Index first, const kernels::Panel<double>& batch,
                   const kernels::Panel<double>& out) const;
  kernels::Function function() const;
  /// Returns false if a value was not finite.
  template <class T>
  bool gram_tiles(const Input& X, const Output& out, bool symmetric) const;

  Kernel kernel_;
  Vector origin_;    // Near the support where the kernel allows, so that offsets cost no digits.
  Indices columns_;  // Precomputed kernel: where the input has each support row's value.
  /// The support less the origin. A sparse one is without the columns that it leaves empty. One
  /// more, last and empty, stands for them all: there a batch has the length of what it holds in
  /// them.
  OwnedRows centred_;
  std::vector<std::int32_t> used_positions_;  // Sparse: of each original column, or -1.
  Vector used_origin_;
  Vector norms_;  // Squared. For the cosine, the support and the batches are normalized.
  bool by_differences_ = false;
  std::optional<Rounded> float32_;
};

/// Throws, with the reason why the kernel values of X are not finite.
[[noreturn]] void fail_kernel_values(const Input& X);

}  // namespace dafast::detail
