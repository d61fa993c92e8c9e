// The predictor, through which Python scores with every model.
//
// A scoring method returns None where it cannot use X or `out` as they are. Python then converts
// them, or says what is wrong. So the common call is checked once, and here, where that is quick.

#include "parts.hpp"

namespace dafast::bindings {
namespace {

using Method = void (Predictor::*)(const Input&, const Output&, const Execution&) const;

std::optional<py::array> score(const Predictor& self, Method method, py::handle rows,
                               py::handle out, Index width, bool is_flat = false) {
  const std::optional<Input> X = try_rows(rows, self.n_features());
  if (!X) return {};
  const ResultShape shape{X->rows, width, is_flat};
  std::optional<Result> result =
      out.is_none() ? new_result(shape, is_embedding_type(X->scalar)) : try_result(out, shape, *X);
  if (!result) return {};
  released_unless(self.is_brief(*X), [&](const Execution& execution) {
    (self.*method)(*X, result->output, execution);
  });
  return std::move(result->array);
}

/// It takes `out` only so that all the methods are called alike.
std::optional<py::array> predict(const Predictor& self, py::handle rows, py::none) {
  const std::optional<Input> X = try_rows(rows, self.n_features());
  if (!X) return {};
  py::array_t<std::int64_t> codes(X->rows);
  const Span<std::int64_t> out(codes.mutable_data(), X->rows);
  released_unless(self.is_brief(*X),
                  [&](const Execution& execution) { self.predict(*X, out, execution); });
  return codes;
}

std::optional<std::pair<py::array, py::array>> predict_top(const Predictor& self, py::handle rows,
                                                           Index k) {
  const std::optional<Input> given = try_rows(rows, self.n_features());
  if (!given) return {};
  const Input& X = *given;
  const Result probabilities = new_result({X.rows, k}, is_embedding_type(X.scalar));
  py::array_t<std::int64_t> codes({X.rows, k});
  const View<std::int64_t> out = view(codes.mutable_data(), X.rows, k);
  released_unless(self.is_brief(X), [&](const Execution& execution) {
    self.predict_top(X, out, probabilities.output, execution);
  });
  return std::pair<py::array, py::array>(codes, probabilities.array);
}

template <class T>
Tensor tensor_of(const Contiguous<T>& array) {
  return {{array.shape(), array.shape() + array.ndim()},
          std::vector<T>(array.data(), array.data() + array.size())};
}

Predictor from_arrays(const NumpyArrays& given) {
  Arrays arrays;
  for (const auto& [name, array] : given) {
    if (array.dtype().kind() != 'f') {
      arrays[name] = tensor_of<std::int64_t>(array);
    } else {
      arrays[name] =
          array.itemsize() == sizeof(float) ? tensor_of<float>(array) : tensor_of<double>(array);
    }
  }
  return Predictor::from_arrays(arrays);
}

void bind_scoring(py::class_<Predictor>& bound) {
  using Self = Predictor;
  bound.def("predict", predict)
      .def("predict_top", predict_top)
      .def("transform",
           [](const Self& self, py::handle X, py::handle out) {
             return score(self, &Self::transform, X, out, self.n_components());
           })
      .def("predict_proba",
           [](const Self& self, py::handle X, py::handle out) {
             return score(self, &Self::predict_proba, X, out, self.n_classes());
           })
      .def("predict_log_proba",
           [](const Self& self, py::handle X, py::handle out) {
             return score(self, &Self::predict_log_proba, X, out, self.n_classes());
           })
      .def("decision_function", [](const Self& self, py::handle X, py::handle out) {
        const bool is_binary = self.n_classes() == 2;
        return score(self, &Self::decision_function, X, out, is_binary ? 1 : self.n_classes(),
                     is_binary);
      });
}

}  // namespace

void bind_predictor(py::module_& module) {
  using Self = Predictor;
  py::class_<Self> bound(module, "Predictor");
  bound
      .def_static("from_linear",
                  [](const Input& coefficients, const Contiguous<double>& intercepts) {
                    return Self::from_linear(coefficients, to_span(intercepts));
                  })
      .def_static("from_projection",
                  [](const Input& axes, const Contiguous<double>& centre) {
                    return Self::from_projection(axes, to_span(centre));
                  })
      .def_static("from_arrays", from_arrays)
      .def("arrays", [](const Self& self) { return to_numpy_arrays(self.arrays()); })
      .def("expansion", [](const Self& self) { return to_numpy_arrays(self.expansion()); })
      .def_property_readonly("n_features", &Self::n_features)
      .def_property_readonly("n_classes", &Self::n_classes)
      .def_property_readonly("n_components", &Self::n_components)
      .def_property_readonly("has_axes", &Self::has_axes);
  bind_scoring(bound);
}

}  // namespace dafast::bindings
