// Rows that a model or a statistic keeps: dense, or sparse if they came that way.
#pragma once

#include "rows/input.hpp"

namespace dafast::detail {

struct OwnedRows {
  Matrix dense;  ///< When sparse, it has the columns but no rows.
  std::vector<std::int64_t> offsets = {};
  std::vector<std::int32_t> indices = {};
  std::vector<double> values = {};

  /// The given rows of X, less `origin` (empty for none). Sparse rows gain its nonzero columns.
  static OwnedRows gather(const Input& X, Span<const Index> rows, const Vector& origin = {});

  bool is_sparse() const { return !offsets.empty(); }
  Index rows() const { return is_sparse() ? Index(offsets.size()) - 1 : dense.rows(); }
  Index cols() const { return dense.cols(); }
  Input input() const {
    return is_sparse()
               ? Input::sparse(values.data(), indices.data(), offsets.data(), rows(), cols())
               : Input(view(dense));
  }

  void scale_columns(const Vector& factors);
  /// Writes the columns from `first` on, as many as `out` has.
  void read_columns(Index first, Eigen::Ref<Matrix> out) const;
};

/// Of sparse rows: each column's entries, in the order of their rows.
OwnedRows transposed(const OwnedRows& rows);

/// Of sparse A and B: takes row i of A B term by term, as visit(column, term). It leaves out the
/// rows of B from `depth` on, and the columns past i.
template <class Visit>
void for_lower_terms(const OwnedRows& a, const OwnedRows& b, Index i, Index depth,
                     const Visit& visit) {
  for (Index at = a.offsets[i]; at < a.offsets[i + 1] && a.indices[at] < depth; ++at) {
    const Index k = a.indices[at];
    for (Index to = b.offsets[k]; to < b.offsets[k + 1] && b.indices[to] <= i; ++to)
      visit(b.indices[to], a.values[at] * b.values[to]);
  }
}

}  // namespace dafast::detail
