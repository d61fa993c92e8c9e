// Class statistics, and the second pass over the rows.

#include "parts.hpp"

namespace dafast::bindings {
namespace {

using namespace py::literals;

/// Python never sees statistics change while the GIL is released: work is done on a copy, which
/// costs a reference count.
void update(ClassStatistics& self, const Dataset& batch) {
  if (ClassStatistics::is_brief(batch)) {
    self.update(batch);
    return;
  }
  ClassStatistics next = self;
  released([&](const Execution& execution) {
    next.update(batch, execution);
    execution.progress(1);  // A Ctrl-C that came at the very end must not keep the batch either.
  });
  self = std::move(next);
}

std::optional<ClassStatistics> from_sums(const Contiguous<double>& counts,
                                         const Contiguous<double>& squared_weights,
                                         const Contiguous<double>& rows, const Input& shifts,
                                         const Input& residuals, const Input& squares,
                                         bool per_class, const std::optional<Input>& sample,
                                         bool float32_products) {
  ShiftedSums sums;
  sums.counts = to_span(counts);
  sums.squared_weights = to_span(squared_weights);
  sums.rows = to_span(rows);
  sums.shifts = shifts;
  sums.residuals = residuals;
  sums.squares = squares;
  sums.per_class = per_class;
  sums.sample = sample.value_or(Input());
  sums.float32_products = float32_products;
  return released(
      [&](const Execution& execution) { return statistics_from_sums(sums, execution); });
}

void bind_second_pass(py::module_& module) {
  const auto to_tuple = [](const SecondPass& pass) {
    return py::make_tuple(static_cast<int>(pass.kind), to_numpy(pass.means), to_numpy(pass.matrix),
                          to_numpy(pass.class_weights))
        .cast<py::tuple>();
  };
  const auto from_tuple = [](const py::tuple& parts) {
    const auto weights = parts[3].cast<Contiguous<double>>();
    return SecondPass{static_cast<SecondPass::Kind>(parts[0].cast<int>()),
                      to_array(parts[1].cast<Contiguous<double>>()),
                      to_array(parts[2].cast<Contiguous<double>>()),
                      {weights.data(), weights.data() + weights.size()}};
  };
  py::class_<SecondPass>(module, "SecondPass")
      .def(py::pickle(to_tuple, from_tuple))
      .def_property_readonly(
          "is_scatter",
          [](const SecondPass& pass) { return pass.kind == SecondPass::Kind::projected_scatter; })
      .def("means", [](const SecondPass& pass) { return to_numpy(pass.means); })
      .def("matrix", [](const SecondPass& pass) { return to_numpy(pass.matrix); })
      .def("class_weights", [](const SecondPass& pass) { return to_numpy(pass.class_weights); })
      .def("measure", [](const SecondPass& pass, const Dataset& rows) {
        return to_numpy(
            released([&](const Execution& execution) { return measure(pass, rows, execution); }));
      });
}

}  // namespace

void bind_statistics(py::module_& module) {
  using Self = ClassStatistics;
  py::class_<Self>(module, "Statistics")
      .def(py::init<bool>())
      .def_static("from_scatter",
                  [](const Contiguous<double>& counts, const Input& means, const Input& scatter) {
                    const Moments moments{to_span(counts), means, scatter};
                    return released([&](const Execution& execution) {
                      return Self::from_moments(moments, execution);
                    });
                  })
      .def_static(
          "from_covariances",
          [](const Contiguous<double>& counts, const Input& means, const Input& covariances) {
            const Span<const double> sizes = to_span(counts);
            return released(
                [&](const Execution&) { return Self::from_moments(sizes, means, covariances); });
          })
      .def_static("from_sums", from_sums, "counts"_a, "squared_weights"_a, "rows"_a, "shifts"_a,
                  "residuals"_a, "squares"_a, "per_class"_a, "sample"_a, "float32_products"_a)
      .def("needs_class_scatter", needs_class_scatter)
      .def("copy", [](const Self& self) { return self; })
      .def("update", update)
      .def("merged",
           [](Self a, Self b) { return released([&](const Execution&) { return a + b; }); })
      .def("relabelled",
           [](const Self& self, const Contiguous<std::int32_t>& positions, Index n_classes) {
             return self.relabelled(to_span(positions), n_classes);
           })
      .def_property_readonly("per_class", &Self::per_class)
      .def_property_readonly("is_pooled", &Self::is_pooled)
      .def_property_readonly("has_scatter", &Self::has_scatter)
      .def_property_readonly("n_classes", &Self::n_classes)
      .def_property_readonly("n_features", &Self::n_features)
      .def("counts", as_array<Self>(&Self::counts))
      .def("means", as_array<Self>(&Self::means))
      .def("within", as_computed_array(&Self::within_scatter))
      .def("between", as_computed_array(&Self::between_scatter));
  module.def("rows_to_sample", [](Index rows) { return to_numpy(rows_to_sample(rows)); });
  bind_second_pass(module);
}

}  // namespace dafast::bindings
