#include "plain.hpp"

namespace {

const Sample sample = blobs(107, 5, 3), unseen = blobs(21, 5, 3, 1);

}  // namespace

TEST_CASE("with a linear kernel, GDA finds the axes of LDA with a ridge") {
  const double alpha = 4;
  const KernelModel model = fit_kernel(sample.all(), {{Kernel::Kind::linear}, alpha});
  const plain::Moments m(sample);
  const Matrix origin = Matrix::Zero(1, 5), units = identity(5);
  const Matrix axes =
      (transform(model, view(units)).rowwise() - transform(model, view(origin)).row(0)).transpose();
  CHECK(error(plain::congruent(axes, (m.within + alpha * units) / sample.n), identity(2)) < 1e-9);
  CHECK(error(plain::congruent(axes, m.between / sample.n),
              matrix(model.eigenvalues()).asDiagonal()) < 1e-9);
  CHECK(matrix(model.eigenvalues()).sum() ==
        doctest::Approx(plain::solve(m.within + alpha * units, m.between).trace()).epsilon(1e-9));
}

TEST_CASE("GDA's probabilities come from the distances to the centroids") {
  const KernelModel model = fit_kernel(sample.all(), {{}, 0.3, {1, 2, 3}});
  CHECK(model.n_support() == sample.n);
  CHECK(model.options().kernel.gamma == spread_gamma(sample.X()));
  CHECK(error(probabilities(model, unseen.X()),
              plain::posteriors(transform(model, unseen.X()), matrix(model.centroids()),
                                {model.temperature() * identity(2)}, {1, 2, 3})) < 1e-10);
}

TEST_CASE("a precomputed kernel, and a landmark for every row, give the exact model") {
  const Kernel kernel{Kernel::Kind::rbf, 0.2};
  const Matrix expected = transform(fit_kernel(sample.all(), {kernel}), unseen.X());
  const Matrix X = matrix(sample.X()), G = plain::gram(X, X, kernel);
  const KernelModel precomputed =
      fit_kernel({view(G), sample.labels, 3}, {{Kernel::Kind::precomputed}});
  CHECK(error(transform(precomputed, view(plain::gram(matrix(unseen.X()), X, kernel))), expected) <
        1e-9);
  CHECK(error(transform(fit_kernel(sample.all(), {kernel, 0.3, {}, 0, sample.n}), unseen.X()),
              expected) < 1e-7);
}

TEST_CASE("float32 rows give the exact model to four digits") {
  const Sample many = blobs(531, 7, 3);
  const Eigen::MatrixXf single = matrix(many.X()).cast<float>();
  const Matrix X = single.cast<double>();
  CHECK(error(transform(fit_kernel({view(single), many.labels, 3}), view(X)),
              transform(fit_kernel({view(X), many.labels, 3}), view(X))) < 1e-4);
}

TEST_CASE("under an offset, a polynomial model scores a row alone as it does among others") {
  const Matrix X = matrix(sample.X()).array() + 100, first = X.topRows(1);
  const KernelModel model = fit_kernel({view(X), sample.labels, 3}, {{Kernel::Kind::poly, 0.2}});
  CHECK(error(transform(model, view(first)), transform(model, view(X)).topRows(1)) < 1e-9);
}

TEST_CASE("a path and a fused transform equal separate fits") {
  for (const Index n_landmarks : {0, 30}) {
    CAPTURE(n_landmarks);
    KernelOptions options{{}, 0.3, {}, 1, n_landmarks};
    const std::vector<double> alphas{0.05, 2};
    const std::vector<KernelModel> path = fit_kernel_path(sample.all(), options, alphas);
    REQUIRE(path.size() == 2);
    for (Index i = 0; i < 2; ++i) {
      options.alpha = alphas[i];
      Array scores;
      const KernelModel model = fit_transform_kernel(sample.all(), options, scores);
      CHECK(scores.cols == 1);
      CHECK(error(matrix(scores), transform(path[i], sample.X())) < 1e-9);
      CHECK(error(probabilities(path[i], unseen.X()), probabilities(model, unseen.X())) < 1e-8);
    }
  }
}

TEST_CASE("a landmark fit in blocks equals the fit of all the rows") {
  const KernelOptions options{{Kernel::Kind::rbf, 0.2}, 0.3, {}, 0, 25, 11};
  const std::vector<Index> rows = landmark_rows(sample.n, 25, 11);
  CHECK(std::adjacent_find(rows.begin(), rows.end(), std::greater_equal<>()) == rows.end());
  CHECK(rows != landmark_rows(sample.n, 25, 12));
  const Matrix landmarks = matrix(sample.X())(rows, Eigen::seqN(0, 5));
  const LandmarkProblem problem(view(landmarks), options);
  const KernelModel model = problem.solve(
      problem.statistics(sample.rows(0, 40)) + problem.statistics(sample.rows(40, 67)),
      sample.all());
  CHECK(model.n_support() == 25);
  CHECK(error(probabilities(model, unseen.X()),
              probabilities(fit_kernel(sample.all(), options), unseen.X())) < 1e-8);
}

TEST_CASE("a landmark fit in blocks needs the gamma of all the rows") {
  KernelOptions options{{}, 0.3, {}, 0, sample.n};
  CHECK_REFUSED(InvalidInput, "default_gamma", LandmarkProblem(sample.X(), options));
  const KernelModel whole = fit_kernel(sample.all(), options);
  options.kernel.gamma = default_gamma(options.kernel.kind, sample.X());
  const LandmarkProblem problem(sample.X(), options);
  const KernelModel model = problem.solve(problem.statistics(sample.all()), sample.all(),
                                          copies_by_class(sample.all(), sample.all()));
  CHECK(error(probabilities(model, unseen.X()), probabilities(whole, unseen.X())) < 1e-8);
}

TEST_CASE("the calibration sample is the same when it is taken block by block") {
  const Sample many = blobs(3000, 1, 2);
  const std::vector<Index> sizes{1500, 1500}, none{0, 0}, earlier{350, 350};
  std::vector<Index> rows = calibration_rows(many.rows(0, 700).labels, sizes, none);
  for (const Index row : calibration_rows(many.rows(700, 2300).labels, sizes, earlier))
    rows.push_back(700 + row);
  CHECK(rows.size() == 1000);
  CHECK(rows == calibration_rows(many.labels, 2));
}

TEST_CASE("a copy of a row counts once, or as kOtherLabel under another label") {
  const Sample rows{5, 2, 2, {1, 2, 3, 4, 1, 2, 1, 2, 3, 5}, {0, 1, 0, 1, 1}};
  CHECK(count_copies(rows.all(), rows.all()) ==
        std::vector<double>{2 + kOtherLabel, 1, 2 + kOtherLabel, 1 + 2 * kOtherLabel, 1});
  CHECK(count_copies(rows.rows(0, 2), rows.rows(2, 3)) == std::vector<double>{1 + kOtherLabel, 0});
}
