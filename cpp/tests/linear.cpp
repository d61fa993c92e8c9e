#include "plain.hpp"

TEST_CASE("LDA applies Bayes' rule, and its axes solve Fisher's equation") {
  for (const Sample& sample :
       {blobs(41, 1, 3), blobs(50, 5, 2), blobs(203, 19, 7), blobs(131, 51, 4)}) {
    CAPTURE(sample.d);
    const plain::Moments m(sample);
    const Matrix X = matrix(sample.X());
    const LinearModel model = fit_linear(sample.all());
    CHECK(model.rank() == sample.d);
    REQUIRE(model.n_components() == std::min(sample.d, sample.n_classes - 1));
    CHECK(error(matrix(model.priors()), matrix(m.counts) / sample.n) < 1e-15);

    const Matrix covariance = m.within / sample.n, axes = matrix(model.axes());
    const Matrix expected = plain::posteriors(X, m.means, {covariance}, m.counts);
    CHECK(error(probabilities(model, sample.X()), expected) < 1e-10);
    CHECK(error(matrix(model.covariance()), covariance) < 1e-12);
    CHECK(error(matrix(model.spreads()), covariance.diagonal().cwiseSqrt()) < 1e-12);
    CHECK(error(plain::congruent(axes, covariance), identity(axes.rows())) < 1e-10);
    CHECK(error(plain::congruent(axes, m.between / sample.n),
                matrix(model.eigenvalues()).asDiagonal()) < 1e-10);
    CHECK(matrix(model.eigenvalues()).sum() ==
          doctest::Approx(plain::solve(m.within, m.between).trace()).epsilon(1e-10));
    CHECK(error(matrix(model.loadings()), plain::product(axes, covariance)) < 1e-10);

    const Eigen::RowVectorXd centre = X.colwise().mean();
    CHECK(error(matrix(model.centre()), centre.transpose()) < 1e-12);
    CHECK(error(transform(model, sample.X()),
                plain::product(X.rowwise() - centre, axes.transpose())) < 1e-12);
    CHECK(error(matrix(model.centroids()), transform(model, view(m.means))) < 1e-10);
    CHECK(matrix(model.centroids()).row(0).maxCoeff() < 0);

    Matrix scores = plain::product(X, matrix(model.coefficients()).transpose());
    scores.rowwise() += matrix(model.intercepts()).col(0).transpose();
    CHECK(error(plain::softmax(scores), expected) < 1e-10);

    Matrix means(sample.n_classes, sample.d);
    model.inverse_transform(model.centroids(), view(means));
    CHECK(error(means, m.means) < 1e-10);
  }
}

TEST_CASE("LDA's options change the covariance as documented") {
  using Target = Shrinkage::Target;
  for (const Sample& sample : {blobs(100, 6, 3), blobs(19, 45, 3)}) {
    CAPTURE(sample.d);
    const plain::Moments m(sample);
    const Sample unseen = blobs(20, sample.d, 3, 1);
    LinearOptions options{{0.3}, {5, 2, 3}};
    const auto check = [&](const Matrix& covariance) {
      const LinearModel model = fit_linear(sample.all(), options);
      CHECK(error(matrix(model.covariance()), covariance) < 1e-12);
      CHECK(error(probabilities(model, unseen.X()),
                  plain::posteriors(matrix(unseen.X()), m.means, {covariance}, options.priors)) <
            1e-10);
    };
    check(plain::shrunk(m.within / sample.n, 0.3));
    options.shrinkage.target = Target::diagonal;
    options.unbiased = true;
    check(plain::shrunk(m.within / (sample.n - 3), 0.3, Target::diagonal));
    options.unbiased = false;
    options.pool_by_priors = true;
    Matrix pooled = Matrix::Zero(sample.d, sample.d);
    for (Index k = 0; k < 3; ++k) pooled += options.priors[k] / 10 / m.counts[k] * m.scatters[k];
    check(plain::shrunk(pooled, 0.3, Target::diagonal));
  }
}

TEST_CASE("estimated shrinkage is the amount that the model uses") {
  using Rule = Shrinkage::Rule;
  const Sample sample = blobs(60, 12, 3);
  const plain::Moments m(sample);
  for (const Rule rule : {Rule::ledoit_wolf_per_class, Rule::ledoit_wolf, Rule::oas}) {
    const LinearOptions options{{0, {}, rule}};
    const LinearModel model = fit_linear(sample.all(), options);
    const std::vector<double> amounts = model.shrinkage();
    REQUIRE(amounts.size() == (rule == Rule::ledoit_wolf_per_class ? 3 : 1));
    CHECK(amounts[0] > 0);
    CHECK(amounts[0] <= 1);
    Matrix covariance = Matrix::Zero(12, 12);
    for (Index k = 0; k < 3; ++k) {
      covariance += plain::shrunk(m.scatters[k] / sample.n, amounts[k % amounts.size()],
                                  Shrinkage::Target::diagonal);
    }
    CHECK(error(matrix(model.covariance()), covariance) < 1e-12);
    const LinearModel solved =
        solve_linear(ClassStatistics().update(sample.all()), options, revisit(sample.all()));
    CHECK(error(matrix(solved.shrinkage()), matrix(amounts)) < 1e-12);
  }
}

TEST_CASE("fewer axes truncate the transform, or the distances") {
  const Sample sample = blobs(120, 6, 4);
  const LinearModel full = fit_linear(sample.all());
  const LinearModel narrow = fit_linear(sample.all(), {{}, {}, 2, 1});
  const Matrix scores = transform(full, sample.X());
  CHECK(narrow.options().n_components == 2);
  CHECK(error(transform(narrow, sample.X()), scores.leftCols(2)) < 1e-12);
  CHECK(error(probabilities(narrow, sample.X()),
              plain::posteriors(scores.leftCols(1), matrix(full.centroids()).leftCols(1),
                                {identity(1)}, full.priors())) < 1e-10);
}

TEST_CASE("constant and repeated columns are reported, and change nothing") {
  const Sample sample = blobs(90, 4, 3);
  Matrix X(90, 6);
  X << matrix(sample.X()), Matrix::Constant(90, 1, 0.3), matrix(sample.X()).col(1);
  const LinearModel model = fit_linear({view(X), sample.labels, 3});
  CHECK(model.rank() == 4);
  CHECK(model.constant_columns() == std::vector<Index>{4});
  CHECK(model.collinear_columns() == std::vector<Index>{1, 5});
  CHECK(error(probabilities(model, view(X)), probabilities(fit_linear(sample.all()), sample.X())) <
        1e-10);
}

TEST_CASE("a path of solves equals separate fits") {
  for (const Sample& sample : {blobs(80, 5, 3), blobs(15, 40, 3)}) {
    const std::vector<LinearOptions> candidates{{{0.1}}, {{0.6}}, {{1}}};
    const auto models = solve_linear_path(fit_linear(sample.all()).statistics(), candidates);
    REQUIRE(models.size() == 3);
    for (Index i = 0; i < 3; ++i) {
      CHECK(error(transform(models[i], sample.X()),
                  transform(fit_linear(sample.all(), candidates[i]), sample.X())) < 1e-10);
    }
  }
}

TEST_CASE("classes with one mean have no axes, also with more features than classes") {
  const std::vector<double> counts{5, 5};
  const Matrix means = Matrix::Zero(2, 4), within = identity(4);
  const auto statistics = ClassStatistics::from_moments({counts, view(means), view(within)});
  const LinearModel model = solve_linear(statistics);
  CHECK(model.n_components() == 0);
  CHECK(model.axes().cols == 4);
}
