// The labels and weights of a dataset: checked and counted.
#pragma once

#include "rows/input.hpp"

namespace dafast::detail {

/// What the labels and weights alone say of each class. Making one checks them.
struct Census {
  explicit Census(const Dataset& data);

  Vector counts;           ///< The sum of its weights.
  Vector squared_weights;  ///< The sum of their squares.
  Vector rows;             ///< Its rows whose weight is not zero.
};

/// Refuses a dataset whose parts do not fit together.
inline void check_dataset(const Dataset& data) { static_cast<void>(Census(data)); }

inline double weight_of(const Dataset& data, Index row) {
  return data.weights.empty() ? 1 : data.weights[row];
}

}  // namespace dafast::detail
