#include "arrays.hpp"

#include "runtime/memory.hpp"

namespace dafast::bindings {
namespace {

std::optional<Scalar> scalar_of(const py::array& array) {
  const py::dtype type = array.dtype();
  if (type.byteorder() == '>' || !(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_))
    return {};
  const char kind = type.kind();
  const auto size = type.itemsize();
  if (kind == 'f' && size == 8) return Scalar::float64;
  if (kind == 'f' && size == 4) return Scalar::float32;
  if (kind == 'u' && size == 1) return Scalar::uint8;
  if (kind == 'i' && size == 8) return Scalar::int64;
  return {};
}

/// A view, never a converted copy, which would not outlive the call.
template <class T>
Span<const T> exact_span(py::handle values) {
  if (!py::isinstance<Contiguous<T>>(values))
    throw py::type_error("expected a contiguous array of another type");
  return to_span(py::reinterpret_borrow<Contiguous<T>>(values));
}

Input sparse_input(const py::tuple& parts) {
  const auto values = parts[0].cast<py::array>();
  const auto indices = exact_span<std::int32_t>(parts[1]);
  const auto offsets = exact_span<std::int64_t>(parts[2]);
  const std::optional<Scalar> scalar = scalar_of(values);
  if (!scalar || offsets.empty() ||
      offsets[offsets.size - 1] > std::min<Index>(indices.size, values.size())) {
    throw InvalidInput("the arrays of the sparse matrix do not fit together");
  }
  Input input = Input::sparse(static_cast<const double*>(values.data()), indices.data, offsets.data,
                              offsets.size - 1, parts[3].cast<Index>());
  input.scalar = *scalar;
  return input;
}

}  // namespace

std::optional<Input> try_input(py::handle rows) {
  if (!py::isinstance<py::array>(rows)) return sparse_input(rows.cast<py::tuple>());
  const auto array = py::reinterpret_borrow<py::array>(rows);
  const std::optional<Scalar> scalar = scalar_of(array);
  if (!scalar || array.ndim() != 2) return {};
  const Index size = array.itemsize();
  Input input;
  input.data = array.data();
  input.scalar = *scalar;
  input.rows = array.shape(0), input.cols = array.shape(1);
  input.row_stride = array.strides(0) / size;
  input.col_stride = input.cols == 1 ? 1 : array.strides(1) / size;
  return input;
}

Input to_input(py::handle rows) {
  if (const std::optional<Input> input = try_input(rows)) return *input;
  throw py::type_error("expected an aligned 2-D array of float64, float32, uint8 or int64");
}

Dataset to_dataset(const py::tuple& data) {
  return {to_input(data[0]), exact_span<std::int32_t>(data[1]), data[2].cast<Index>(),
          data[3].is_none() ? Span<const double>() : exact_span<double>(data[3])};
}

py::array to_numpy(Array array) {
  auto owned = std::make_unique<Array>(std::move(array));
  const py::capsule owner(owned.get(), [](void* held) { delete static_cast<Array*>(held); });
  const Array& held = *owned.release();
  return py::array_t<double>({held.rows, held.cols}, held.values.data(), owner);
}

py::array to_numpy(const View<const double>& values) {
  return py::array_t<double>({values.rows, values.cols},
                             {8 * values.row_stride, 8 * values.col_stride}, values.data);
}

std::pair<py::array, Output> new_output(Index rows, Index cols, bool single, bool flat) {
  detail::require_memory((single ? 4.0 : 8.0) * rows * cols, "The result",
                         "Pass fewer rows at a time.");
  // pybind11's constructors allocate vectors for the shape and strides, which a one-row call would
  // notice.
  const auto& numpy = py::detail::npy_api::get();
  Py_intptr_t shape[] = {rows, cols};
  py::dtype type = single ? py::dtype::of<float>() : py::dtype::of<double>();
  PyObject* created = numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, type.release().ptr(), flat ? 1 : 2, shape, nullptr, nullptr, 0, nullptr);
  if (!created) throw py::error_already_set();
  auto array = py::reinterpret_steal<py::array>(created);
  void* data = array.mutable_data();
  return {std::move(array), single ? Output(view(static_cast<float*>(data), rows, cols))
                                   : Output(view(static_cast<double*>(data), rows, cols))};
}

Revisit to_revisit(py::handle revisit) {
  if (revisit.is_none()) return {};
  return [revisit](const SecondPass& pass) {
    const GilHeld hold;
    const auto request = py::make_tuple(static_cast<int>(pass.kind), to_numpy(pass.means),
                                        to_numpy(pass.matrix), pass.class_weights);
    const auto sum = call_python(revisit, py::make_tuple(request)).cast<Contiguous<double>>();
    return Array{sum.shape(0), sum.shape(1), {sum.data(), sum.data() + sum.size()}};
  };
}

}  // namespace dafast::bindings
