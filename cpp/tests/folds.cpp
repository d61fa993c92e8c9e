#include "plain.hpp"

namespace {

const Sample sample = counts(60, 5, 3);

/// A copy of some rows and columns.
Sample part(const std::vector<Index>& rows, const std::vector<Index>& columns = {0, 1, 2, 3, 4}) {
  Sample taken{Index(rows.size()), Index(columns.size()), sample.n_classes, {}, {}};
  for (const Index i : rows) {
    for (const Index j : columns) taken.values.push_back(sample.X()(i, j));
    taken.labels.push_back(sample.labels[i]);
  }
  return taken;
}

std::vector<Index> rows_where(const std::function<bool(Index)>& wanted) {
  std::vector<Index> rows;
  for (Index i = 0; i < sample.n; ++i) {
    if (wanted(i)) rows.push_back(i);
  }
  return rows;
}

/// Checks `fit_folds` on four folds against fit(a copy of the training rows, options).
template <class Model, class Options, class Fit>
void check_folds(const std::vector<Options>& candidates, const Fit& fit) {
  std::vector<std::vector<Index>> tests;
  for (Index fold = 0; fold < 4; ++fold)
    tests.push_back(rows_where([&](Index i) { return i % 4 == fold; }));
  std::vector<Split> splits;
  for (const auto& test : tests) splits.push_back({test});
  std::size_t visits = 0;
  const VisitFit<Model> check = [&](const FoldFit<Model>& found) {
    const Sample training = part(rows_where([&](Index i) { return i % 4 != found.split; }));
    const Model expected = fit(training.all(), candidates[found.candidate]);
    CHECK(error(probabilities(*found.model, sample.X()), probabilities(expected, sample.X())) <
          1e-9);
    ++visits;
  };
  fit_folds(sample.all(), splits, candidates, check);
  CHECK(visits == 4 * candidates.size());
}

}  // namespace

TEST_CASE("a selection of rows and columns is read as a copy of them is") {
  const std::vector<Index> rows = rows_where([](Index i) { return i % 5 != 2; }), columns{4, 0, 2};
  const Sample copy = part(rows, columns);
  const Sparse sparse(sample);
  for (const Input& all : {Input(sample.X()), sparse.X()}) {
    const Input X = all.select_rows(rows).select_columns(columns);
    const std::vector<ModelFile> got = fit_each({X, copy.labels, 3}),
                                 expected = fit_each(copy.all());
    for (std::size_t i = 0; i < got.size(); ++i)
      CHECK(error(probabilities(got[i].classifier(), X),
                  probabilities(expected[i].classifier(), copy.X())) < 1e-9);
  }
  const std::vector<Index> beyond{60};
  CHECK_THROWS_AS(check_input(Input(sample.X()).select_rows(beyond)), InvalidInput);
}

TEST_CASE("each fold's model is the fit of its training rows") {
  const Shrinkage estimated{0, Shrinkage::Target::diagonal, Shrinkage::Rule::ledoit_wolf};
  check_folds<LinearModel>(
      std::vector<LinearOptions>{{}, {{0.3}}, {estimated}},
      [](const Dataset& data, const LinearOptions& options) { return fit_linear(data, options); });
  check_folds<QuadraticModel>(std::vector<QuadraticOptions>{{}, {0.5, {0.1}}},
                              [](const Dataset& data, const QuadraticOptions& options) {
                                return fit_quadratic(data, options);
                              });
  check_folds<KernelModel>(
      std::vector<KernelOptions>{{{}, 0.1}, {{}, 1}, {{Kernel::Kind::poly}}},
      [](const Dataset& data, const KernelOptions& options) { return fit_kernel(data, options); });
}

TEST_CASE("a fit that fails is reported, and a class that a training set lacks gets no prior") {
  const std::vector<Index> last_class = rows_where([](Index i) { return i % 3 == 2; }),
                           few{0, 1, 3, 4};
  std::vector<FoldFit<QuadraticModel>> fits;
  const VisitFit<QuadraticModel> keep = [&](const auto& fit) { fits.push_back(fit); };
  fit_folds(sample.all(), {{last_class}, {last_class, Span<const Index>(few)}},
            std::vector<QuadraticOptions>(1), keep);
  REQUIRE(fits.size() == 2);
  CHECK(fits[0].model->priors() == std::vector<double>{0.5, 0.5, 0});
  CHECK_FALSE(fits[1].model);
  CHECK_THROWS_AS(std::rethrow_exception(fits[1].error), SingularMatrix);
}

TEST_CASE("an error says which row and column it is about") {
  Sample bad = sample;
  bad.X()(17, 3) = NAN;
  std::optional<InvalidInput> caught;
  try {
    fit_linear(bad.all());
  } catch (const InvalidInput& error) {
    caught = error;
  }
  REQUIRE(caught);
  CHECK(caught->row() == 17);
  CHECK(caught->column() == 3);
  CHECK_FALSE(caught->label());
}
