#include "plain.hpp"

namespace {

const Sample sample = counts(60, 4, 3);

}  // namespace

TEST_CASE("NaN and infinity are refused by row and column") {
  const std::vector<ModelFile> files = fit_each(sample.all());
  for (const double value : {double(NAN), -HUGE_VAL}) {
    Sample bad = sample;
    bad.X()(41, 2) = value;
    const char* place = "at row 41, column 2";
    CHECK_REFUSED(InvalidInput, place, check_input(bad.X()));
    CHECK_REFUSED(InvalidInput, place, check_input(Sparse(bad).X()));
    CHECK_REFUSED(InvalidInput, place, fit_linear(bad.all()));
    CHECK_REFUSED(InvalidInput, place, fit_quadratic(bad.all()));
    CHECK_REFUSED(InvalidInput, place, fit_kernel(bad.all()));
    CHECK_REFUSED(InvalidInput, place, gram_matrix(bad.X(), {}, view(Matrix(60, 60))));
    for (const ModelFile& file : files)
      CHECK_REFUSED(InvalidInput, place, predict(file.classifier(), bad.X()));
    CHECK_REFUSED(InvalidInput, "at row 0, column 2",
                  transform(files[0].projector(), bad.rows(41, 1).X));
  }
}

TEST_CASE("sizes that do not match are refused") {
  const LinearModel model = fit_linear(sample.all());
  const Sample other = blobs(60, 5, 3);
  std::vector<std::int64_t> labels(59);
  CHECK_REFUSED(InvalidInput, "X has 5 features", transform(model, other.X()));
  CHECK_REFUSED(InvalidInput, "X has 5 features", transform(model, other.rows(0, 1).X));
  CHECK_REFUSED(InvalidInput, "59 entries", model.predict(sample.X(), labels));
  CHECK_REFUSED(InvalidInput, "the output is 1 x 1",
                model.transform(sample.rows(0, 1).X, view(Matrix(1, 1))));
  CHECK_REFUSED(InvalidInput, "the output is 60 x 2",
                model.predict_proba(sample.X(), view(Matrix(60, 2))));
  CHECK_REFUSED(InvalidInput, "no data", transform(model, view<double>(nullptr, 1, 4)));
  CHECK_REFUSED(InvalidInput, "no data",
                model.transform(sample.rows(0, 1).X, view<double>(nullptr, 1, 2)));
  CHECK_REFUSED(InvalidInput, "negative size", check_input(view(other.values.data(), -1, 4)));
  CHECK_REFUSED(InvalidInput, "59 labels", fit_linear({sample.X(), sample.rows(0, 59).labels, 3}));
  CHECK_REFUSED(InvalidInput, "earlier batches had 4", model.statistics().update(other.all()));
  CHECK_REFUSED(InvalidInput, "the others have 5",
                model.statistics() + ClassStatistics().update(other.all()));
  CHECK_REFUSED(InvalidInput, "Y has 5",
                gram_matrix(sample.X(), other.X(), {}, view(Matrix(60, 60))));
  CHECK_REFUSED(InvalidInput, "no class 3", fit_quadratic(sample.all()).covariance(3));
}

TEST_CASE("bad labels, weights and sparse rows are refused") {
  CHECK_REFUSED(InvalidInput, "row 2 has label 2", fit_linear({sample.X(), sample.labels, 2}));
  CHECK_REFUSED(InvalidInput, "got 1 class", fit_linear(blobs(9, 2, 1).all()));
  CHECK_REFUSED(InvalidInput, "got 0 classes", solve_linear(ClassStatistics()));
  CHECK_THROWS_AS(fit_linear(sample.rows(0, 0)), InvalidInput);
  CHECK_THROWS_AS(fit_kernel(sample.rows(0, 0)), InvalidInput);
  std::vector<double> weights(60, 1);
  CHECK_REFUSED(InvalidInput, "weights", fit_kernel({sample.X(), sample.labels, 3, weights}));
  weights[8] = -1;
  CHECK_REFUSED(InvalidInput, "at row 8", fit_linear({sample.X(), sample.labels, 3, weights}));

  Sparse sparse(sample);
  sparse.indices.back() = 4;
  CHECK_REFUSED(InvalidInput, "indices below 4", fit_linear({sparse.X(), sample.labels, 3}));
  sparse.offsets[1] = -1;
  CHECK_REFUSED(InvalidInput, "invalid offsets", check_input(sparse.X()));
  CHECK_REFUSED(
      InvalidInput, "repeated",
      fit_linear(sample.all()).statistics().relabelled(std::vector<std::int32_t>{0, 1, 1}, 3));
}

TEST_CASE("bad options are refused by name") {
  const Dataset data = sample.all();
  CHECK_REFUSED(InvalidInput, "shrinkage is 1.5", fit_linear(data, {{1.5}}));
  CHECK_REFUSED(InvalidInput, "priors has 2 entries", fit_linear(data, {{}, {1, 1}}));
  CHECK_REFUSED(InvalidInput, "priors must be", fit_linear(data, {{}, {1, -1, 1}}));
  CHECK_REFUSED(InvalidInput, "n_components", fit_linear(data, {{}, {}, 3}));
  CHECK_REFUSED(InvalidInput, "pooling is 2", fit_quadratic(data, {2}));
  CHECK_REFUSED(InvalidInput, "alpha is -1", fit_kernel(data, {{}, -1}));
  CHECK_REFUSED(InvalidInput, "gamma is -1", fit_kernel(data, {{Kernel::Kind::rbf, -1}}));
  CHECK_REFUSED(InvalidInput, "square", fit_kernel(data, {{Kernel::Kind::precomputed}}));
  CHECK_REFUSED(InvalidInput, "per_class", solve_quadratic(ClassStatistics(false).update(data)));
  CHECK_THROWS_AS(
      solve_linear(ClassStatistics().update(data), {{0, {}, Shrinkage::Rule::ledoit_wolf}}),
      RowsNeeded);
}

TEST_CASE("singular and asymmetric matrices are refused") {
  Sample flat = sample;
  for (Index i = 1; i < flat.n; i += 3) flat.X()(i, 2) = 5;
  CHECK_REFUSED(SingularMatrix, "class #1", fit_quadratic(flat.all()));
  Matrix A = identity(3);
  CHECK_REFUSED(SingularMatrix, "not positive definite",
                generalized_eigh(view(A), view(Matrix::Ones(3, 3).eval())));
  CHECK_REFUSED(InvalidInput, "n_components is 4", eigh(view(A), 4));
  CHECK_REFUSED(InvalidInput, "square", eigh(view(A.topRows(2))));
  A(0, 2) = 1;
  CHECK_REFUSED(InvalidInput, "not symmetric", eigh(view(A)));
}

TEST_CASE("work that cannot fit in memory is refused before it starts") {
  const double one = 1;
  CHECK_REFUSED(OutOfMemory, "GiB of memory",
                eigh(View<const double>{&one, 3'000'000, 3'000'000, 0, 0}));
}
