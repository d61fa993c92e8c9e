#include "arrays.hpp"

namespace dafast::bindings {
namespace {

Array to_array(const Contiguous<double>& values) {
  return {values.shape(0), values.shape(1), {values.data(), values.data() + values.size()}};
}

/// Python never sees statistics change while the GIL is released: work is done on a copy, which
/// costs a reference count.
void update(ClassStatistics& self, const py::tuple& data) {
  const Dataset batch = to_dataset(data);
  if (ClassStatistics::is_small(batch.X.rows, batch.n_classes)) {
    self.update(batch);
    return;
  }
  self = released([&, copy = self](const Execution& execution) {
    ClassStatistics next = copy;
    return next.update(batch, execution);
  });
}

template <Array (ClassStatistics::*kScatter)(const Execution&) const>
py::array scatter(ClassStatistics self) {
  return to_numpy(
      released([&](const Execution& execution) { return (self.*kScatter)(execution); }));
}

py::array second_pass(const py::tuple& request, const py::tuple& data) {
  const SecondPass pass{static_cast<SecondPass::Kind>(request[0].cast<int>()),
                        to_array(request[1].cast<Contiguous<double>>()),
                        to_array(request[2].cast<Contiguous<double>>()),
                        request[3].cast<std::vector<double>>()};
  const Dataset rows = to_dataset(data);
  return to_numpy(
      released([&](const Execution& execution) { return measure(pass, rows, execution); }));
}

}  // namespace

void bind_statistics(py::module_& module) {
  using Self = ClassStatistics;
  py::class_<Self>(module, "Statistics")
      .def(py::init<bool>())
      .def_static("from_moments",
                  [](const Contiguous<double>& counts, py::handle means, py::handle covariances) {
                    return Self::from_moments(to_span(counts), to_input(means),
                                              to_input(covariances));
                  })
      .def("copy", [](const Self& self) { return self; })
      .def("update", update)
      .def("merged",
           [](Self a, Self b) { return released([&](const Execution&) { return a + b; }); })
      .def("relabelled",
           [](const Self& self, const Contiguous<std::int32_t>& positions, Index n_classes) {
             return self.relabelled(to_span(positions), n_classes);
           })
      .def_property_readonly("per_class", &Self::per_class)
      .def_property_readonly("n_classes", &Self::n_classes)
      .def_property_readonly("n_features", &Self::n_features)
      .def("counts", [](const Self& self) { return to_numpy(self.counts()); })
      .def("means", [](const Self& self) { return to_numpy(self.means()); })
      .def("within", scatter<&Self::within_scatter>)
      .def("between", scatter<&Self::between_scatter>);
  module.def("measure", second_pass);
}

}  // namespace dafast::bindings
