// The reduction of a symmetric matrix to tridiagonal form.
#pragma once

#include "linalg/packed_triangle.hpp"
#include "linalg/tridiagonal.hpp"

namespace dafast::detail {

/// A = Q T Q', where Q is a product of Householder reflections I - tau v v', one for each row.
struct Reduction {
  Tridiagonal tridiagonal;     ///< T
  PackedTriangle reflections;  ///< Row i is the v that cleared row i of A. It is 0 from entry i on.
  Vector taus;
};

/// Reduces a matrix whose largest entry is about 1, in its own storage.
Reduction reduce_to_tridiagonal(PackedTriangle matrix);

/// Q x for each row x, which takes an eigenvector of T to one of A.
Matrix reflect_back(const Reduction& reduction, Matrix rows);

}  // namespace dafast::detail
