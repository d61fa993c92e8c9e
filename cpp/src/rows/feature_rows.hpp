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

struct FeatureRows {
  Input X;
  const FeatureMap* feature_map = nullptr;
  Vector inverse_units = {};  ///< Empty for all ones.

  Index features() const { return feature_map ? feature_map->features() : X.cols; }
  /// Whether the features are the values of X as they stand.
  bool is_plain() const { return !feature_map && inverse_units.size() == 0; }

  /// float is only for plain rows.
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
    if (inverse_units.size() > 0)
      Eigen::Map<MatrixOf<T>>(out, count, d).array().rowwise() *= inverse_units.cast<T>();
  }

  Matrix gather(Span<const Index> rows) const {
    Matrix picked = gather_rows(X, rows);
    if (is_plain()) return picked;
    Matrix mapped = allocate(rows.size, features());
    FeatureRows{view(picked), feature_map, inverse_units}.read(0, rows.size, mapped.data());
    return mapped;
  }
};

}  // namespace dafast::detail
