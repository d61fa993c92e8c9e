#include "rows/owned_rows.hpp"

namespace dafast::detail {

OwnedRows OwnedRows::gather(const Input& X, Span<const Index> rows, const Vector& origin) {
  if (!X.is_sparse()) {
    OwnedRows table{gather_rows(X, rows)};
    if (origin.size() > 0) table.dense.array().rowwise() -= origin;
    return table;
  }
  OwnedRows table{Matrix(0, X.cols), {0}};
  const Indices shifted = where(origin != 0);
  for (const Index row : rows) {
    for_each_residual(X, row, origin.data(), shifted, [&](Index j, double value) {
      table.indices.push_back(static_cast<std::int32_t>(j));
      table.values.push_back(value);
    });
    table.offsets.push_back(static_cast<std::int64_t>(table.values.size()));
  }
  return table;
}

void OwnedRows::scale_columns(const Vector& factors) {
  dense.array().rowwise() *= factors;
  for (std::size_t at = 0; at < values.size(); ++at) values[at] *= factors[indices[at]];
}

void OwnedRows::read_columns(Index first, Eigen::Ref<Matrix> out) const {
  if (!is_sparse()) {
    read_rows(view(dense.middleCols(first, out.cols())), out.data(), out.outerStride());
    return;
  }
  out.setZero();
  for (Index i = 0; i < rows(); ++i) {
    const auto end = indices.begin() + offsets[i + 1];
    auto at = std::lower_bound(indices.begin() + offsets[i], end, first);
    for (; at != end && *at < first + out.cols(); ++at)
      out(i, *at - first) = values[at - indices.begin()];
  }
}

}  // namespace dafast::detail
