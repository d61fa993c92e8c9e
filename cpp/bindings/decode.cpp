// Decoding, and the parts of its permutation test for scores that Python computes.

#include "parts.hpp"

namespace dafast::bindings {
namespace {

using namespace py::literals;

/// An array that takes over the memory of a member, which is left empty.
py::array take(Array& array) { return to_numpy(std::exchange(array, {})); }

py::array take_sources(Permutations& drawn) {
  auto owned = std::make_unique<std::vector<Index>>(std::move(drawn.sources));
  const py::capsule owner(owned.get(),
                          [](void* held) { delete static_cast<std::vector<Index>*>(held); });
  const std::vector<Index>& held = *owned.release();
  return py::array_t<Index>(held.size(), held.data(), owner);
}

/// `data` holds the first time of `X`, which is rows x columns x times. Neighbourhood h is
/// columns[starts[h]:starts[h + 1]].
template <class Options>
Decoding decode_array(const Dataset& data, const py::array& X, const Contiguous<Index>& columns,
                      const Contiguous<Index>& starts, const Splits& given, const Options& model,
                      const DecodeOptions& options, const py::object& progress) {
  Slicing slicing{X.shape(2), X.strides(2) / X.itemsize()};
  for (Index h = 0; h + 1 < starts.size(); ++h)
    slicing.neighbourhoods.emplace_back(columns.data() + starts.at(h),
                                        starts.at(h + 1) - starts.at(h));
  const std::vector<Split> splits = to_splits(given);
  const auto call = [&](const Execution& execution) {
    return decode(data, slicing, splits, model, options, execution);
  };
  return released(call, progress);
}

Permutations draw(const Dataset& data, const Splits& given, Index count, std::uint64_t seed) {
  const std::vector<Split> splits = to_splits(given);
  return released([&](const Execution&) {
    return draw_permutations(data.labels, data.groups, splits, count, seed);
  });
}

PValues p_values_of(const Contiguous<double>& scores, const Contiguous<double>& null_scores) {
  return p_values(view(scores.data(), scores.shape(0), scores.shape(1)),
                  view(null_scores.data(), null_scores.shape(0), null_scores.shape(1)));
}

}  // namespace

void bind_decode(py::module_& module) {
  using Score = DecodeOptions::Score;
  py::class_<DecodeOptions> options(module, "DecodeOptions");
  py::enum_<Score>(options, "Score")
      .value("accuracy", Score::accuracy)
      .value("balanced_accuracy", Score::balanced_accuracy)
      .value("roc_auc", Score::roc_auc)
      .value("roc_auc_ovr", Score::roc_auc_ovr)
      .value("neg_log_loss", Score::neg_log_loss);
  options.def(py::init<Score, bool, bool, Index, std::uint64_t>(), "score"_a, "standardize"_a,
              "generalize"_a, "n_permutations"_a, "seed"_a);
  options.def("set_costs", [](DecodeOptions& self, const Contiguous<double>& costs) {
    self.costs = to_array(costs);
  });
  options.def("set_robust", [](DecodeOptions& self, bool pooled, std::uint64_t seed) {
    self.robust = OutlierOptions{pooled, seed};
  });

  py::class_<Permutations>(module, "Permutations")
      .def("take_sources", take_sources)
      .def_readonly("move_splits", &Permutations::move_splits);
  py::class_<PValues>(module, "PValues")
      .def("uncorrected", [](const PValues& self) { return to_numpy(self.uncorrected); })
      .def("corrected", [](const PValues& self) { return to_numpy(self.corrected); });
  py::class_<Decoding::Failure>(module, "DecodingFailure")
      .def_readonly("slice", &Decoding::Failure::slice)
      .def("raise_error",
           [](const Decoding::Failure& self) -> void { std::rethrow_exception(self.error); });
  py::class_<Decoding>(module, "Decoding")
      .def("take_scores", [](Decoding& self) { return take(self.scores); })
      .def("take_null_scores", [](Decoding& self) { return take(self.null_scores); })
      .def_readonly("permutations", &Decoding::permutations)
      .def_readonly("p_values", &Decoding::p_values)
      .def_readonly("failures", &Decoding::failures);

  module.def("decode", decode_array<LinearOptions>);
  module.def("decode", decode_array<QuadraticOptions>);
  module.def("draw_permutations", draw);
  module.def("p_values", p_values_of);
}

}  // namespace dafast::bindings
