// The C API's handles, and its structs as the core's. Inline, because one row takes nanoseconds.
#pragma once

#include "capi/calls.hpp"
#include "score/row_projector.hpp"

struct dafast_execution {
  dafast::Execution execution;
};

struct dafast_model {
  explicit dafast_model(dafast::ModelFile contents)
      : file(std::move(contents)), predictor(file.predictor()) {}

  dafast::ModelFile file;
  dafast::Predictor predictor;
  const dafast::detail::RowProjector* row_projector = dafast::detail::row_projector_of(predictor);
};

struct dafast_statistics {
  dafast::ClassStatistics statistics;
};

namespace dafast::capi {

inline const Execution kDefaultExecution;

inline const Execution& execution_of(const dafast_execution* handle) {
  return handle ? handle->execution : kDefaultExecution;
}

inline Scalar input_scalar(dafast_type type) {
  switch (type) {
    case DAFAST_FLOAT64: return Scalar::float64;
    case DAFAST_FLOAT32: return Scalar::float32;
    case DAFAST_UINT8: return Scalar::uint8;
    case DAFAST_INT64: return Scalar::int64;
    case DAFAST_FLOAT16: return Scalar::float16;
    case DAFAST_BFLOAT16: return Scalar::bfloat16;
    case DAFAST_INT8: return Scalar::int8;
  }
  fail("X has the type ", type, ", which is no dafast_type");
}

/// The layout of a `dafast_input` or a `dafast_output`, as if its elements were T. Returning it
/// through memory would cost one row's transform a tenth of its time.
template <class T, class Matrix>
__attribute__((always_inline)) inline View<T> dense_view(const Matrix& matrix, const char* name) {
  T* const data = static_cast<T*>(matrix.data);
  if ((matrix.row_stride | matrix.col_stride) == 0) return view(data, matrix.rows, matrix.cols);
  // Most likely the other was set and this one forgotten.
  const bool repeats =
      (matrix.row_stride == 0 && matrix.rows > 1) || (matrix.col_stride == 0 && matrix.cols > 1);
  require(!repeats, name, " has one stride of 0; set both strides, or neither");
  return {data, matrix.rows, matrix.cols, matrix.row_stride, matrix.col_stride};
}

/// The layout of sparse rows, as if their elements were bytes.
inline Input sparse_bytes(const dafast_input& X) {
  require(X.offsets, "sparse X has indices but no offsets");
  require(X.indices || X.rows <= 0 || X.offsets[X.rows] == 0, "sparse X has no indices");
  const auto* values = static_cast<const std::uint8_t*>(X.data);
  return Input::sparse(values, X.indices, X.offsets, X.rows, X.cols);
}

__attribute__((always_inline)) inline Input input_of(const dafast_input& X) {
  Input input = X.offsets || X.indices ? sparse_bytes(X) : dense_view<const std::uint8_t>(X, "X");
  input.scalar = input_scalar(X.type);
  return input;
}

__attribute__((always_inline)) inline Output output_of(const dafast_output& out) {
  require(out.type == DAFAST_FLOAT64 || out.type == DAFAST_FLOAT32,
          "out must have the type DAFAST_FLOAT64 or DAFAST_FLOAT32");
  Output output = dense_view<double>(out, "out");
  output.scalar = out.type == DAFAST_FLOAT64 ? Scalar::float64 : Scalar::float32;
  return output;
}

inline Dataset dataset_of(const dafast_dataset& data) {
  const Index rows = data.X.rows;
  require(rows >= 0, "X has a negative number of rows: ", rows);
  Dataset dataset{input_of(data.X), given_array(data.classes, rows, "classes"), data.n_classes};
  if (data.weights) dataset.weights = {data.weights, rows};
  if (data.groups) dataset.groups = {data.groups, rows};
  return dataset;
}

}  // namespace dafast::capi
