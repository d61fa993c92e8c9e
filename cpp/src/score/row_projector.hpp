// The short cut for projecting one row, which C and C++ both enter here.
//
// It takes tens of nanoseconds, and each struct that is copied on the way would add several. So the
// checks are inline, and hand on plain values.
#pragma once

#include "dafast/classifier.hpp"

namespace dafast::detail {

/// Where one row's contiguous elements start.
struct RowStart {
  const void* data;
  Scalar scalar;
};

class RowProjector {
 public:
  /// Returns false unless X is one contiguous row, both shapes are right, and the results finite.
  __attribute__((always_inline)) bool project(const Input& X, const Output& out) const {
    const bool is_selected = X.row_selection.positions || X.column_selection.positions;
    const bool is_row = X.rows == 1 && X.col_stride == 1 && !X.is_sparse() && !is_selected;
    const bool fits = X.cols == features_ && out.rows == 1 && out.cols == outputs_;
    return __builtin_expect(is_row && fits && X.data && out.data, true) &&
           project_row({X.data, X.scalar}, out.data, out.scalar, out.col_stride);
  }

 protected:
  RowProjector(Index features, Index outputs) : features_(features), outputs_(outputs) {}
  ~RowProjector() = default;

  const Index features_, outputs_;

 private:
  virtual bool project_row(RowStart row, void* out, Scalar scalar, Index stride) const = 0;
};

/// Null unless the model is linear, has axes, and reads every column. It lives as long as the
/// model.
DAFAST_API const RowProjector* row_projector_of(const Projector& projector);

}  // namespace dafast::detail
