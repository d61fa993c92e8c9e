#include "arrays.hpp"

namespace dafast::bindings {
namespace {

/// NumPy has no such type. It comes from ml_dtypes, or as a record with one field of that name.
bool is_bfloat16(const py::dtype& type) {
  if (type.has_fields()) return type.attr("fields").contains("bfloat16");
  static int number = -1;  // That of ml_dtypes' type. A one-row call would notice the look-up.
  if (type.num() != number && py::str(type.attr("name")).equal(py::str("bfloat16")))
    number = type.num();
  return type.num() == number;
}

std::optional<Scalar> scalar_of(const py::array& array) {
  const py::dtype type = array.dtype();
  if (type.byteorder() == '>' || !(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_))
    return {};
  const char kind = type.kind();
  const auto size = type.itemsize();
  if (kind == 'f' && size == 8) return Scalar::float64;
  if (kind == 'f' && size == 4) return Scalar::float32;
  if (type.char_() == 'e') return Scalar::float16;
  if (kind == 'i' && size == 1) return Scalar::int8;
  if (kind == 'V' && size == 2 && is_bfloat16(type)) return Scalar::bfloat16;
  if (kind == 'u' && size == 1) return Scalar::uint8;
  if (kind == 'i' && size == 8) return Scalar::int64;
  return {};
}

/// A view, never a converted copy, which would not outlive the call. None is empty.
template <class T>
Span<const T> exact_span(py::handle values) {
  if (values.is_none()) return {};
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

/// The addresses from a matrix's lowest byte to just past its highest.
struct Extent {
  std::intptr_t first, last;
};

template <class Matrix>
Extent extent_of(const Matrix& matrix) {
  const Index size = element_size(matrix.scalar);
  const auto start = reinterpret_cast<std::intptr_t>(matrix.data);
  Extent extent{start, start + size};
  for (const Index reach :
       {(matrix.rows - 1) * matrix.row_stride, (matrix.cols - 1) * matrix.col_stride})
    (reach < 0 ? extent.first : extent.last) += reach * size;
  return extent;
}

bool may_overlap(const Output& out, Input X) {
  if (X.is_sparse()) {  // Its values are one run.
    X.cols = X.offsets[X.rows];
    X.col_stride = 1;
  }
  const Extent written = extent_of(out), read = extent_of(X);
  return written.first < read.last && read.first < written.last;
}

}  // namespace

std::optional<Input> try_input(py::handle rows) {
  if (py::isinstance<py::tuple>(rows)) return sparse_input(py::reinterpret_borrow<py::tuple>(rows));
  if (!py::isinstance<py::array>(rows)) return {};
  const auto array = py::reinterpret_borrow<py::array>(rows);
  const std::optional<Scalar> scalar = scalar_of(array);
  if (!scalar || array.ndim() != 2) return {};
  const Index size = array.itemsize();
  Input input;
  input.data = array.data();
  input.scalar = *scalar;
  input.rows = array.shape(0);
  input.cols = array.shape(1);
  input.row_stride = array.strides(0) / size;
  input.col_stride = input.cols == 1 ? 1 : array.strides(1) / size;
  return input;
}

std::optional<Input> try_rows(py::handle rows, Index columns) {
  const std::optional<Input> X = try_input(rows);
  return X && X->rows > 0 && X->cols == columns ? X : std::nullopt;
}

std::optional<Dataset> try_dataset(py::handle data) {
  if (!py::isinstance<py::tuple>(data)) return {};
  const auto parts = py::reinterpret_borrow<py::tuple>(data);
  const std::optional<Input> X = try_input(parts[0]);
  if (!X) return {};
  return Dataset{*X, exact_span<std::int32_t>(parts[1]), parts[2].cast<Index>(),
                 exact_span<double>(parts[3]), exact_span<std::int32_t>(parts[4])};
}

Array to_array(const Contiguous<double>& matrix) {
  return {matrix.shape(0), matrix.shape(1), {matrix.data(), matrix.data() + matrix.size()}};
}

py::array to_numpy(Array array) {
  auto owned = std::make_unique<Array>(std::move(array));
  const py::capsule owner(owned.get(), [](void* held) { delete static_cast<Array*>(held); });
  const Array& held = *owned.release();
  return py::array_t<double>({held.rows, held.cols}, held.values.data(), owner);
}

py::array to_numpy(const View<const double>& values) {
  constexpr Index kBytes = sizeof(double);
  return py::array_t<double>({values.rows, values.cols},
                             {kBytes * values.row_stride, kBytes * values.col_stride}, values.data);
}

NumpyArrays to_numpy_arrays(const Arrays& given) {
  NumpyArrays arrays;
  for (const auto& [name, tensor] : given) {
    const std::vector<Index>& shape = tensor.shape;
    arrays[name] = std::visit([&](const auto& values) { return py::array(shape, values.data()); },
                              tensor.values);
  }
  return arrays;
}

Result new_result(const ResultShape& shape, bool is_float32) {
  const double element_bytes = is_float32 ? sizeof(float) : sizeof(double);
  check_memory(element_bytes * shape.rows * shape.cols, "The result", "Pass fewer rows at a time.");
  // pybind11's constructors allocate vectors for the shape and strides, which a one-row call would
  // notice.
  const auto& numpy = py::detail::npy_api::get();
  Py_intptr_t sizes[] = {shape.rows, shape.cols};
  py::dtype type = is_float32 ? py::dtype::of<float>() : py::dtype::of<double>();
  PyObject* created =
      numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, type.release().ptr(), shape.is_flat ? 1 : 2,
                                  sizes, nullptr, nullptr, 0, nullptr);
  if (!created) throw py::error_already_set();
  auto array = py::reinterpret_steal<py::array>(created);
  void* data = array.mutable_data();
  return {std::move(array), is_float32
                                ? Output(view(static_cast<float*>(data), shape.rows, shape.cols))
                                : Output(view(static_cast<double*>(data), shape.rows, shape.cols))};
}

std::optional<Result> try_result(py::handle out, const ResultShape& shape, const Input& X) {
  if (!py::isinstance<py::array>(out)) return {};
  auto array = py::reinterpret_borrow<py::array>(out);
  const std::optional<Scalar> scalar = scalar_of(array);
  const bool has_shape = array.ndim() == (shape.is_flat ? 1 : 2) && array.shape(0) == shape.rows &&
                         (shape.is_flat || array.shape(1) == shape.cols);
  if (!has_shape || !array.writeable() || (scalar != Scalar::float64 && scalar != Scalar::float32))
    return {};
  Output output(view(static_cast<double*>(array.mutable_data()), shape.rows, shape.cols));
  output.scalar = *scalar;
  output.row_stride = array.strides(0) / array.itemsize();
  if (shape.cols > 1) output.col_stride = array.strides(1) / array.itemsize();
  if (may_overlap(output, X)) return {};
  return Result{std::move(array), output};
}

}  // namespace dafast::bindings
