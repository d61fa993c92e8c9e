// The rows that statistics are taken of: the caller's, or features computed from them.
#pragma once

#include "rows/input.hpp"

namespace dafast::detail {

class FeatureMap {
 public:
  virtual ~FeatureMap() = default;
  virtual Index features() const = 0;
  /// Writes the features of each row of X.
  virtual void map(const Input& X, const View<double>& out) const = 0;
};

struct RowSource {
  Input X;
  const FeatureMap* feature_map = nullptr;
  Vector inverse_units = {};  ///< Empty for all ones.

  Index features() const { return feature_map ? feature_map->features() : X.cols; }
  bool is_plain() const { return !feature_map && inverse_units.size() == 0; }

  /// float is only for a plain source.
  template <class T>
  void read(Index first, Index count, T* out) const {
    const Index d = features();
    if constexpr (std::is_same_v<T, double>) {
      if (feature_map) feature_map->map(row_range(X, first, count), view(out, count, d));
    }
    if (!feature_map) {
      parallel_ranges(count, 32, kElementWork * count * d, [&](Index begin, Index end) {
        read_rows(row_range(X, first + begin, end - begin), out + begin * d, d);
      });
    }
    if (inverse_units.size() > 0) {
      Eigen::Map<MatrixOf<T>>(out, count, d).array().rowwise() *= inverse_units.cast<T>();
    }
  }

  Matrix gather(Span<const Index> rows) const {
    Matrix picked = gather_rows(X, rows);
    if (is_plain()) return picked;
    Matrix mapped = allocate(rows.size, features());
    RowSource{view(picked), feature_map, inverse_units}.read(0, rows.size, mapped.data());
    return mapped;
  }
};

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
