// Distances, costs, top classes, stepwise selection, outliers and the published tests.

#include "c_handles.hpp"
#include "plain.hpp"

namespace {

const Sample sample = blobs(120, 5, 3), unseen = blobs(21, 5, 3, 1);
const double kCosts[] = {0, 1, 1, 30, 0, 30, 1, 1, 0};

Matrix distances_under(const Matrix& means, const std::vector<Matrix>& covariances) {
  Matrix expected(unseen.n, means.rows());
  for (Index k = 0; k < means.rows(); ++k) {
    const Matrix gaps = (matrix(unseen.X()).rowwise() - means.row(k)).transpose();
    expected.col(k) = gaps.cwiseProduct(plain::solve(covariances[k], gaps)).colwise().sum();
  }
  return expected;
}

double wilks_lambda(const plain::Moments& m) {
  return std::exp(plain::log_determinant(m.within) - plain::log_determinant(m.within + m.between));
}

}  // namespace

TEST_CASE("distances are those of the covariances") {
  const plain::Moments m(sample);
  std::vector<Matrix> own;
  for (const Matrix& scatter : m.scatters) own.push_back(scatter / 40);
  Matrix out(unseen.n, 3), chances(unseen.n, 3);
  ClassDistances(fit_quadratic(sample.all())).mahalanobis(unseen.X(), view(out));
  CHECK(error(out, distances_under(m.means, own)) < 1e-12);

  const ClassDistances pooled(fit_linear(sample.all()));  // It outlives its model.
  pooled.mahalanobis(unseen.X(), view(out));
  CHECK(error(out, distances_under(m.means, std::vector<Matrix>(3, m.within / 120))) < 1e-12);
  pooled.typicality(unseen.X(), view(chances));
  for (Index i = 0; i < unseen.n; ++i)
    CHECK((out(i, 0) < out(i, 1)) == (chances(i, 0) > chances(i, 1)));

  Matrix from_distances(unseen.n, 3);
  pooled.typicality_of(view(out), view(from_distances));
  CHECK(error(from_distances, chances) < 1e-12);
  const Matrix negative = -out;
  CHECK_REFUSED(InvalidInput, "row 0", pooled.typicality_of(view(negative), view(chances)));
  CHECK_REFUSED(InvalidInput, "2 columns",
                pooled.typicality_of(view(out.leftCols(2)), view(chances)));
  CHECK(pooled.arrays().at("class_offsets").shape == std::vector<Index>{3, 5});

  Matrix density(unseen.n, 1);
  pooled.score_samples(unseen.X(), view(density));
  const double log_volume = plain::log_determinant(2 * std::acos(-1.0) * m.within / 120);
  const Matrix mixture =
      ((-out / 2).array().exp().rowwise().mean().log() - log_volume / 2).matrix();
  CHECK(error(density, mixture) < 1e-12);
  CHECK_REFUSED(InvalidInput, "output", pooled.score_samples(unseen.X(), view(out)));
}

TEST_CASE("distances from many classes fill their own columns of a wider array, and no others") {
  for (const Index classes : {4, 8, 13, 16, 17, 27, 50}) {
    CAPTURE(classes);
    const samples::Sample many = samples::blobs(10 * classes + 3, 5, classes);
    const ClassDistances pooled(fit_linear(many.all()));
    Matrix by_columns(many.n, classes), wider = Matrix::Constant(classes + 1, many.n, -1);
    pooled.mahalanobis(many.X(), view(by_columns));
    pooled.mahalanobis(many.X(), View<double>{wider.data(), many.n, classes, classes + 1, 1});
    CHECK(error(wider.topRows(classes).transpose(), by_columns) < 1e-12);
    CHECK((wider.row(classes).array() == -1).all());
  }
}

TEST_CASE("costs change the predictions of every model, in C too, and are saved") {
  for (const ModelFile& file : fit_each(sample.all())) {
    const Matrix expected =
        probabilities(file.classifier(), unseen.X()) * matrix(view(kCosts, 3, 3));
    const Predictor costly = with_costs(file.predictor(), view(kCosts, 3, 3));
    const std::vector<std::int64_t> labels = predict(costly, unseen.X());
    for (Index i = 0; i < unseen.n; ++i)
      CHECK(expected(i, labels[i]) == expected.row(i).minCoeff());
    CHECK(predict(with_costs(costly, Input()), unseen.X()) ==
          predict(file.classifier(), unseen.X()));

    const c::Model model = c::model_of(file);
    CHECK(dafast_model_set_costs(model.get(), kCosts, 2) == DAFAST_INVALID_INPUT);
    CHECK(dafast_model_set_costs(model.get(), nullptr, 3) == DAFAST_INVALID_INPUT);
    REQUIRE_OK(dafast_model_set_costs(model.get(), kCosts, 3));
    std::vector<std::int64_t> from_c(unseen.n);
    const dafast_input X = c::dataset(unseen).X;
    REQUIRE_OK(dafast_predict(model.get(), &X, from_c.data(), unseen.n, nullptr));
    CHECK(from_c == labels);
    CHECK(predict(from_bytes(c::bytes_of(model)).classifier(), unseen.X()) == labels);
  }
}

TEST_CASE("the top classes are the most probable, in order") {
  const LinearModel linear = fit_linear(sample.all());
  const Matrix all = probabilities(linear, unseen.X());
  std::vector<std::int64_t> labels(2 * unseen.n);
  std::vector<double> top(2 * unseen.n);
  const dafast_input X = c::dataset(unseen).X;
  const dafast_output out{top.data(), DAFAST_FLOAT64, unseen.n, 2, 0, 0};
  const c::Model model = c::model_of({linear});
  REQUIRE_OK(dafast_predict_top(model.get(), &X, labels.data(), &out, nullptr));
  for (Index i = 0; i < unseen.n; ++i) {
    CHECK(all(i, labels[2 * i]) == all.row(i).maxCoeff());
    CHECK(top[2 * i + 1] == all(i, labels[2 * i + 1]));
    CHECK(top[2 * i + 1] > all.row(i).minCoeff());
  }
  CHECK(dafast_predict_top(model.get(), &X, nullptr, &out, nullptr) == DAFAST_INVALID_INPUT);
  CHECK_REFUSED(
      InvalidInput, "k is 4",
      linear.predict_top(unseen.rows(0, 1).X, view(labels.data(), 1, 4), view(top.data(), 1, 4)));
}

TEST_CASE("stepwise selection gives LDA on its columns") {
  CHECK(fit_stepwise(sample.all(), {1, 1}).steps.back().wilks_lambda ==
        doctest::Approx(wilks_lambda(plain::Moments(sample))));
  const StepwiseFit fit = fit_stepwise(sample.all(), {1, 1, 2});
  REQUIRE(fit.selected.size() == 2);
  CHECK(fit.model.columns() == fit.selected);
  Dataset narrow = sample.all();
  narrow.X = narrow.X.select_columns(fit.selected);
  const Matrix expected =
      probabilities(fit_linear(narrow), Input(unseen.X()).select_columns(fit.selected));
  CHECK(error(probabilities(fit.model, unseen.X()), expected) < 1e-12);
  CHECK(error(probabilities(from_bytes(to_bytes({fit.model})).classifier(), unseen.X()), expected) <
        1e-12);
}

TEST_CASE("outliers are found under either covariance") {
  Sample spoiled = sample;
  spoiled.X()(7, 2) = 1e3;
  spoiled.X()(50, 0) = -1e200;
  for (const bool pooled : {false, true})
    CHECK(find_outliers(spoiled.all(), {pooled}) == std::vector<Index>{7, 50});
}

TEST_CASE("the tests follow their definitions") {
  const plain::Moments m(sample);
  const MultivariateTests tests = multivariate_tests(fit_linear(sample.all()));
  CHECK(tests.rao[0].value == doctest::Approx(wilks_lambda(m)));
  CHECK(tests.hotelling_lawley.value == doctest::Approx(plain::solve(m.within, m.between).trace()));
  CHECK_REFUSED(InvalidInput, "shrinkage", multivariate_tests(fit_linear(sample.all(), {{0.1}})));

  const ClassStatistics statistics = ClassStatistics().update(sample.all());
  const FTest first = univariate_tests(statistics)[0];
  CHECK(first.f == doctest::Approx(m.between(0, 0) / m.within(0, 0) * 117 / 2));
  // With two degrees of freedom above, the tail is a power of lambda.
  CHECK(first.p_value / std::pow(first.value, 117 / 2.0) == doctest::Approx(1).epsilon(1e-11));
  double box = 117 * plain::log_determinant(m.within / 117);
  for (const Matrix& scatter : m.scatters) box -= 39 * plain::log_determinant(scatter / 39);
  CHECK(box_m(statistics).value == doctest::Approx(box));
}
