// Telling rows apart by a hash. Equal rows hash alike whatever their type, layout or sparsity.
#pragma once

#include "rows/input.hpp"

namespace dafast::detail {

/// Model files hold these, so the function must not change.
std::uint64_t fingerprint(const Input& X, Index row);

/// The sorted fingerprints of `wanted` or more distinct rows, or of as many as there are.
std::vector<std::uint64_t> collect_fingerprints(const Dataset& data, Index wanted);

}  // namespace dafast::detail
