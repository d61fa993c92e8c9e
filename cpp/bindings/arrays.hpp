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
Input to_input(py::handle rows);

/// A view of the tuple (X, int32 labels, n_classes, float64 weights or None).
Dataset to_dataset(const py::tuple& data);

template <class T>
Span<const T> to_span(const Contiguous<T>& values) {
  return {values.data(), values.size()};
}

py::array to_numpy(Array array);
py::array to_numpy(const View<const double>& values);
template <class T>
py::array to_numpy(const std::vector<T>& values) {
  return py::array_t<T>(values.size(), values.data());
}

/// A new C-ordered array, of float32 if `single` and else of float64, with a view of it.
std::pair<py::array, Output> new_output(Index rows, Index cols, bool single, bool flat = false);

/// Calls `revisit`, unless it is None, with (kind, means, matrix, class weights).
Revisit to_revisit(py::handle revisit);

void bind_functions(py::module_& module);
void bind_labels(py::module_& module);
void bind_models(py::module_& module);
void bind_statistics(py::module_& module);

}  // namespace dafast::bindings
