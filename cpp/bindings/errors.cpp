// The core's errors as Python's. One about data has `mentions`, with which Python puts the user's
// names in its message.

#include <system_error>

#include "parts.hpp"

namespace dafast::bindings {
namespace {

/// A message may quote a path or a damaged file, which need not be UTF-8.
py::object text_of(const std::exception& error) {
  return py::bytes(error.what()).attr("decode")("utf-8", "replace");
}

template <class Error>
void raise_located(py::handle type, const Error& error) {
  const py::object raised = type(text_of(error));
  if (!error.mentions().empty()) raised.attr("mentions") = error.mentions();
  py::set_error(type, raised);
}

/// pybind11 already turns `OutOfMemory` into MemoryError.
void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const RowsNeeded& error) {
    raise_located(py::module_::import("dafast._core").attr("RowsNeeded"), error);
  } catch (const InvalidInput& error) {
    raise_located(PyExc_ValueError, error);
  } catch (const SingularMatrix& error) {
    raise_located(py::module_::import("numpy.linalg").attr("LinAlgError"), error);
  } catch (const std::system_error& error) {
    py::set_error(PyExc_OSError, py::make_tuple(error.code().value(), text_of(error)));
  }
}

}  // namespace

void bind_errors(py::module_& module) {
  py::class_<Mention> mention(module, "Mention");
  py::enum_<Mention::Kind>(mention, "Kind")
      .value("row", Mention::Kind::row)
      .value("column", Mention::Kind::column)
      .value("label", Mention::Kind::label);
  using Fields = std::tuple<Mention::Kind, Index, std::size_t, std::size_t>;
  mention.def_readonly("kind", &Mention::kind)
      .def_readonly("index", &Mention::index)
      .def_readonly("position", &Mention::position)
      .def_readonly("length", &Mention::length)
      .def(py::pickle(  // An error may have to travel back from a worker.
          [](const Mention& self) {
            return Fields(self.kind, self.index, self.position, self.length);
          },
          [](const Fields& fields) {
            return std::apply([](auto... each) { return Mention{each...}; }, fields);
          }));

  // As an AttributeError, it makes hasattr false for an attribute that cannot be had.
  const py::tuple bases =
      py::make_tuple(py::handle(PyExc_ValueError), py::handle(PyExc_AttributeError));
  py::exception<RowsNeeded>(module, "RowsNeeded", bases);
  py::register_local_exception_translator(translate);
  module.def("check_memory", check_memory);
}

}  // namespace dafast::bindings
