// Loads a model and prints the class and the scores of each row that arrives on standard input.

#include <dafast/dafast.hpp>
#include <iostream>

#include "rows.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: project MODEL < ROWS");
  const dafast::ModelFile file = dafast::load(argv[1]);
  const dafast::Projector& model = file.projector();

  const auto print_class = [&](std::int64_t label) {
    std::visit(
        [&](const auto& names) { names.empty() ? std::cout << label : std::cout << names[label]; },
        file.metadata.labels);
  };

  std::cout.precision(17);
  std::vector<double> row, scores(model.n_components());
  while (read_row(std::cin, row)) {
    const auto x = dafast::view(row.data(), 1, row.size());
    std::int64_t label;
    model.predict(x, {&label, 1});
    model.transform(x, dafast::view(scores.data(), 1, scores.size()));
    print_class(label);
    for (const double score : scores) std::cout << '\t' << score;
    std::cout << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
