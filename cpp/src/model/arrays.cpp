#include "model/arrays.hpp"

#include <cmath>

namespace dafast::detail {
namespace {

template <class T>
std::vector<T> values_of(const View<const double>& matrix) {
  std::vector<T> values(matrix.rows * matrix.cols);
  if (!values.empty()) copy_rows(matrix, values.data(), matrix.cols);
  return values;
}

std::string text_of(const Indices& shape) {
  std::string text;
  for (const Index size : shape) {
    if (!text.empty()) text += ", ";
    text += size == ArrayReader::kAny ? "any" : std::to_string(size);
  }
  return "(" + text + ")";
}

}  // namespace

void ArrayWriter::matrix(const std::string& name, const View<const double>& values,
                         bool as_float32) {
  Tensor& tensor = arrays[name];
  tensor.shape = {values.rows, values.cols};
  if (as_float32) {
    tensor.values = values_of<float>(values);
  } else {
    tensor.values = values_of<double>(values);
  }
}

void ArrayWriter::vector(const std::string& name, Span<const double> values, bool as_float32) {
  matrix(name, view(values.data, 1, values.size), as_float32);
  arrays[name].shape = {values.size};
}

void ArrayWriter::number(const std::string& name, double value) {
  arrays[name] = {{}, std::vector<double>{value}};
}

void ArrayWriter::integers(const std::string& name, std::vector<std::int64_t> values) {
  arrays[name] = {{Index(values.size())}, std::move(values)};
}

void ArrayWriter::integer(const std::string& name, std::int64_t value) {
  arrays[name] = {{}, std::vector<std::int64_t>{value}};
}

void ArrayWriter::sparse_rows(const std::string& name, const OwnedRows& rows, bool as_float32) {
  integers(name + "_offsets", rows.offsets);
  integers(name + "_indices", {rows.indices.begin(), rows.indices.end()});
  vector(name + "_values", rows.values, as_float32);
}

bool ArrayReader::is_float32(const std::string& name) const {
  return has(name) && std::holds_alternative<std::vector<float>>(arrays_.at(name).values);
}

const Tensor& ArrayReader::take(const std::string& name, const Indices& shape) {
  require(has(name), "the array '", name, "' is missing");
  const Tensor& tensor = arrays_.at(name);
  bool fits = tensor.shape.size() == shape.size();
  double elements = 1;
  for (std::size_t i = 0; fits && i < shape.size(); ++i) {
    fits = shape[i] == kAny ? tensor.shape[i] >= 0 : tensor.shape[i] == shape[i];
    elements *= tensor.shape[i];
  }
  if (!fits)
    fail("the array '", name, "' has shape ", text_of(tensor.shape), ", not ", text_of(shape));
  const std::size_t size =
      std::visit([](const auto& values) { return values.size(); }, tensor.values);
  require(elements == size, "the array '", name, "' has ", size, " values for ", elements,
          " elements");
  taken_.insert(name);
  return tensor;
}

void ArrayReader::take_reals(const std::string& name, const Tensor& tensor, double* out,
                             bool logarithms) const {
  require(!std::holds_alternative<std::vector<std::int64_t>>(tensor.values), "the array '", name,
          "' holds integers");
  const auto copy = [&](const auto& values) {
    bool valid = true;
    for (const double value : values) {
      valid &= logarithms ? value < kInfinity : std::isfinite(value);
      *out++ = value;
    }
    return valid;
  };
  require(std::visit(copy, tensor.values), "the array '", name, "' is not finite");
}

Matrix ArrayReader::matrix(const std::string& name, Index rows, Index cols) {
  const Tensor& tensor = take(name, {rows, cols});
  Matrix values = allocate(tensor.shape[0], tensor.shape[1]);
  take_reals(name, tensor, values.data(), false);
  return values;
}

Vector ArrayReader::vector(const std::string& name, Index size) {
  const Tensor& tensor = take(name, {size});
  Vector values(tensor.shape[0]);
  take_reals(name, tensor, values.data(), false);
  return values;
}

Vector ArrayReader::log_vector(const std::string& name, Index size) {
  const Tensor& tensor = take(name, {size});
  Vector values(tensor.shape[0]);
  take_reals(name, tensor, values.data(), true);
  return values;
}

double ArrayReader::number(const std::string& name) {
  double value = 0;
  take_reals(name, take(name, {}), &value, false);
  return value;
}

Indices ArrayReader::take_integers(const std::string& name, const Indices& shape, Index least,
                                   Index most) {
  const auto* values = std::get_if<std::vector<std::int64_t>>(&take(name, shape).values);
  require(values, "the array '", name, "' does not hold integers");
  for (const std::int64_t value : *values)
    require(value >= least && value <= most, "the array '", name, "' holds ", value, ", outside [",
            least, ", ", most, "]");
  return {values->begin(), values->end()};
}

Indices ArrayReader::integers(const std::string& name, Index size, Index least, Index most) {
  return take_integers(name, {size}, least, most);
}

Index ArrayReader::integer(const std::string& name, Index least, Index most) {
  return take_integers(name, {}, least, most)[0];
}

OwnedRows ArrayReader::sparse_rows(const std::string& name, Index cols) {
  const Vector values = vector(name + "_values", kAny);
  const Indices offsets = integers(name + "_offsets", kAny, 0, values.size());
  const Indices indices = integers(name + "_indices", values.size(), 0, cols - 1);
  require(!offsets.empty() && offsets.front() == 0 && offsets.back() == values.size(),
          "the sparse rows '", name, "' do not add up");
  OwnedRows rows{Matrix(0, cols),
                 {offsets.begin(), offsets.end()},
                 {indices.begin(), indices.end()},
                 to_std(values)};
  check_structure(rows.input(), name.c_str());
  return rows;
}

void ArrayReader::finish() const {
  constexpr std::size_t kLongestName = 60;  // A damaged file's may be of any length.
  for (const auto& [name, tensor] : arrays_) {
    if (taken_.count(name) == 0) fail("the array '", name.substr(0, kLongestName), "' is unknown");
  }
}

}  // namespace dafast::detail
