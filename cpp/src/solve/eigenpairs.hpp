// Eigenvectors as the public calls return them.
#pragma once

#include "dafast/eigh.hpp"
#include "linalg/matrix.hpp"

namespace dafast::detail {

/// `vectors` holds one a row. Each becomes a column whose largest entry is positive.
inline Eigenpairs to_eigenpairs(const Vector& values, Matrix vectors) {
  for (Index i = 0; i < vectors.rows(); ++i) {
    if (-vectors.row(i).minCoeff() > vectors.row(i).maxCoeff()) vectors.row(i) *= -1;
  }
  return {to_std(values), to_array(to_matrix(transposed(view(vectors))))};
}

}  // namespace dafast::detail
