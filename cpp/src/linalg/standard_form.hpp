// From a generalized eigenproblem to an ordinary one.
#pragma once

#include "linalg/cholesky.hpp"

namespace dafast::detail {

/// L^-1 A L'^-1, in the storage of A. It has the eigenvalues of A v = value L L' v.
PackedTriangle standard_form(PackedTriangle a, const Cholesky& factor);

}  // namespace dafast::detail
