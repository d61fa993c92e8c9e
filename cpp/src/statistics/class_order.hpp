// Rows in the order of their classes.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// Row numbers grouped by class, each group in its original order.
template <class Row>
struct ClassOrder {
  std::vector<Row> rows;
  Indices starts;  ///< One for each class, then the end.

  /// Takes the rows i of [0, count) for which keep(i) holds.
  template <class Keep>
  void sort(const std::int32_t* labels, Index count, Index classes, const Keep& keep) {
    starts.assign(classes + 2, 0);
    for (Index i = 0; i < count; ++i) starts[labels[i] + 2] += keep(i);
    for (Index k = 0; k < classes; ++k) starts[k + 2] += starts[k + 1];
    rows.resize(starts.back());
    for (Index i = 0; i < count; ++i) {
      if (keep(i)) rows[starts[labels[i] + 1]++] = static_cast<Row>(i);
    }
    starts.pop_back();
  }

  Span<const Row> of(Index label) const {
    return {rows.data() + starts[label], starts[label + 1] - starts[label]};
  }
};

}  // namespace dafast::detail
