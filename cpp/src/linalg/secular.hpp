// The eigenpairs of a diagonal matrix plus one of rank one.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// The eigenvalues of diag(poles) + z z', and what is needed for its eigenvectors.
///
/// Eigenvalue j is origins[j] + offsets[j], where the origin is the nearest pole. Kept apart, the
/// two give its distance from any pole to full relative accuracy, however close they are.
struct SecularRoots {
  Vector origins;
  Vector offsets;
  /// The z for which these eigenvalues are exact. Eigenvector j is a multiple of
  /// exact_z / (poles - origins[j] - offsets[j]), and these are orthogonal to rounding.
  Vector exact_z;
};

/// One pole's share of one root needs divisions, which take as long as this many operations.
constexpr double kSecularWorkPerTerm = 200;

/// The poles must strictly ascend, and no entry of z may be 0.
SecularRoots solve_secular(const Vector& poles, const Vector& z);

}  // namespace dafast::detail
