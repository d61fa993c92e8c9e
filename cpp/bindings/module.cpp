// dafast._core: views in, arrays out, no arithmetic.

#include <system_error>

#include "arrays.hpp"
#include "runtime/memory.hpp"

namespace dafast::bindings {
namespace {

/// pybind11 already turns `InvalidInput` into ValueError and `OutOfMemory` into MemoryError.
void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const SingularMatrix& error) {
    py::set_error(py::module_::import("numpy.linalg").attr("LinAlgError"), error.what());
  } catch (const std::system_error& error) {
    const auto text = py::bytes(error.what()).attr("decode")("utf-8", "replace");
    py::set_error(PyExc_OSError, py::make_tuple(error.code().value(), text));
  }
}

py::dict describe_build() {
  using namespace py::literals;
  const BuildInfo info = build_info();
  return py::dict("version"_a = info.version, "compiler"_a = info.compiler, "eigen"_a = info.eigen,
                  "instruction_set"_a = info.instruction_set, "openmp"_a = info.openmp,
                  "threads"_a = info.threads);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator(translate);
  module.def("build_info", describe_build);
  module.def("require_memory", detail::require_memory);
  bind_labels(module);
  bind_statistics(module);
  bind_models(module);
  bind_functions(module);
}

}  // namespace dafast::bindings
