// Options, fitted models, and the calls that make one from the other.

#include "arrays.hpp"

namespace dafast::bindings {
namespace {

using namespace py::literals;

/// In the order of `dafast._base.Method`.
enum class Method { transform, predict, predict_proba, predict_log_proba, decision_function };

template <class Call>
void run(bool small, const Call& call) {
  small ? call(Execution{}) : released(call);
}

/// Returns None unless the rows can be read in place and have the model's width.
template <class Model>
py::object apply(const Model& model, int code, py::handle rows) {
  const std::optional<Input> input = try_input(rows);
  if (!input || input->rows == 0 || input->cols != model.n_features()) return py::none();
  const Input& X = *input;
  const auto method = static_cast<Method>(code);
  const Index classes = model.n_classes();
  // Winning the GIL back from a busy thread takes far longer than such a call.
  const bool small = std::is_same_v<Model, LinearModel> && X.rows * X.cols * classes < 20000;
  if (method == Method::predict) {
    py::array_t<std::int64_t> labels(X.rows);
    const Span<std::int64_t> out(labels.mutable_data(), X.rows);
    run(small, [&](const Execution& execution) { model.predict(X, out, execution); });
    return std::move(labels);
  }
  const bool flat = method == Method::decision_function && classes == 2;
  Index width = flat ? 1 : classes;
  if constexpr (std::is_base_of_v<Projector, Model>) {
    if (method == Method::transform) width = model.n_components();
  }
  const auto result = new_output(X.rows, width, X.scalar == Scalar::float32, flat);
  run(small, [&](const Execution& execution) {
    if (method == Method::predict_proba) model.predict_proba(X, result.second, execution);
    if (method == Method::predict_log_proba) model.predict_log_proba(X, result.second, execution);
    if (method == Method::decision_function) model.decision_function(X, result.second, execution);
    if constexpr (std::is_base_of_v<Projector, Model>) {
      if (method == Method::transform) model.transform(X, result.second, execution);
    }
  });
  return result.first;
}

/// Binds a member that returns a vector or a view as a method that returns an array.
template <class Model, class Member>
auto as_array(Member member) {
  return [member](const Model& model) { return to_numpy((model.*member)()); };
}

template <class Model>
py::class_<Model> bind_model(py::module_& module, const char* name) {
  py::class_<Model> bound(module, name);
  bound.def("apply", apply<Model>)
      .def_property_readonly("n_features", [](const Model& model) { return model.n_features(); })
      .def_property_readonly("n_classes", [](const Model& model) { return model.n_classes(); })
      .def_property_readonly("options", [](const Model& model) { return model.options(); })
      .def("priors", as_array<Model>(&Model::priors));
  if constexpr (std::is_base_of_v<Projector, Model>) {
    bound
        .def_property_readonly("n_components",
                               [](const Model& model) { return model.n_components(); })
        .def("eigenvalues", as_array<Model>(&Model::eigenvalues))
        .def("centroids", as_array<Model>(&Model::centroids));
  }
  return bound;
}

/// Binds the fit, the solve and the leave-one-out scores as methods of their options.
template <class Options, class Fit, class Solve>
py::class_<Options> bind_gaussian_options(py::module_& module, const char* name, Fit fit,
                                          Solve solve) {
  return py::class_<Options>(module, name)
      .def_readonly("shrinkage", &Options::shrinkage)
      .def_readonly("priors", &Options::priors)
      .def_readonly("unbiased", &Options::unbiased)
      .def("fit",
           [fit](const Options& options, const py::tuple& data) {
             const Dataset rows = to_dataset(data);
             return released(
                 [&](const Execution& execution) { return fit(rows, options, execution); });
           })
      .def("solve",
           [solve](const Options& options, ClassStatistics statistics, py::handle revisit) {
             const Revisit again = to_revisit(revisit);
             return released([&](const Execution& execution) {
               return solve(statistics, options, again, execution);
             });
           })
      .def("leave_one_out", [](const Options& options, const py::tuple& data) {
        const Dataset rows = to_dataset(data);
        LeaveOneOut result = released(
            [&](const Execution& execution) { return leave_one_out(rows, options, execution); });
        return py::make_tuple(to_numpy(std::move(result.scores)), to_numpy(result.refit));
      });
}

void bind_shrinkage(py::module_& module) {
  py::class_<Shrinkage>(module, "Shrinkage")
      .def(py::init([](double amount, int target, int rule) {
        return Shrinkage{amount, Shrinkage::Target(target), Shrinkage::Rule(rule)};
      }))
      .def_readonly("amount", &Shrinkage::amount)
      .def_property_readonly("target", [](const Shrinkage& self) { return int(self.target); })
      .def_property_readonly("rule", [](const Shrinkage& self) { return int(self.rule); });
}

void bind_linear(py::module_& module) {
  using Options = LinearOptions;
  bind_gaussian_options<Options>(module, "LinearOptions", fit_linear, solve_linear)
      .def(py::init<Shrinkage, std::vector<double>, Index, Index, double, bool, bool>(),
           "shrinkage"_a, "priors"_a, "n_components"_a, "n_predict_components"_a, "tol"_a,
           "unbiased"_a, "pool_by_priors"_a)
      .def_readonly("n_components", &Options::n_components)
      .def_readonly("n_predict_components", &Options::n_predict_components)
      .def_readonly("tol", &Options::tol)
      .def_readonly("pool_by_priors", &Options::pool_by_priors)
      .def_property_readonly("per_class", &Options::needs_class_scatter);
  module.def("solve_linear_path", [](ClassStatistics statistics,
                                     const std::vector<Options>& candidates, py::handle revisit) {
    const Revisit again = to_revisit(revisit);
    return released([&](const Execution& execution) {
      return solve_linear_path(statistics, candidates, again, execution);
    });
  });

  using Model = LinearModel;
  bind_model<Model>(module, "LinearModel")
      .def("statistics", &Model::statistics)
      .def("rank", &Model::rank)
      .def("shrinkage", as_array<Model>(&Model::shrinkage))
      .def("centre", as_array<Model>(&Model::centre))
      .def("axes", as_array<Model>(&Model::axes))
      .def("coefficients", as_array<Model>(&Model::coefficients))
      .def("intercepts", as_array<Model>(&Model::intercepts))
      .def("spreads", as_array<Model>(&Model::spreads))
      .def("constant_columns", &Model::constant_columns)
      .def("collinear_columns", &Model::collinear_columns)
      .def("covariance",
           [](const Model& model) {
             return to_numpy(released([&](const Execution& e) { return model.covariance(e); }));
           })
      .def("loadings",
           [](const Model& model) {
             return to_numpy(released([&](const Execution& e) { return model.loadings(e); }));
           })
      .def("inverse_transform", [](const Model& model, py::handle rows) {
        const Input scores = to_input(rows);
        const auto result =
            new_output(scores.rows, model.n_features(), scores.scalar == Scalar::float32);
        released([&](const Execution& execution) {
          model.inverse_transform(scores, result.second, execution);
        });
        return result.first;
      });
}

void bind_quadratic(py::module_& module) {
  using Options = QuadraticOptions;
  bind_gaussian_options<Options>(module, "QuadraticOptions", fit_quadratic, solve_quadratic)
      .def(py::init<double, Shrinkage, double, std::vector<double>, bool>(), "pooling"_a,
           "shrinkage"_a, "reg_param"_a, "priors"_a, "unbiased"_a)
      .def_readonly("pooling", &Options::pooling)
      .def_readonly("reg_param", &Options::reg_param)
      .def_property_readonly("per_class", [](const Options&) { return true; });

  using Model = QuadraticModel;
  bind_model<Model>(module, "QuadraticModel")
      .def("statistics", &Model::statistics)
      .def("shrinkage", as_array<Model>(&Model::shrinkage))
      .def("log_determinants", as_array<Model>(&Model::log_determinants))
      .def("covariance", [](const Model& model, Index label) {
        return to_numpy(released(
            [&](const Execution& execution) { return model.covariance(label, execution); }));
      });
}

void bind_kernel(py::module_& module) {
  using Options = KernelOptions;
  py::class_<Options>(module, "KernelOptions")
      .def(py::init<Kernel, double, std::vector<double>, Index, Index, std::uint64_t>(), "kernel"_a,
           "alpha"_a, "priors"_a, "n_components"_a, "n_landmarks"_a, "seed"_a)
      .def_readonly("kernel", &Options::kernel)
      .def_readonly("alpha", &Options::alpha)
      .def_readonly("priors", &Options::priors)
      .def_readonly("n_components", &Options::n_components)
      .def_readonly("n_landmarks", &Options::n_landmarks)
      .def_readonly("seed", &Options::seed)
      .def("fit_path",
           [](const Options& options, const py::tuple& data, const std::vector<double>& alphas,
              py::handle progress) {
             const Dataset rows = to_dataset(data);
             return released(
                 [&](const Execution& execution) {
                   return fit_kernel_path(rows, options, alphas, execution);
                 },
                 progress);
           })
      .def("fit_transform", [](const Options& options, const py::tuple& data, py::handle progress) {
        const Dataset rows = to_dataset(data);
        Array scores;
        KernelModel model = released(
            [&](const Execution& execution) {
              return fit_transform_kernel(rows, options, scores, execution);
            },
            progress);
        return py::make_tuple(std::move(model), to_numpy(std::move(scores)));
      });

  bind_model<KernelModel>(module, "KernelModel")
      .def("n_support", &KernelModel::n_support)
      .def("temperature", &KernelModel::temperature);

  py::class_<LandmarkProblem>(module, "LandmarkProblem")
      .def(py::init([](py::handle rows, const Options& options) {
        const Input landmarks = to_input(rows);
        return released([&](const Execution& execution) {
          return LandmarkProblem(landmarks, options, execution);
        });
      }))
      .def("statistics",
           [](const LandmarkProblem& self, const py::tuple& data) {
             const Dataset block = to_dataset(data);
             return released(
                 [&](const Execution& execution) { return self.statistics(block, execution); });
           })
      .def("solve",
           [](const LandmarkProblem& self, ClassStatistics statistics, const py::tuple& data) {
             const Dataset sample = to_dataset(data);
             return released([&](const Execution& execution) {
               return self.solve(statistics, sample, execution);
             });
           });
  module.def("count_copies", [](const py::tuple& sample_data, const py::tuple& block_data) {
    const Dataset sample = to_dataset(sample_data), block = to_dataset(block_data);
    return to_numpy(released(
        [&](const Execution& execution) { return count_copies(sample, block, execution); }));
  });
  module.def("landmark_rows", [](Index rows, Index count, std::uint64_t seed) {
    return to_numpy(landmark_rows(rows, count, seed));
  });
  module.def("calibration_rows",
             [](const Contiguous<std::int32_t>& labels, const Contiguous<Index>& sizes,
                const Contiguous<Index>& earlier) {
               return to_numpy(calibration_rows(to_span(labels), to_span(sizes), to_span(earlier)));
             });
}

}  // namespace

void bind_models(py::module_& module) {
  bind_shrinkage(module);
  bind_linear(module);
  bind_quadratic(module);
  bind_kernel(module);
}

}  // namespace dafast::bindings
