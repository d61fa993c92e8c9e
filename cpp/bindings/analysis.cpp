// Distances, outliers and the published tests.

#include "parts.hpp"

namespace dafast::bindings {
namespace {

using Measure = void (ClassDistances::*)(const Input&, const Output&, const Execution&) const;

/// A flat measure has one number for each row, and the others one for each class. Like a
/// predictor's methods, it returns None for rows that it cannot use as they are.
auto bind_measure(Measure measure, bool is_flat) {
  return [=](const ClassDistances& self, py::handle rows) -> std::optional<py::array> {
    const std::optional<Input> X = try_rows(rows, self.n_features());
    if (!X) return {};
    const ResultShape shape{X->rows, is_flat ? 1 : self.n_classes(), is_flat};
    const Result result = new_result(shape, is_embedding_type(X->scalar));
    released([&](const Execution& execution) { (self.*measure)(*X, result.output, execution); });
    return result.array;
  };
}

py::array typicality_of(const ClassDistances& self, const Contiguous<double>& distances,
                        bool is_float32) {
  const View<const double> given = view(distances.data(), distances.shape(0), distances.shape(1));
  const Result result = new_result({given.rows, given.cols}, is_float32);
  released(
      [&](const Execution& execution) { self.typicality_of(given, result.output, execution); });
  return result.array;
}

template <class Model>
ClassDistances distances_of(const Model& model) {
  return released([&](const Execution& execution) { return ClassDistances(model, execution); });
}

void bind_distances(py::module_& module) {
  using Self = ClassDistances;
  py::class_<Self>(module, "ClassDistances")
      .def(py::init(&distances_of<LinearModel>))
      .def(py::init(&distances_of<QuadraticModel>))
      .def("mahalanobis", bind_measure(&Self::mahalanobis, false))
      .def("typicality", bind_measure(&Self::typicality, false))
      .def("score_samples", bind_measure(&Self::score_samples, true))
      .def("arrays", [](const Self& self) { return to_numpy_arrays(self.arrays()); })
      .def("typicality_of", typicality_of);
  module.def("classification_functions", [](const LinearModel& model) {
    return to_numpy(released(
        [&](const Execution& execution) { return classification_functions(model, execution); }));
  });
}

/// A row for each test: its value, F, two degrees of freedom and p-value.
py::array as_rows(const std::vector<FTest>& tests) {
  Array rows{Index(tests.size()), 5, {}};
  for (const FTest& test : tests) {
    rows.values.insert(rows.values.end(),
                       {test.value, test.f, test.df_numerator, test.df_denominator, test.p_value});
  }
  return to_numpy(std::move(rows));
}

/// A row for each test: its value, chi-square, degrees of freedom and p-value.
py::array as_rows(const std::vector<ChiSquareTest>& tests) {
  Array rows{Index(tests.size()), 4, {}};
  for (const ChiSquareTest& test : tests)
    rows.values.insert(rows.values.end(), {test.value, test.chi_square, test.df, test.p_value});
  return to_numpy(std::move(rows));
}

void bind_tests(py::module_& module) {
  using Tests = MultivariateTests;
  py::class_<Tests>(module, "MultivariateTests")
      .def(py::init([](const LinearModel& model) {
        return released(
            [&](const Execution& execution) { return multivariate_tests(model, execution); });
      }))
      .def("bartlett", [](const Tests& self) { return as_rows(self.bartlett); })
      .def("rao", [](const Tests& self) { return as_rows(self.rao); })
      .def("pillai_hotelling_roy", [](const Tests& self) {
        return as_rows(std::vector{self.pillai, self.hotelling_lawley, self.roy});
      });
  module.def("univariate_tests", [](const ClassStatistics& statistics) {
    return as_rows(univariate_tests(statistics));
  });
  module.def("box_m", [](ClassStatistics statistics) {
    return as_rows(std::vector{
        released([&](const Execution& execution) { return box_m(statistics, execution); })});
  });
  module.def("pooled_deviations", [](const ClassStatistics& statistics) {
    return to_numpy(pooled_deviations(statistics));
  });
  module.def("class_deviations", [](const ClassStatistics& statistics) {
    return to_numpy(class_deviations(statistics));
  });
}

}  // namespace

void bind_analysis(py::module_& module) {
  bind_distances(module);
  bind_tests(module);
  module.def("find_outliers", [](const Dataset& data, bool pooled, std::uint64_t seed) {
    return to_numpy(released([&](const Execution& execution) {
      return find_outliers(data, {pooled, seed}, execution);
    }));
  });
}

}  // namespace dafast::bindings
