#include "plain.hpp"

namespace {

const Sample sample = blobs(107, 5, 3);

/// The statistics from plain sums about each class's first row, moved by `offset`.
std::optional<ClassStatistics> from_plain_sums(bool per_class, double offset) {
  const Matrix X = matrix(sample.X()), shifts = X.topRows(3).array() + offset;
  Matrix residuals = Matrix::Zero(3, 5), squares = Matrix::Zero(per_class ? 15 : 5, 5);
  std::vector<double> counts(3);
  for (Index i = 0; i < sample.n; ++i) {
    const Index k = sample.labels[i];
    const Matrix residual = X.row(i) - shifts.row(k);
    counts[k] += 1;
    residuals.row(k) += residual;
    squares.middleRows(per_class ? 5 * k : 0, 5) += residual.transpose().lazyProduct(residual);
  }
  const std::vector<Index> sampled = rows_to_sample(sample.n);
  ShiftedSums sums;
  sums.counts = sums.squared_weights = sums.rows = counts;
  sums.shifts = view(shifts);
  sums.residuals = view(residuals);
  sums.squares = view(squares);
  sums.per_class = per_class;
  sums.sample = Input(sample.X()).select_rows(sampled);
  return statistics_from_sums(sums);
}

/// With a linear kernel, and by inverting the whole matrix.
RidgeSolution solve_plainly(const RidgeSystem& system) {
  Matrix rows(sample.n, sample.d);
  for (Index i = 0; i < sample.n; ++i) {
    for (Index j = 0; j < sample.d; ++j)
      rows(i, j) = sample.X()(system.rows[i], j) - system.origin[j];
  }
  const Matrix gram = rows.lazyProduct(rows.transpose()), units = identity(sample.n);
  const Matrix inverse = plain::solve(gram + system.alpha * units, units);
  RidgeSolution solution{system.sides, {}, gram.trace()};
  const Matrix products = matrix(system.sides).lazyProduct(inverse);
  for (Index k = 0; k < products.rows(); ++k) {
    for (Index i = 0; i < sample.n; ++i)
      solution.solutions.values[k * sample.n + i] = products(k, i);
  }
  for (Index i = sample.n - system.held_out; i < sample.n; ++i)
    solution.inverse_diagonal.push_back(inverse(i, i));
  return solution;
}

}  // namespace

TEST_CASE("a caller's sums give the statistics of the rows, unless they have lost digits") {
  const plain::Moments expected(sample);
  for (const bool per_class : {true, false}) {
    const ClassStatistics statistics = from_plain_sums(per_class, 0).value();
    CHECK(statistics.per_class() == per_class);
    CHECK(statistics.counts() == expected.counts);
    CHECK(error(matrix(statistics.means()), expected.means) < 1e-12);
    CHECK(error(matrix(statistics.within_scatter()), expected.within) < 1e-12);
    for (const double offset : {1e4, 1e200, double(NAN)})
      CHECK(!from_plain_sums(per_class, offset));
  }
  CHECK_THROWS_AS(statistics_from_sums({}), InvalidInput);
}

TEST_CASE("an exact kernel fit takes a caller's solution, or solves if there is none") {
  const KernelOptions options{{Kernel::Kind::linear}, 2};
  const KernelModel expected = fit_kernel(sample.all(), options);
  const RidgeSolver declines = [](const RidgeSystem&) { return std::nullopt; };
  for (const RidgeSolver& solver : {RidgeSolver(solve_plainly), declines}) {
    const KernelModel model = fit_kernel_with(solver, sample.all(), options);
    CHECK(error(transform(model, sample.X()), transform(expected, sample.X())) < 1e-9);
    CHECK(model.temperature() == doctest::Approx(expected.temperature()).epsilon(1e-7));
  }
  const RidgeSolver misshapen = [](const RidgeSystem&) { return RidgeSolution{{}, {}, 1}; };
  CHECK_THROWS_AS(fit_kernel_with(misshapen, sample.all(), options), InvalidInput);
}
