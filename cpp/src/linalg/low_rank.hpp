// The short way to the leading eigenpairs of a matrix of low rank, such as a between-class scatter.
#pragma once

#include <optional>

#include "linalg/symmetric_eigen.hpp"

namespace dafast::detail {

/// The highest rank, and the most vectors, for which the short way is tried at this order.
Index highest_low_rank(Index order);

/// A root R of few rows with R'R = A to rounding, which is checked in every entry. Nothing if A has
/// no such root: if its rank is high, or it is not semidefinite.
std::optional<Matrix> low_rank_root(const PackedTriangle& a);

/// The `count` largest eigenpairs of R'R, for an R of few rows. `count` may exceed the rows.
/// Nothing if the rows are too near to dependent, or are not finite.
std::optional<Spectrum> eigen_from_root(const Matrix& root, Index count);

}  // namespace dafast::detail
