// Growing an orthonormal basis, a row at a time.
#pragma once

#include "linalg/matrix.hpp"

namespace dafast::detail {

/// Makes row i a unit vector orthogonal to the rows before it, which are orthonormal. Returns
/// false, leaving rubbish, if nothing of it lies outside their span, or it is not finite.
bool orthonormalize_row(Matrix& rows, Index i);

}  // namespace dafast::detail
