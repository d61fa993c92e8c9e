// Gram matrices, eigen-solves and model files.

#include "arrays.hpp"

namespace dafast::bindings {
namespace {

using Content = decltype(ModelFile::content);

py::array gram(py::handle rows, py::handle others, const Kernel& kernel) {
  const bool symmetric = others.is_none();
  const Input X = to_input(rows), Y = symmetric ? X : to_input(others);
  const auto result =
      new_output(X.rows, Y.rows, X.scalar == Scalar::float32 && Y.scalar == Scalar::float32);
  released([&](const Execution& execution) {
    symmetric ? gram_matrix(X, kernel, result.second, execution)
              : gram_matrix(X, Y, kernel, result.second, execution);
  });
  return result.first;
}

py::tuple solve_eigenproblem(py::handle a, py::handle b, Index n_components) {
  const bool standard = b.is_none();
  const Input A = to_input(a), B = standard ? A : to_input(b);
  Eigenpairs pairs = released([&](const Execution& execution) {
    return standard ? eigh(A, n_components, execution)
                    : generalized_eigh(A, B, n_components, execution);
  });
  return py::make_tuple(to_numpy(pairs.values), to_numpy(std::move(pairs.vectors)));
}

void bind_files(py::module_& module) {
  py::class_<ModelFile>(module, "ModelFile")
      .def(py::init([](Content content, decltype(Metadata::labels) labels,
                       std::vector<std::string> names,
                       std::map<std::string, std::string> attributes) {
        return ModelFile{std::move(content),
                         {std::move(labels), std::move(names), std::move(attributes)}};
      }))
      .def_property_readonly("content", [](const ModelFile& file) { return file.content; })
      .def_property_readonly("labels", [](const ModelFile& file) { return file.metadata.labels; })
      .def_property_readonly("feature_names",
                             [](const ModelFile& file) { return file.metadata.feature_names; })
      .def_property_readonly("attributes",
                             [](const ModelFile& file) { return file.metadata.attributes; })
      .def("to_bytes",
           [](const ModelFile& file) {
             return py::bytes(released([&](const Execution&) { return to_bytes(file); }));
           })
      .def("save", save, py::call_guard<GilReleased>())
      .def_static("from_bytes", from_bytes, py::call_guard<GilReleased>())
      .def_static("load", load, py::call_guard<GilReleased>());
}

}  // namespace

void bind_functions(py::module_& module) {
  py::class_<Kernel>(module, "Kernel")
      .def(py::init([](int kind, std::optional<double> gamma, double degree, double coef0) {
        return Kernel{Kernel::Kind(kind), gamma, degree, coef0};
      }))
      .def_property_readonly("kind", [](const Kernel& self) { return int(self.kind); })
      .def_readonly("gamma", &Kernel::gamma)
      .def_readonly("degree", &Kernel::degree)
      .def_readonly("coef0", &Kernel::coef0);
  module.def("gram", gram);
  module.def("scale_gamma", [](py::handle rows) {
    const Input X = to_input(rows);
    return released([&](const Execution&) { return scale_gamma(X); });
  });
  module.def("check_finite", [](py::handle rows) {
    const Input X = to_input(rows);
    released([&](const Execution& execution) { check_input(X, execution); });
  });
  module.def("eigh", solve_eigenproblem);
  bind_files(module);
}

}  // namespace dafast::bindings
