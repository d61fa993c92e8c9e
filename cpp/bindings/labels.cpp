// Arrays of labels to class numbers.

#include <numeric>

#include "parts.hpp"

namespace dafast::bindings {
namespace {

/// Sorts distinct integers in place, and returns where each one went.
std::vector<std::int32_t> rank_integers(std::vector<std::int64_t>& values) {
  if (values.empty()) return {};
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  const std::uint64_t range = std::uint64_t(*highest) - std::uint64_t(*lowest);
  std::vector<std::int32_t> order(values.size());
  if (range < 4 * values.size()) {  // Nearly consecutive labels sort by their own value.
    order.assign(range + 1, -1);
    for (std::size_t i = 0; i < values.size(); ++i) order[values[i] - *lowest] = i;
    order.erase(std::remove(order.begin(), order.end(), -1), order.end());
  } else {
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](Index a, Index b) { return values[a] < values[b]; });
  }
  const std::vector<std::int64_t> unsorted = values;
  std::vector<std::int32_t> ranks(values.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    ranks[order[i]] = i;
    values[i] = unsorted[order[i]];
  }
  return ranks;
}

py::array codes_of(const py::array& labels, const RankKeys& rank) {
  constexpr Index kMostWithGil = 10000;
  if (labels.ndim() != 1) throw py::type_error("expected a 1-D array");
  const Keys keys{labels.data(), labels.shape(0), labels.strides(0), labels.itemsize()};
  py::array_t<std::int32_t> codes(keys.count);
  const Span<std::int32_t> out(codes.mutable_data(), keys.count);
  released_unless(keys.count <= kMostWithGil,
                  [&](const Execution& execution) { number_labels(keys, rank, out, execution); });
  return codes;
}

/// Numbers Python objects by their values, so that equal texts at different addresses get one key.
py::array number_objects(const py::array& objects) {
  const auto* data = static_cast<const char*>(objects.data());
  py::array_t<std::int32_t> numbers(objects.shape(0));
  std::int32_t* out = numbers.mutable_data();
  py::dict known;
  py::int_ next(0);
  for (Index i = 0; i < objects.shape(0); ++i) {
    PyObject* object = *reinterpret_cast<PyObject* const*>(data + i * objects.strides(0));
    PyObject* number = PyDict_SetDefault(known.ptr(), object ? object : Py_None, next.ptr());
    if (!number) throw py::error_already_set();
    out[i] = static_cast<std::int32_t>(PyLong_AsLong(number));
    if (number == next.ptr()) next = known.size();
  }
  return numbers;
}

using ClassesAndCodes = std::pair<py::array, py::array>;

ClassesAndCodes encode_integers(const py::array_t<std::int64_t>& labels) {
  const auto values = labels.unchecked<1>();
  std::vector<std::int64_t> classes;
  const py::array codes = codes_of(labels, [&](const std::vector<Index>& rows) {
    for (const Index row : rows) classes.push_back(values(row));
    return rank_integers(classes);
  });
  return {to_numpy(classes), codes};
}

/// rank(rows) gets a row for each distinct key, and returns the classes and each row's class.
ClassesAndCodes encode(const py::array& keys, const py::function& rank) {
  if (keys.dtype().kind() == 'O') return encode(number_objects(keys), rank);
  py::object classes;
  const py::array codes = codes_of(keys, [&](const std::vector<Index>& rows) {
    const GilHeld hold;
    const py::tuple ranked = call_python(rank, py::make_tuple(to_numpy(rows)));
    const auto ranks = ranked[1].cast<Contiguous<std::int32_t>>();
    classes = ranked[0];
    return std::vector<std::int32_t>(ranks.data(), ranks.data() + ranks.size());
  });
  return {classes, codes};
}

}  // namespace

void bind_labels(py::module_& module) {
  module.def("encode", encode);
  module.def("encode_integers", encode_integers);
}

}  // namespace dafast::bindings
