#include "decode/shared_fold.hpp"

#include "decode/refit.hpp"
#include "decode/shortcuts.hpp"
#include "kernels/amounts.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/product.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace dafast::detail {
namespace {

/// With this share of the largest variance in every direction, scores keep nine digits.
constexpr double kLeastWithRidge = 1e-7;

bool is_oas(const Problem& problem) { return problem.shrinkage().rule == Shrinkage::Rule::oas; }

bool shrinks_towards_diagonal(const Problem& problem) {
  const Shrinkage& shrinkage = problem.shrinkage();
  return is_oas(problem) ||
         (shrinkage.target == Shrinkage::Target::diagonal && shrinkage.amount > 0);
}

/// The rows of a fold, less the training rows' mean and times `scale`.
struct Centred {
  Matrix training, test;
  Vector scale;  ///< Zero for a constant column.
  Vector variances, magnitudes;
  Vector floors;  ///< Each column's `least_variance`.
};

/// Nothing if a column is nearly constant, or out of range.
std::optional<Centred> centre(const Problem& problem, const Fold& fold, const Input& X) {
  const ShortcutRules rules(problem);
  Centred rows;
  rows.training = read_matrix(X.select_rows(fold.train));
  const ColumnMoments moments(rows.training);
  const Vector& variances = rows.variances = moments.variances;
  rows.magnitudes = (moments.first_row + moments.offsets).abs() + variances.sqrt();
  rows.floors = rows.magnitudes.unaryExpr([&](double size) { return rules.least_variance(size); });
  for (Index j = 0; j < X.cols; ++j) {
    const bool is_ordinary =
        ShortcutRules::is_in_range(variances[j]) && variances[j] > rows.floors[j];
    if (!is_ordinary && (rows.training.col(j).array() != 0).any()) return std::nullopt;
  }
  rows.scale = inverse_or_zero(variances.sqrt());
  if (shrinks_towards_diagonal(problem)) {
    rows.scale /= std::sqrt(fold.train.size());
  } else if (!problem.options.standardize && problem.shrinkage().amount > 0) {
    rows.scale = (rows.scale > 0).cast<double>();
  }
  rows.training = scale_columns(std::move(rows.training), rows.scale);
  rows.test = scale_columns(moments.centred(gather_rows(X, fold.test)), rows.scale);
  const double squares = rows.training.squaredNorm();
  if (!ShortcutRules::is_in_range(squares + rows.test.squaredNorm()) || squares == 0) return {};
  return rows;
}

/// In the basis of the training rows' principal axes, which shrinkage towards the identity keeps.
class Rotated : public SharedFold {
 public:
  Rotated(const Centred& rows, const Spectrum& axes)
      : least_value(kLeastWithRidge * axes.values[0]),
        values_(axes.values),
        columns_(rows.training.cols()) {
    training.emplace(product_transposed(rows.training, axes.vectors));
    test = product_transposed(rows.test, axes.vectors);
  }

  void fit(const kernels::PermutedFit& labellings) const override {
    kernels::active().batches->fit_rotated({labellings, values_.data(), columns_, least_value});
  }

  double least_value;  ///< As in `RotatedFit`.

 private:
  Vector values_;
  Index columns_;
};

std::unique_ptr<const SharedFold> rotate(const Problem& problem, const Centred& rows,
                                         const Input& training) {
  // A smaller singular value than this share of the first is rounding, even in float64.
  constexpr double kWeakest = 1e-11;
  const bool has_ridge = problem.shrinkage().amount > 0;
  const double weakest = has_ridge ? kWeakest : std::max(kWeakest, 4 * precision_of(training));
  const Spectrum axes = right_singular(rows.training, weakest);
  auto rotated = std::make_unique<Rotated>(rows, axes);
  if (has_ridge) return rotated;

  const ShortcutRules rules(problem);
  Vector errors(training.cols);
  const ColumnSampler sampler(training);
  for (Index j = 0; j < training.cols; ++j)
    errors[j] = rules.recording_variance(sampler.of_column(j), rows.magnitudes[j]);
  const Vector floors = rows.floors.max(errors.min(ShortcutRules::most_share() * rows.variances));
  const double n = training.rows, floor = (floors * rows.scale.square()).maxCoeff();
  // In a wide fit, the errors of all the columns fall into as few directions as there are rows.
  const double crowding = std::max(1.0, training.cols / std::max(n - problem.classes(), 1.0));
  rotated->least_value = n * std::max(rules.least_share(), crowding * floor);
  if (axes.values.size() == (rows.scale > 0).count()) return rotated;

  // An exact relation, such as an average reference. If the test rows keep it too, then it does not
  // matter how it is left out. It must stay below `tol`, and be no separator, under any labels.
  const double missed = (rows.test - product(rotated->test, axes.vectors)).squaredNorm();
  const double dropped = weakest * weakest * axes.values[0] / n;
  if (!(missed <= dropped * rows.test.size())) return nullptr;
  const double limit = std::min(problem.linear()->tol, kSeparatorSpread);
  const double smallest = axes.values[axes.values.size() - 1];
  rotated->least_value = std::max(rotated->least_value, 2 * dropped / (limit * limit) * smallest);
  return rotated;
}

/// The lower triangle that has the quadratic form of a symmetric matrix.
Matrix folded(const Matrix& symmetric) {
  Matrix lower = symmetric.triangularView<Eigen::StrictlyLower>();
  lower *= 2;
  lower.diagonal() = symmetric.diagonal();
  return lower;
}

/// With the inverse from which each labelling's own is reached by iteration.
class Inverted : public SharedFold {
 public:
  Inverted(const Problem& problem, const Centred& rows) {
    constexpr double kLeastBaseKept = 1e-4;  // The iteration divides by it.
    constexpr double kLeastWithin = 1e-2;    // Of the total, from which it is taken by subtraction.
    constexpr double kMostRoundings = 1e5;   // They leave the weights eleven digits.
    const Matrix total = gram(view(rows.training));
    const double n = fit_.rows = rows.training.rows();
    fit_.varying = (rows.scale > 0).count();
    fit_.least_amount = kLeastWithRidge * fit_.varying;
    least_within_ = (rows.floors * inverse_or_zero(rows.variances)).max(kLeastWithin);

    double amount = problem.shrinkage().amount;
    if (is_oas(problem)) {
      amount = kernels::oracle_approximating(fit_.varying, total.squaredNorm(), n);
      correlations_ = folded(total);
      squared_correlations_ = folded(total.cwiseAbs2());
      fit_.correlations = correlations_.data();
      fit_.squared_correlations = squared_correlations_.data();
    }
    // Random labels take a share of (classes - 1) / (n - 1) from each column's scatter.
    fit_.base_kept = std::max(1 - amount, kLeastBaseKept);
    fit_.base_ridge = std::max(amount, fit_.least_amount) * (n - problem.classes()) / (n - 1);
    base_ = fit_.base_kept * total;
    base_.diagonal().array() += fit_.base_ridge;
    Cholesky base(base_);
    if (!base.factor()) fail<SingularMatrix>("the shrunk scatter is not positive definite");
    inverse_ = gram(view(base.inverse_factor()));
    test = product(rows.test, inverse_);
    scale = rows.scale;
    if (!suits_pooling(problem)) training.emplace(rows.training);
    inverse_diagonal_ = inverse_.diagonal().transpose();
    fit_.most_lowering = kMostRoundings / inverse_diagonal_.maxCoeff();
    rounded_inverse_ = inverse_.cast<float>();
    rounded_inverse_.diagonal().setZero();
    fit_.coupling = rounded_inverse_.squaredNorm() / rank();
    fit_.base = base_.data();
    fit_.inverse = inverse_.data();
    fit_.rounded_inverse = rounded_inverse_.data();
    fit_.inverse_diagonal = inverse_diagonal_.data();
    fit_.least_within = least_within_.data();
  }

  void fit(const kernels::PermutedFit& labellings) const override {
    kernels::IteratedFit whole = fit_;
    static_cast<kernels::PermutedFit&>(whole) = labellings;
    kernels::active().batches->fit_iterated(whole);
  }

 private:
  kernels::IteratedFit fit_{};
  Matrix correlations_, squared_correlations_, base_, inverse_;
  MatrixOf<float> rounded_inverse_;
  Vector inverse_diagonal_, least_within_;
};

}  // namespace

bool SharedFold::suits(const Problem& problem) {
  const LinearOptions* options = problem.linear();
  if (!options || !ShortcutRules::apply_to(problem) || ShortcutRules::drops_axes(problem) ||
      options->needs_class_scatter() ||
      (options->shrinkage.rule != Shrinkage::Rule::fixed && !is_oas(problem)))
    return false;
  if (!shrinks_towards_diagonal(problem)) return true;

  // Each class takes several products with a square, and more if the classes are small. That must
  // cost less than a factorization of the columns, or of the rows.
  constexpr Index kRowsPerClass = 10, kColumnsPerClass = 8, kColumnsPerRow = 4, kMostColumns = 1024;
  const Index rows = problem.fewest_training_rows, others = problem.classes() - 1;
  const double amount = is_oas(problem) ? 1.0 / problem.rows() : options->shrinkage.amount;
  return kRowsPerClass * problem.classes() <= rows &&
         kColumnsPerClass * others <= problem.narrowest &&
         problem.widest <= std::min(kColumnsPerRow * rows, kMostColumns) &&
         amount >= kLeastWithRidge * problem.widest;
}

bool SharedFold::suits_pooling(const Problem& problem) {
  // Two splits train on each row once anyway. A thread holds four squares for every split.
  constexpr Index kFewestSplits = 3, kMostNumbers = 400'000;
  const Index held =
      problem.widest * (problem.n_splits() * 4 * problem.widest + 3 * problem.rows());
  return shrinks_towards_diagonal(problem) && problem.is_partition &&
         problem.n_splits() >= kFewestSplits && held <= kMostNumbers;
}

std::unique_ptr<const SharedFold> SharedFold::of(const Problem& problem, const Fold& fold,
                                                 const Input& slice) {
  const std::optional<Centred> rows = centre(problem, fold, slice);
  if (!rows) return nullptr;
  if (shrinks_towards_diagonal(problem)) return std::make_unique<Inverted>(problem, *rows);
  return rotate(problem, *rows, slice.select_rows(fold.train));
}

}  // namespace dafast::detail
