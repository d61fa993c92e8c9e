// The generalized symmetric eigen-solve.
#pragma once

#include "dafast/execution.hpp"
#include "dafast/views.hpp"

namespace dafast {

struct Eigenpairs {
  std::vector<double> values;  ///< Descending.
  Array vectors;  ///< One a column; V' B V = I, and each one's largest entry is positive.
};

/// The leading `n_components` (0 for all) solutions of A v = value B v, for symmetric A and B.
/// Throws `SingularMatrix` unless B is positive definite.
DAFAST_API Eigenpairs generalized_eigh(const Input& A, const Input& B, Index n_components = 0,
                                       const Execution& execution = {});

/// The same with B = I.
DAFAST_API Eigenpairs eigh(const Input& A, Index n_components = 0, const Execution& execution = {});

}  // namespace dafast
