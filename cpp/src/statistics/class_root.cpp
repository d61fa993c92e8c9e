// The n rows of a class have the scatter of n - 1: all but the first, centred on a point between it
// and the mean. Unlike the plain residuals, those are linearly independent.

#include "statistics/class_root.hpp"

#include <cmath>

#include "rows/sparse_origin.hpp"
#include "statistics/census.hpp"

namespace dafast::detail {

ClassRoot take_class_root(const Dataset& data, const FeatureRows& source, Span<const Index> rows,
                          double count) {
  const Span<const Index> rest(rows.data + 1, rows.size - 1);
  const Vector first = source.gather({rows.data, 1}).row(0);
  const double first_share = weight_of(data, rows[0]) / count;
  Vector shares(rest.size);
  for (Index i = 0; i < rest.size; ++i) shares[i] = weight_of(data, rest[i]) / count;

  OwnedRows stored;
  Vector origin = first;
  Vector offset = Vector::Zero(first.size());
  if (data.X.is_sparse() && !source.feature_map) {
    origin =
        typical_of_filled_columns(data.X, rows, [&](Index row) { return weight_of(data, row); });
    stored = OwnedRows::gather(data.X, rest, origin);
    if (!source.is_plain()) {
      stored.scale_columns(source.inverse_units);
      origin *= source.inverse_units;
    }
    offset = first_share * (first - origin);
    for (Index i = 0; i < rest.size; ++i)
      for_each_entry(stored.input(), i,
                     [&](Index j, double value) { offset[j] += shares[i] * value; });
  } else {
    stored.dense = source.gather(rest);
    for (Index i = 0; i < rest.size; ++i)
      offset += shares[i] * (stored.dense.row(i).array() - origin);
  }

  const double pull = std::sqrt(first_share);
  Vector centre = (offset + pull * (first - origin)) / (1 + pull);
  Vector weights = (shares * count).sqrt();
  std::shared_ptr<const RootRows> root;
  if (stored.is_sparse()) {
    root = std::make_shared<RootRows>(std::move(stored), std::move(centre), std::move(weights));
  } else {
    for (Index i = 0; i < rest.size; ++i)
      stored.dense.row(i) = (stored.dense.row(i).array() - origin - centre) * weights[i];
    root = std::make_shared<RootRows>(std::move(stored));
  }
  return {std::move(origin), std::move(offset), std::move(root)};
}

}  // namespace dafast::detail
