// The exact routes: conjugate gradients, a Cholesky factorization, and Baudat and Anouar's
// eigen-decomposition. Each alpha takes the first that suits it.

#include <cmath>
#include <optional>

#include "linalg/product.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "rows/precision.hpp"
#include "solve/gda/iterative.hpp"

namespace dafast::detail {
namespace {

constexpr const char* kPurpose = "An exact kernel fit of this many rows";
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

Regression from_solutions(const RidgeSolutions& solved, double alpha, const Matrix& targets,
                          const Vector& counts) {
  const auto& [solutions, inverse_diagonal, trace, shortfalls] = solved;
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
  for (Index k = 0; k < classes && shortfalls.size() > 0; ++k) {
    const Vector shortfall = shortfalls.row(k) - result.intercepts[k] * shortfalls.row(classes);
    result.fitted.col(k) -= shortfall.matrix().transpose();
    result.noise += shortfall.matrix().norm();
  }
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
  return from_solutions({as_matrix(solutions), to_vector(solved->inverse_diagonal), solved->trace},
                        system.alpha, targets, counts);
}

/// Adds a tiny constant to every value, which the intercept takes up. The factor of a narrow kernel
/// would otherwise have subnormal products, on which some processors are a hundred times slower.
void lift_from_zero(const TriangleOf<float>& gram) {
  constexpr float kLift = 1e-9;
  parallel_for(gram.panels(), kElementWork * gram.size(), [&](Index p) {
    Eigen::Map<MatrixOf<float>> panel(gram.panel(p), gram.columns(p), gram.kLanes);
    panel.leftCols(gram.lanes(p)).array() += kLift;
  });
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

/// The regressions of one support, which the routes fill in.
class ExactRoutes {
 public:
  ExactRoutes(SupportRows& support, const Dataset& data, const Vector& counts,
              Span<const Index> rows, const HeldOut& held_out, Span<const double> alphas)
      : results(alphas.size),
        support_(support),
        X_(data.X),
        counts_(counts),
        rows_(rows),
        held_out_(held_out),
        alphas_(alphas),
        target_bytes_(40.0 * rows.size * counts.size() * alphas.size) {
    require_memory(target_bytes_, kPurpose, kRemedy);
    for (const Index row : rows) labels_.push_back(data.labels[row]);
    targets_ = indicator_targets(labels_, counts);
  }

  bool is_done() const { return unsolved().empty(); }

  void by_callers_solver(const RidgeSolver& solver) {
    if (alphas_.size > 1 || alphas_[0] == 0 || support_.is_precomputed()) return;
    if (!is_semidefinite(support_, X_, rows_)) return;
    RidgeSystem system;
    system.kernel = support_.kernel();
    system.rows.assign(rows_.begin(), rows_.end());
    system.origin = to_std(support_.origin());
    system.alpha = alphas_[0];
    system.sides = to_array(sides_of(targets_));
    system.held_out = held_out_.rows;
    results[0] = by_solver(solver, system, targets_, counts_);
  }

  /// Only for kernels of distance, whose values are at most 1.
  void in_float32() {
    const Kernel::Kind kind = support_.kernel().kind;
    const double alpha = *std::min_element(alphas_.begin(), alphas_.end());
    if (kind != Kernel::Kind::rbf && kind != Kernel::Kind::laplacian) return;
    if (!float32::suits_gram(X_, rows_.size, counts_.size(), alpha)) return;
    support_.allow_float32();
    if (!support_.allows_float32()) return;
    by_iteration_or_cholesky<float>();
    for (Index i = 0; i < alphas_.size; ++i) {
      if (results[i] && has_weak_axis(*results[i], alphas_[i])) results[i].reset();
    }
  }

  /// Iterates where that is sooner, and factors the same Gram matrix for the other alphas.
  template <class T>
  void by_iteration_or_cholesky() {
    const Index n = rows_.size;
    const double largest = *std::max_element(alphas_.begin(), alphas_.end());
    std::optional<IterativeRoute<T>> route(std::in_place, labels_, counts_, held_out_);
    const bool may_iterate = largest > 0 && route->seems_sooner(0);
    const double bytes = CholeskyOf<T>::bytes(n), copy_bytes = unsolved().size() > 1 ? bytes : 0;
    require_memory(bytes + (may_iterate ? route->bytes() : copy_bytes) + target_bytes_, kPurpose,
                   kRemedy);
    const double work_each = may_iterate ? route->work() : Cholesky::factoring_work(n);
    expect_work(gram_work() + unsolved().size() * work_each);
    if (largest == 0 || !is_semidefinite(support_, X_, rows_)) return;

    CholeskyOf<T> gram(n);
    if (!support_.fill_own_gram(X_, rows_, gram)) {
      if (std::is_same_v<T, float>) return;  // The values may be within the range of float64.
      fail_kernel_values(X_);
    }
    if (may_iterate) {
      iterate(*route, gram);
      route.reset();  // A factorization may need the room.
      if (unsolved().size() > 1) require_memory(copy_bytes, kPurpose, kRemedy);
      expect_work(unsolved().size() * (Cholesky::factoring_work(n) - work_each));
    }
    factor(std::move(gram));
  }

  void by_decomposition() {
    require_memory(40.0 * rows_.size * rows_.size + target_bytes_,
                   "A kernel fit of this many rows with alpha near 0 or an indefinite kernel",
                   kRemedy);
    Matrix gram = support_.own_gram(X_, rows_).symmetric();
    const Decomposition decomposition(std::move(gram), eigenvalue_noise(support_, X_), targets_);
    for (const Index i : unsolved()) results[i] = decomposition.regress(alphas_[i], held_out_.rows);
  }

  std::vector<std::optional<Regression>> results;

 private:
  /// From the largest alpha to the smallest.
  Indices unsolved() const {
    Indices positions;
    for (Index i = 0; i < alphas_.size; ++i) {
      if (!results[i]) positions.push_back(i);
    }
    std::sort(positions.begin(), positions.end(),
              [&](Index a, Index b) { return alphas_[a] > alphas_[b]; });
    return positions;
  }

  double gram_work() const { return support_.value_work() * rows_.size * rows_.size / 2; }

  bool has_weak_axis(const Regression& regression, double alpha) const {
    const Index axes = (counts_ > 0).count() - 1;
    const double weakest = float32::weakest_kernel_axis(alpha);
    return symmetric_eigen(regression.explained).count_above(weakest) < axes;
  }

  template <class T>
  void iterate(IterativeRoute<T>& route, const TriangleOf<T>& gram) {
    for (const Index i : unsolved()) {
      const std::optional<RidgeSolutions> solved = route.solve(gram, alphas_[i]);
      if (!solved) return;  // Smaller alphas would be slower still.
      results[i] = from_solutions(*solved, alphas_[i], targets_, counts_);
    }
  }

  template <class T>
  void factor(CholeskyOf<T> gram) {
    const double trace = gram.diagonal().sum();
    const Indices positions = unsolved();
    if constexpr (std::is_same_v<T, float>) {
      if (!positions.empty()) lift_from_zero(gram);
    }
    for (const Index i : positions) {
      if (is_drowned(alphas_[i], trace)) return;
      CholeskyOf<T> factor = i == positions.back() ? std::move(gram) : gram.copy();
      factor.add_to_diagonal(alphas_[i]);
      if (!factor.factor()) continue;
      const RidgeSolutions solved{factor.solve(sides_of(targets_)),
                                  factor.inverse_diagonal(held_out_.rows), trace};
      results[i] = from_solutions(solved, alphas_[i], targets_, counts_);
    }
  }

  SupportRows& support_;
  const Input& X_;
  const Vector& counts_;
  Span<const Index> rows_;
  HeldOut held_out_;
  Span<const double> alphas_;
  double target_bytes_;
  std::vector<std::int32_t> labels_;
  Matrix targets_;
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

std::vector<Regression> regress_exactly(SupportRows& support, const Dataset& data,
                                        const Vector& counts, Span<const Index> rows,
                                        const HeldOut& held_out, Span<const double> alphas,
                                        const RidgeSolver& solver) {
  ExactRoutes routes(support, data, counts, rows, held_out, alphas);
  if (solver) routes.by_callers_solver(solver);
  if (!routes.is_done()) routes.in_float32();
  if (!routes.is_done()) routes.by_iteration_or_cholesky<double>();
  if (!routes.is_done()) routes.by_decomposition();
  std::vector<Regression> regressions;
  for (std::optional<Regression>& result : routes.results)
    regressions.push_back(*std::move(result));
  return regressions;
}

}  // namespace dafast::detail
