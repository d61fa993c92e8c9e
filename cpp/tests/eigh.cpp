#include "plain.hpp"

TEST_CASE("the eigen-solves satisfy their equations") {
  for (const Index d : {1, 2, 9, 33, 70}) {
    CAPTURE(d);
    const Matrix noise = matrix(blobs(d, d, 1).X());
    const Matrix A = noise + noise.transpose();
    const Matrix B = plain::Moments(blobs(3 * d, d, 1)).within;
    const auto check = [&](const Eigenpairs& pairs, const Matrix& metric, Index count) {
      const Matrix V = matrix(pairs.vectors);
      const Matrix values = matrix(pairs.values).asDiagonal();
      REQUIRE(V.cols() == count);
      CHECK(std::is_sorted(pairs.values.rbegin(), pairs.values.rend()));
      CHECK(error(plain::product(A, V), plain::product(metric, plain::product(V, values))) < 1e-11);
      CHECK(error(plain::congruent(V.transpose(), metric), identity(count)) < 1e-11);
      for (Index j = 0; j < count; ++j) CHECK(V.col(j).maxCoeff() >= -V.col(j).minCoeff());
    };
    const Eigenpairs all = generalized_eigh(view(A), view(B));
    const Eigenpairs leading = generalized_eigh(view(A), view(B), (d + 3) / 4);
    check(all, B, d);
    check(leading, B, (d + 3) / 4);
    CHECK(error(matrix(leading.values), matrix(all.values).topRows((d + 3) / 4)) < 1e-12);
    check(eigh(view(A)), identity(d), d);
    check(eigh(view(A), 1), identity(d), 1);
  }
}

TEST_CASE("a few leading eigenpairs agree with those of the whole solve") {
  constexpr Index d = 75;
  constexpr Index kFew = 4;
  const Matrix B = plain::Moments(blobs(3 * d, d, 1)).within;
  // The first rank is below the number wanted, and the last is too high for the short way.
  for (const Index rank : {2, 5, 40}) {
    CAPTURE(rank);
    const Matrix root = matrix(blobs(rank, d, 1).X());
    const Matrix A = plain::product(root.transpose(), root);
    const auto check = [&](const Eigenpairs& few, const Eigenpairs& all, const Matrix& metric) {
      const Matrix V = matrix(few.vectors);
      const Matrix values = matrix(few.values).asDiagonal();
      CHECK(error(matrix(few.values), matrix(all.values).topRows(kFew)) < 1e-12);
      CHECK(error(plain::product(A, V), plain::product(metric, plain::product(V, values))) < 1e-11);
      CHECK(error(plain::congruent(V.transpose(), metric), identity(kFew)) < 1e-11);
    };
    check(generalized_eigh(view(A), view(B), kFew), generalized_eigh(view(A), view(B)), B);
    check(eigh(view(A), kFew), eigh(view(A)), identity(d));
  }
}
