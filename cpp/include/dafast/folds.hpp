// The fits of a cross-validation or a search.
#pragma once

#include <exception>
#include <optional>

#include "dafast/kernel.hpp"
#include "dafast/linear.hpp"
#include "dafast/quadratic.hpp"

namespace dafast {

/// Rows to test on, and rows to fit on: by default all the others, in order.
struct Split {
  Span<const Index> test;
  std::optional<Span<const Index>> train = {};
};

/// One candidate, fitted on one training set.
template <class Model>
struct FoldFit {
  Index split, candidate;
  /// A class that the training set lacks has a prior of zero.
  std::optional<Model> model;
  std::exception_ptr error;  ///< The `InvalidInput` or `SingularMatrix`, if there is no model.
  double seconds;
};

template <class Model>
using VisitFit = std::function<void(const FoldFit<Model>&)>;

/// Fits each candidate on each training set, and calls `visit` with the fits of one split after
/// another. No rows are copied. Where the test sets are disjoint and each training set is the
/// rest, all the fits together read the rows about once.
DAFAST_API void fit_folds(const Dataset& data, const std::vector<Split>& splits,
                          const std::vector<LinearOptions>& candidates,
                          const VisitFit<LinearModel>& visit, const Execution& execution = {});
DAFAST_API void fit_folds(const Dataset& data, const std::vector<Split>& splits,
                          const std::vector<QuadraticOptions>& candidates,
                          const VisitFit<QuadraticModel>& visit, const Execution& execution = {});

/// Kernel candidates that differ only in alpha share a Gram matrix. A precomputed kernel is cut to
/// the training set's rows and columns.
DAFAST_API void fit_folds(const Dataset& data, const std::vector<Split>& splits,
                          const std::vector<KernelOptions>& candidates,
                          const VisitFit<KernelModel>& visit, const Execution& execution = {});

}  // namespace dafast
