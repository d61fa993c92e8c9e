#include "plain.hpp"

TEST_CASE("Gram matrices equal the kernel functions") {
  using Kind = Kernel::Kind;
  const Sample tall = counts(101, 7, 2), few = blobs(13, 7, 2);
  const Matrix X = matrix(tall.X()), Y = matrix(few.X());
  const Eigen::MatrixXf single = X.cast<float>();
  for (const Kernel& kernel :
       {Kernel{}, Kernel{Kind::rbf, 0.01}, Kernel{Kind::poly, 0.1, 2, 0.5}, Kernel{Kind::linear},
        Kernel{Kind::sigmoid, 0.02, 3, -0.5}, Kernel{Kind::laplacian}, Kernel{Kind::cosine}}) {
    CAPTURE(kernel.kind);
    const Matrix expected = plain::gram(X, Y, kernel), square = plain::gram(X, X, kernel);
    Matrix out(101, 13);
    gram_matrix(tall.X(), few.X(), kernel, view(out));
    CHECK(error(out, expected) < 1e-12);
    out.setZero();
    gram_matrix(few.X(), Sparse(tall).X(), kernel, view(out.transpose()));
    CHECK(error(out, expected) < 1e-12);

    out.resize(101, 101);
    gram_matrix(tall.X(), kernel, view(out));
    CHECK(error(out, square) < 1e-12);
    CHECK(error(out, out.transpose()) == 0);
    Eigen::MatrixXf single_out(101, 101);
    gram_matrix(view(single), kernel, view(single_out));
    CHECK(error(single_out.cast<double>(), square) < 1e-5);
  }
}

TEST_CASE("scale_gamma is one over the features times the variance") {
  const Sample sample = counts(30, 5, 2);
  const Eigen::ArrayXXd X = matrix(sample.X());
  const auto expected = doctest::Approx(1 / (5 * (X - X.mean()).square().mean())).epsilon(1e-12);
  CHECK(scale_gamma(sample.X()) == expected);
  CHECK(scale_gamma(Sparse(sample).X()) == expected);
  CHECK(scale_gamma(view(Matrix::Ones(3, 2).eval())) == 1);
}
