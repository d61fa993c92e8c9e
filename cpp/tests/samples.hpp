// Seeded data, and a small model file of every kind. The tests and the fuzzer share them.
#pragma once

#include <dafast/dafast.hpp>

namespace samples {

using dafast::Index;

/// Row-major rows whose class is the row number modulo `n_classes`.
struct Sample {
  Index n, d, n_classes;
  std::vector<double> values;
  std::vector<std::int32_t> labels;

  dafast::View<double> X() { return dafast::view(values.data(), n, d); }
  dafast::View<const double> X() const { return dafast::view(values.data(), n, d); }
  dafast::Dataset rows(Index first, Index count) const {
    return {dafast::view(values.data() + first * d, count, d), {&labels[first], count}, n_classes};
  }
  dafast::Dataset all() const { return rows(0, n); }
};

/// Overlapping classes with correlated columns, each with its own mean and spread.
Sample blobs(Index n, Index d, Index n_classes, std::uint64_t seed = 0);

/// The same, rounded to small counts of which many are zero, so that every scalar type is exact.
Sample counts(Index n, Index d, Index n_classes);

struct Sparse {
  explicit Sparse(const Sample& dense);
  dafast::Input X() const {
    return dafast::Input::sparse(values.data(), indices.data(), offsets.data(), n, d);
  }

  Index n, d;
  std::vector<double> values;
  std::vector<std::int32_t> indices;
  std::vector<std::int64_t> offsets{0};
};

/// A linear, a quadratic, an exact kernel and a landmark model. They suit wide data too.
std::vector<dafast::ModelFile> fit_each(const dafast::Dataset& data,
                                        const dafast::Execution& execution = {});

/// Between them they take every branch of the format.
std::map<std::string, dafast::ModelFile> model_files();

constexpr std::size_t kHeaderBytes = 24;

/// A file with this payload and a correct header, made from docs/file-format.md alone.
std::string seal(std::string_view payload, std::uint32_t version = 2);

}  // namespace samples
