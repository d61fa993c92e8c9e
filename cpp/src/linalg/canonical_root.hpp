// One root for each symmetric matrix of low rank.
//
// Z and Q Z have the same Z'Z for any orthogonal Q, so Z says more than Z'Z does: residuals are a
// root of their scatter, and show the rows. The canonical root is the one whose products with some
// fixed probe vectors form an upper triangle with a positive diagonal. It depends on Z'Z alone.
// Principal axes would not do: where variances are equal, they can be the rows themselves.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// Fixed vectors in general position, one a row. Each is its predecessor moved along by one
/// column, so that they take no more memory than one.
class Probes {
 public:
  Probes(Index count, Index features);
  View<const double> vectors() const { return {values_.data(), count_, features_, 1, 1}; }

 private:
  Index count_, features_;
  Vector values_;
};

/// The orthogonal Q that makes Q Z canonical, given `probed` = probes Z'.
Matrix canonical_rotation(Matrix probed);

/// The canonical root with the Z'Z of `z`, which has no more rows than columns.
Matrix canonical_root(const Matrix& z);

}  // namespace dafast::detail
