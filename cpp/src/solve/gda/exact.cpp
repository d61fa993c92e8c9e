// The two exact routes: a Cholesky factorization, and Baudat and Anouar's eigen-decomposition.

#include <cmath>
#include <optional>

#include "linalg/product.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "solve/gda/regression.hpp"

namespace dafast::detail {
namespace {

constexpr const char* kRemedy =
    "Set n_landmarks (2000, say), whose memory does not grow with the rows.";

/// The centred targets' inner products: I less the outer product of the roots of the class shares.
Matrix target_scatter(const Vector& counts) {
  const Vector roots = (counts / counts.sum()).sqrt();
  Matrix scatter = -scale_rows(roots.matrix().replicate(roots.size(), 1), roots);
  scatter.diagonal() += (counts > 0).cast<double>().matrix().transpose();
  return scatter;
}

/// A ridge that drowns in the rounding of the kernel values counts as none.
bool is_drowned(double alpha, double trace) { return alpha <= 1e3 * kEpsilon * trace; }

/// The targets, one a row. The intercept, which does the centring, comes from a last row of ones.
Matrix sides_of(const Matrix& targets) {
  Matrix sides = allocate(targets.cols() + 1, targets.rows());
  sides.topRows(targets.cols()) = targets.transpose();
  sides.row(targets.cols()).setOnes();
  return sides;
}

/// From (K + alpha I)^-1: its products with `sides_of(targets)`, and the end of its diagonal.
Regression from_solutions(const Matrix& solutions, const Vector& inverse_diagonal, double alpha,
                          double trace, const Matrix& targets, const Vector& counts) {
  const Index classes = targets.cols(), held_out = inverse_diagonal.size();
  const Vector ones = solutions.row(classes);
  const double total = ones.sum();

  Regression result;
  result.coefficients = solutions.topRows(classes);
  result.intercepts = result.coefficients.rowwise().sum().transpose() / total;
  for (Index k = 0; k < classes; ++k)
    result.coefficients.row(k).array() -= result.intercepts[k] * ones;
  result.fitted = targets - alpha * result.coefficients.transpose();
  result.explained = target_scatter(counts) - alpha * product(result.coefficients, targets);
  result.noise = kEpsilon * (100 + trace / alpha);
  result.residuals = alpha * result.coefficients.rightCols(held_out).transpose();
  result.remainders = alpha * (inverse_diagonal - ones.tail(held_out).square() / total);
  return result;
}

std::optional<Regression> by_solver(const RidgeSolver& solver, const RidgeSystem& system,
                                    const Matrix& targets, const Vector& counts) {
  const std::optional<RidgeSolution> solved = solver(system);
  if (!solved || is_drowned(system.alpha, solved->trace)) return {};
  const Array& solutions = solved->solutions;
  require(solutions.rows == system.sides.rows && solutions.cols == system.sides.cols &&
              solutions.values.size() == system.sides.values.size() &&
              Index(solved->inverse_diagonal.size()) == system.held_out,
          "the ridge solver returned the wrong shape");
  return from_solutions(as_matrix(solutions), to_vector(solved->inverse_diagonal), system.alpha,
                        solved->trace, targets, counts);
}

/// The eigen-decomposition of the centred Gram matrix, which serves every alpha.
class Decomposition {
 public:
  Decomposition(Matrix gram, double noise, const Matrix& targets) {
    const Index n = gram.rows();
    const double size = gram.norm();
    cut_ = noise * size + std::numeric_limits<double>::min();
    means_ = centre_gram(gram);
    // Raising the constant vector to the top sets it apart from the null space.
    gram.array() += 2 * (size + cut_) / n;
    PackedTriangle triangle(gram);
    gram = Matrix();  // The solve needs the room.
    const Spectrum spectrum = symmetric_eigen(std::move(triangle), n);
    values_ = spectrum.values.tail(n - 1);
    vectors_ = spectrum.vectors.bottomRows(n - 1);
    loadings_ = product(vectors_, targets);
  }

  Regression regress(double alpha, Index held_out) const {
    const auto kept = values_ > cut_;
    const Vector inverse = kept.select((values_ + alpha).inverse(), 0.0);
    const Matrix smoothed = scale_rows(loadings_, values_ * inverse);
    Regression result;
    result.coefficients = product(view(scale_rows(loadings_, inverse).transpose()), view(vectors_));
    result.intercepts = -product_transposed(means_.matrix(), result.coefficients);
    result.fitted = product(view(vectors_.transpose()), view(smoothed));
    result.explained = product(view(loadings_.transpose()), view(smoothed));
    result.noise = 1e3 * kEpsilon;

    // A leave-one-out residual is the residual over one minus the leverage. Both vanish with
    // alpha, and `cut_` takes their limit.
    const double ridge = std::max(alpha, cut_);
    const Vector left = kept.select(ridge / (values_ + ridge), 1.0);
    const Matrix sample = vectors_.rightCols(held_out);
    result.residuals = product(view(sample.transpose()), view(scale_rows(loadings_, left)));
    result.remainders = weighted_sum(sample.array().square(), left);
    return result;
  }

 private:
  Vector means_, values_;
  Matrix vectors_, loadings_;
  double cut_;  // Eigenvalues up to this, negative ones included, are dropped.
};

}  // namespace

Matrix indicator_targets(Span<const std::int32_t> labels, const Vector& counts) {
  Matrix targets = (-counts.sqrt() / counts.sum()).matrix().replicate(labels.size, 1);
  const Vector heights = inverse_or_zero(counts.sqrt());
  for (Index i = 0; i < labels.size; ++i) targets(i, labels[i]) += heights[labels[i]];
  return targets;
}

Vector centre_gram(Matrix& gram) {
  const Vector means = weighted_sum(gram, Vector::Constant(gram.rows(), 1.0 / gram.rows()));
  const double mean = means.mean();
  for (Index i = 0; i < gram.rows(); ++i) gram.row(i).array() += (mean - means[i]) - means;
  return means;
}

bool is_semidefinite(const SupportRows& support, const Input& X, Span<const Index> rows) {
  const Kernel& kernel = support.kernel();
  if (kernel.kind == Kernel::Kind::sigmoid) return false;
  if (kernel.kind == Kernel::Kind::poly)
    return kernel.coef0 >= 0 && kernel.degree == std::floor(kernel.degree);
  if (!support.is_precomputed()) return true;
  Cholesky trial = support.own_gram(X, rows);
  trial.add_to_diagonal(10 * precision_of(X) * trial.diagonal().abs().sum());
  return trial.factor();
}

std::vector<Regression> regress_exactly(const SupportRows& support, const Dataset& data,
                                        const Vector& counts, Span<const Index> rows,
                                        Index held_out, Span<const double> alphas,
                                        const RidgeSolver& solver) {
  const Index n = rows.size;
  const double target_bytes = 40.0 * n * counts.size() * alphas.size;
  constexpr const char* kPurpose = "An exact kernel fit of this many rows";
  require_memory(target_bytes, kPurpose, kRemedy);
  std::vector<std::int32_t> labels(n);
  for (Index i = 0; i < n; ++i) labels[i] = data.labels[rows[i]];
  const Matrix targets = indicator_targets(labels, counts);

  if (solver && alphas.size == 1 && alphas[0] > 0 && !support.is_precomputed() &&
      is_semidefinite(support, data.X, rows)) {
    RidgeSystem system;
    system.kernel = support.kernel();
    system.rows.assign(rows.begin(), rows.end());
    system.origin = to_std(support.origin());
    system.alpha = alphas[0];
    system.sides = to_array(sides_of(targets));
    system.held_out = held_out;
    if (auto regression = by_solver(solver, system, targets, counts)) return {*regression};
  }
  require_memory(Cholesky::bytes(n) * (alphas.size > 1 ? 2 : 1) + target_bytes, kPurpose, kRemedy);
  expect_work(support.value_work() * n * n / 2 + alphas.size * Cholesky::factoring_work(n));

  std::vector<std::optional<Regression>> results(alphas.size);
  if (*std::max_element(alphas.begin(), alphas.end()) > 0 &&
      is_semidefinite(support, data.X, rows)) {
    Cholesky gram = support.own_gram(data.X, rows);
    const double trace = gram.diagonal().sum();
    for (Index i = 0; i < alphas.size; ++i) {
      if (is_drowned(alphas[i], trace)) continue;
      Cholesky factor = i + 1 < alphas.size ? gram.copy() : std::move(gram);
      factor.add_to_diagonal(alphas[i]);
      if (!factor.factor()) continue;
      results[i] =
          from_solutions(factor.solve(sides_of(targets)), factor.inverse_diagonal(held_out),
                         alphas[i], trace, targets, counts);
    }
  }
  std::optional<Decomposition> decomposition;
  std::vector<Regression> regressions;
  for (Index i = 0; i < alphas.size; ++i) {
    if (!results[i] && !decomposition) {
      require_memory(40.0 * n * n + target_bytes,
                     "A kernel fit of this many rows with alpha near 0 or an indefinite kernel",
                     kRemedy);
      Matrix gram = support.own_gram(data.X, rows).symmetric();
      decomposition.emplace(std::move(gram), eigenvalue_noise(support, data.X), targets);
    }
    regressions.push_back(results[i] ? *std::move(results[i])
                                     : decomposition->regress(alphas[i], held_out));
  }
  return regressions;
}

}  // namespace dafast::detail
