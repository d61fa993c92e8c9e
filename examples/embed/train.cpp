// Fits a model to the rows on standard input, each an integer label and then its features, and
// saves it for `project` or for Python's `dafast.load`.

#include <algorithm>
#include <dafast/dafast.hpp>
#include <iostream>

#include "rows.hpp"

namespace {

dafast::ModelFile fit(const std::string& kind, const dafast::Dataset& data) {
  if (kind == "linear") return {dafast::fit_linear(data)};
  if (kind == "quadratic") return {dafast::fit_quadratic(data)};
  if (kind == "kernel") return {dafast::fit_kernel(data)};
  throw std::runtime_error("there is no model called " + kind);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: train linear|quadratic|kernel MODEL < ROWS");
  std::vector<double> row, features;
  std::vector<std::int64_t> labels;
  std::size_t width = 0;
  while (read_row(std::cin, row)) {
    if (labels.empty()) width = row.size() - 1;
    if (row.size() - 1 != width) throw std::runtime_error("the rows differ in length");
    labels.push_back(static_cast<std::int64_t>(row[0]));
    features.insert(features.end(), row.begin() + 1, row.end());
  }

  // The library numbers the classes from 0; the file keeps their names.
  std::vector<std::int64_t> names = labels;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::vector<std::int32_t> y;
  for (const auto label : labels)
    y.push_back(std::lower_bound(names.begin(), names.end(), label) - names.begin());

  dafast::ModelFile file = fit(
      argv[1], {dafast::view(features.data(), y.size(), width), y, dafast::Index(names.size())});
  file.metadata.labels = names;
  dafast::save(file, argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
