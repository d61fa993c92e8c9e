// Kernel discriminant analysis: its options, the fitted model, and the steps of a landmark fit.

#include "parts.hpp"

namespace dafast::bindings {
namespace {

using namespace py::literals;

KernelModel fit(const KernelOptions& options, const Dataset& data, py::handle progress) {
  return released([&](const Execution& execution) { return fit_kernel(data, options, execution); },
                  progress);
}

std::pair<KernelModel, py::array> fit_transform(const KernelOptions& options, const Dataset& data,
                                                py::handle progress) {
  Array scores;
  KernelModel model = released(
      [&](const Execution& execution) {
        return fit_transform_kernel(data, options, scores, execution);
      },
      progress);
  return {std::move(model), to_numpy(std::move(scores))};
}

void bind_landmark_problem(py::module_& module) {
  using Self = LandmarkProblem;
  py::class_<Self>(module, "LandmarkProblem")
      .def(py::init([](const Input& landmarks, const KernelOptions& options) {
        return released(
            [&](const Execution& execution) { return Self(landmarks, options, execution); });
      }))
      .def("statistics",
           [](const Self& self, const Dataset& block) {
             return released(
                 [&](const Execution& execution) { return self.statistics(block, execution); });
           })
      .def("solve",
           [](const Self& self, ClassStatistics statistics, const Dataset& sample,
              const Contiguous<double>& copies) {
             const Array counts = to_array(copies);
             return released([&](const Execution& execution) {
               return self.solve(statistics, sample, counts, execution);
             });
           })
      .def("solve_grouped",
           [](const Self& self, const std::vector<ClassStatistics>& folds, const Dataset& sample) {
             return released([&](const Execution& execution) {
               return self.solve_grouped(folds, sample, execution);
             });
           });
}

void bind_sampling(py::module_& module) {
  module.def("landmark_rows", [](Index rows, Index count, std::uint64_t seed) {
    return to_numpy(landmark_rows(rows, count, seed));
  });
  module.def("calibration_rows",
             [](const Contiguous<std::int32_t>& labels, const Contiguous<Index>& sizes,
                const Contiguous<Index>& earlier) {
               return to_numpy(calibration_rows(to_span(labels), to_span(sizes), to_span(earlier)));
             });
  module.def("copies_by_class", [](const Dataset& sample, const Dataset& block) {
    return to_numpy(released(
        [&](const Execution& execution) { return copies_by_class(sample, block, execution); }));
  });
  module.def("folds_of_groups", [](const Contiguous<Index>& sizes) {
    return to_numpy(folds_of_groups(to_span(sizes)));
  });
}

}  // namespace

void bind_kernel_models(py::module_& module) {
  using Options = KernelOptions;
  py::class_<Options> options(module, "KernelOptions");
  bind_model<KernelModel>(module, "KernelModel")
      .def_property_readonly("options", &KernelModel::options)
      .def("n_support", &KernelModel::n_support)
      .def("temperature", &KernelModel::temperature);
  options
      .def(py::init<Kernel, double, std::vector<double>, Index, Index, std::uint64_t>(), "kernel"_a,
           "alpha"_a, "priors"_a, "n_components"_a, "n_landmarks"_a, "seed"_a)
      .def_readonly("kernel", &Options::kernel)
      .def_readonly("alpha", &Options::alpha)
      .def_readonly("priors", &Options::priors)
      .def_readonly("n_components", &Options::n_components)
      .def_readonly("n_landmarks", &Options::n_landmarks)
      .def_readonly("seed", &Options::seed)
      .def("fit", fit)
      .def("fit_transform", fit_transform);
  bind_landmark_problem(module);
  bind_sampling(module);
}

}  // namespace dafast::bindings
