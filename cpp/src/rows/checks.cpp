// Refusing input that cannot be read, or holds values that are not finite.

#include <cmath>

#include "dafast/statistics.hpp"
#include "rows/input.hpp"

namespace dafast {
namespace detail {
namespace {

/// A row that no NaN or infinity comes before, found at the speed of memory.
Index first_suspect_row(const Input& X) {
  constexpr Index kBlockElements = 4096;  // They stay in the first-level cache.
  if (X.is_sparse() || X.cols == 0) return 0;
  const Index step = std::max<Index>(8, kBlockElements / X.cols);
  std::vector<char> finite(ceil_div(X.rows, step));
  parallel_ranges(finite.size(), 1, kElementWork * X.rows * X.cols, [&](Index first, Index last) {
    const Buffer<double> block(step * X.cols);
    for (Index i = first; i < last; ++i) {
      const Input rows = row_range(X, i * step, std::min(step, X.rows - i * step));
      finite[i] = read_rows(rows, block.data(), X.cols);
    }
  });
  return (std::find(finite.begin(), finite.end(), false) - finite.begin()) * step;
}

void check_sparse_row(const Input& X, Index row, const char* name) {
  const Index rows = X.row_selection.positions ? X.row_selection.among : X.rows;
  const Index cols = X.column_selection.positions ? X.column_selection.among : X.cols;
  const Index first = X.offsets[row], last = X.offsets[row + 1];
  require(0 <= first && first <= last && last <= X.offsets[rows], "row ", Row{row}, " of sparse ",
          name, " has invalid offsets");
  bool increasing = true;
  Index previous = -1;
  for (Index at = first; at < last; ++at) {
    increasing &= X.indices[at] > previous;
    previous = X.indices[at];
  }
  require(increasing && previous < cols, "row ", Row{row}, " of sparse ", name,
          " needs increasing column indices below ", cols);
}

}  // namespace

void check_structure(const Input& X, const char* name) {
  require(X.rows >= 0 && X.cols >= 0, name, " has a negative size: ", X.rows, " x ", X.cols);
  require(X.data || stored_entries(X) == 0, name, " has no data");
  if (!X.is_sparse()) return;
  parallel_ranges(X.rows, 1, kElementWork * stored_entries(X), [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) check_sparse_row(X, X.row_selection[i], name);
  });
}

void check_finite(const Input& X, const char* name) {
  if (X.scalar == Scalar::uint8 || X.scalar == Scalar::int8 || X.scalar == Scalar::int64) return;
  for (Index i = first_suspect_row(X); i < X.rows; ++i) {
    for_each_entry(X, i, [&](Index j, double value) {
      if (std::isfinite(value)) return;
      fail("Input ", name, " contains ", std::isnan(value) ? "NaN" : "infinity", " at row ",
           Row{X.row_selection[i]}, ", column ", Column{X.column_selection[j]},
           "; impute the value or drop the row");
    });
    if (i % 4096 == 4095) checkpoint();
  }
}

void check_shape(const Output& out, Index rows, Index cols) {
  require(out.rows == rows && out.cols == cols, "the output is ", out.rows, " x ", out.cols,
          " but the result is ", rows, " x ", cols);
  require(out.data || rows * cols == 0, "the output has no data");
}

}  // namespace detail

void check_input(const Input& X, const Execution& execution) {
  const detail::Scope scope(execution);
  detail::check_structure(X);
  detail::check_finite(X);
}

void check_memory(double bytes, const char* purpose, const char* remedy) {
  detail::require_memory(bytes, purpose, remedy);
}

}  // namespace dafast
