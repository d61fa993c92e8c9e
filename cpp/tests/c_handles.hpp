// The C API's handles with owners, and the tests' samples as its structs.
#pragma once

#include <dafast/dafast.h>
#include <doctest/doctest.h>

#include "samples.hpp"

#define REQUIRE_OK(...) \
  REQUIRE_MESSAGE((__VA_ARGS__) == DAFAST_OK, std::string(dafast_last_error()))

namespace c {

template <class Handle>
using Owner = std::unique_ptr<Handle, void (*)(Handle*)>;
using Model = Owner<dafast_model>;

/// Calls a function whose last argument receives a new handle.
template <class Handle, class Function, class... Arguments>
Owner<Handle> create(void (*free)(Handle*), Function function, Arguments... arguments) {
  Handle* handle = nullptr;
  REQUIRE_OK(function(arguments..., &handle));
  return {handle, free};
}

inline Model model_of(const dafast::ModelFile& file) {
  const std::string bytes = dafast::to_bytes(file);
  return create(dafast_model_free, dafast_model_from_bytes, bytes.data(), bytes.size());
}

inline Owner<dafast_estimator> estimator(dafast_method method) {
  return create(dafast_estimator_free, dafast_estimator_new, method);
}

inline Owner<dafast_statistics> statistics() {
  return create(dafast_statistics_free, dafast_statistics_new, 1);
}

inline Owner<dafast_execution> execution() {
  return create(dafast_execution_free, dafast_execution_new);
}

inline Model fit(const Owner<dafast_estimator>& estimator, const dafast_dataset& data) {
  return create(dafast_model_free, dafast_fit, estimator.get(), &data, nullptr);
}

/// `to_bytes` is the function for this kind of handle.
template <class Handle, class Function>
std::string bytes_of(const Owner<Handle>& handle, Function to_bytes) {
  void* bytes = nullptr;
  std::size_t size = 0;
  REQUIRE_OK(to_bytes(handle.get(), &bytes, &size));
  const std::string copy(static_cast<char*>(bytes), size);
  dafast_bytes_free(bytes);
  return copy;
}

inline std::string bytes_of(const Model& model) { return bytes_of(model, dafast_model_to_bytes); }

inline dafast_input input(const void* data, dafast_type type, std::int64_t rows,
                          std::int64_t cols) {
  return {data, type, rows, cols, 0, 0, nullptr, nullptr};
}

inline dafast_dataset dataset(const samples::Sample& sample, std::int64_t first,
                              std::int64_t rows) {
  return {input(&sample.values[first * sample.d], DAFAST_FLOAT64, rows, sample.d),
          &sample.labels[first], sample.n_classes, nullptr, nullptr};
}

inline dafast_dataset dataset(const samples::Sample& sample) {
  return dataset(sample, 0, sample.n);
}

}  // namespace c
