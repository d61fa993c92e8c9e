// NumPy arrays as views, and results as NumPy arrays.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <optional>

#include "dafast/dafast.hpp"
#include "gil.hpp"

namespace dafast::bindings {

namespace py = pybind11;

template <class T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast |
                                      py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

/// A view of a 2-D array that the core can read in place, or of CSR arrays given as the tuple
/// (data, int32 indices, int64 indptr, columns). The caller keeps `rows` alive.
std::optional<Input> try_input(py::handle rows);

/// The same, if there are some rows and they have this many columns.
std::optional<Input> try_rows(py::handle rows, Index columns);

/// A view of the tuple (X, int32 labels, n_classes, float64 weights or None, int32 groups or None).
std::optional<Dataset> try_dataset(py::handle data);

template <class T>
Span<const T> to_span(const Contiguous<T>& values) {
  return {values.data(), values.size()};
}

Array to_array(const Contiguous<double>& matrix);

py::array to_numpy(Array array);
py::array to_numpy(const View<const double>& values);
template <class T>
py::array to_numpy(const std::vector<T>& values) {
  return py::array_t<T>(values.size(), values.data());
}
inline std::pair<py::array, py::array> to_numpy(Eigenpairs pairs) {
  return {to_numpy(pairs.values), to_numpy(std::move(pairs.vectors))};
}

using NumpyArrays = std::map<std::string, py::array>;
NumpyArrays to_numpy_arrays(const Arrays& given);

/// The shape of a result. A flat one has one column, and is a 1-D array in Python.
struct ResultShape {
  Index rows, cols;
  bool is_flat = false;
};

/// An array, and the view through which the core fills it.
struct Result {
  py::array array;
  Output output;
};

/// A new C-ordered array, of float32 if `is_float32` and else of float64.
Result new_result(const ResultShape& shape, bool is_float32);

/// The caller's array, if it has this shape and the core can write to it while reading `X`.
std::optional<Result> try_result(py::handle out, const ResultShape& shape, const Input& X);

}  // namespace dafast::bindings

// With these, a bound function takes `const Input&` or `const Dataset&` like any other argument.
namespace pybind11::detail {

template <>
struct type_caster<dafast::Input> {
  PYBIND11_TYPE_CASTER(dafast::Input, const_name("numpy.ndarray | tuple"));

  bool load(handle source, bool) {
    const auto input = dafast::bindings::try_input(source);
    if (input) value = *input;
    return input.has_value();
  }
};

template <>
struct type_caster<dafast::Dataset> {
  PYBIND11_TYPE_CASTER(dafast::Dataset, const_name("tuple"));

  bool load(handle source, bool) {
    const auto data = dafast::bindings::try_dataset(source);
    if (data) value = *data;
    return data.has_value();
  }
};

}  // namespace pybind11::detail
