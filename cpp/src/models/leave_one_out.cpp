// Removing row i of class k takes g r r' from a covariance, where r is the row's residual. In
// coordinates that make the covariance diagonal, Sherman and Morrison's formula then gives each
// distance in O(d). LDA is the case of full pooling.

#include "dafast/leave_one_out.hpp"

#include <numeric>
#include <optional>

#include "models/model.hpp"
#include "models/whitening.hpp"
#include "statistics/row_pass.hpp"

namespace dafast {
namespace {

using namespace detail;

/// A row is refitted if its update would magnify rounding by more than this.
constexpr double kMostMagnification = 1e6;

/// Coordinates in which a covariance, before its ridge, is diag(values).
struct Coordinates {
  Matrix map;
  Vector values;
  double log_determinant, condition, trace;
};

class Downdates {
 public:
  /// `columns` exceeds the data's own if it was rotated into the span of its rows.
  Downdates(const Dataset& data, const QuadraticOptions& options, bool linear, double tol,
            Index columns)
      : data_(data),
        linear_(linear),
        options_(options),
        s_(take_statistics(data, {options.pooling < 1})),
        tol_(tol),
        columns_(columns),
        shrinkage_((1 - options.reg_param) * options.shrinkage.amount),
        keep_((1 - options.reg_param) * (1 - options.shrinkage.amount)),
        pooled_weight_(options.pooling / (data.X.rows - 1 - options.unbiased * data.n_classes)),
        priors_(resolve_priors(s_.counts, options.priors)),
        scores_(zeros(data.X.rows, data.n_classes)),
        exact_(data.X.rows, true) {}

  std::optional<LeaveOneOut> run() {
    const Index fewest = options_.pooling < 1 ? 2 : 1;
    if ((s_.counts < fewest).any() || (s_.units != 1).any() || data_.X.rows - 1 <= data_.n_classes)
      return {};
    for (Index i = 0; i < data_.X.rows; ++i) exact_[i] = s_.counts[data_.labels[i]] > fewest;
    if (options_.pooling == 1) {
      if (!score(-1, false)) return {};
    } else {
      for (Index k = 0; k < data_.n_classes; ++k) {
        if (!score(k, false) || (s_.counts[k] > fewest && !score(k, true))) return {};
      }
    }
    LeaveOneOut result{to_array(scores_), {}};
    for (Index i = 0; i < data_.X.rows; ++i) {
      if (!exact_[i]) result.refit.push_back(i);
    }
    return result;
  }

 private:
  bool has_ridge() const { return shrinkage_ > 0 || options_.reg_param > 0; }

  std::optional<Coordinates> diagonalize(Covariance covariance) const {
    const double trace = covariance.deviations.square().sum();
    if (has_ridge()) {
      Spectrum spectrum = symmetric_eigen(covariance.sum.lower());
      return Coordinates{std::move(spectrum.vectors), spectrum.values.max(0), 0, 1, trace};
    }
    if (Whitening::best_space(covariance) == Whitening::Space::rows) return {};
    RowGramCache cache;
    const Revisit revisit = [this](const SecondPass& pass) { return measure(pass, data_); };
    Whitening whitening(std::move(covariance), Whitening::Space::features, tol_, revisit, cache);
    const InverseRoot& root = whitening.root();
    // Only an exact, shared null space stays the same without a row.
    const bool clean_cut = linear_ && root.largest_dropped < 1e-5 * tol_ * tol_;
    if (whitening.rank() < s_.features() &&
        (!clean_cut || whitening.rank() == 0 || whitening.add_separators() > 0))
      return {};
    Matrix map = whitening.matrix();
    Vector values = Vector::Ones(map.rows());
    return Coordinates{std::move(map), std::move(values), whitening.log_determinant(),
                       1 / root.smallest, trace};
  }

  /// Scores class `label` (or every class, for -1) on its own rows, or on the others.
  bool score(Index label, bool own) {
    Vector weights = Vector::Constant(data_.n_classes, pooled_weight_);
    const double class_weight =
        label < 0 ? 0 : (1 - options_.pooling) / (s_.counts[label] - own - options_.unbiased);
    if (label >= 0) weights[label] += class_weight;
    const std::optional<Coordinates> coordinates = diagonalize(Covariance(s_, weights));
    if (!coordinates) return false;
    const Matrix means = product_transposed(s_.means_from(s_.centre(priors_)), coordinates->map);

    Indices rows;
    for (Index i = 0; i < data_.X.rows; ++i) {
      if (exact_[i] && (label < 0 || (data_.labels[i] == label) == own)) rows.push_back(i);
    }
    const Index count = rows.size(), d = s_.features();
    parallel_for(ceil_div(count, kDepth),
                 double(count) * d * (2 * d + kElementWork * (label < 0 ? data_.n_classes : 4)),
                 [&](Index block) {
                   const Span<const Index> some(rows.data() + block * kDepth,
                                                std::min(kDepth, count - block * kDepth));
                   Matrix residuals = gather_rows(data_.X, some);
                   for (Index i = 0; i < some.size; ++i) {
                     const Index k = data_.labels[some[i]];
                     residuals.row(i) =
                         (residuals.row(i) - s_.means.row(k)) - s_.corrections.row(k);
                   }
                   const Matrix mapped = product_transposed(residuals, coordinates->map);
                   for (Index i = 0; i < some.size; ++i) {
                     exact_[some[i]] = score_row(
                         some[i], label, pooled_weight_ + own * class_weight, mapped.row(i),
                         residuals.row(i).squaredNorm(), *coordinates, means);
                   }
                 });
    return true;
  }

  bool score_row(Index row, Index label, double weight, const Vector& z, double squared_residual,
                 const Coordinates& coordinates, const Matrix& means) {
    const Index k = data_.labels[row];
    const double stretch = s_.counts[k] / (s_.counts[k] - 1), removed = weight * stretch;
    const double trace = coordinates.trace - removed * squared_residual;
    const double ridge = shrinkage_ * trace / columns_ + options_.reg_param;
    const Vector inverse = (keep_ * coordinates.values + ridge).inverse(), pulled = z * inverse;
    const double remaining = 1 - keep_ * removed * (z * pulled).sum();

    double magnification = std::max(1.0, coordinates.condition * (1 - remaining)) / remaining;
    if (has_ridge()) {
      const double largest = coordinates.values[0];
      magnification =
          std::max({magnification, largest * removed * pulled.square().sum() / remaining,
                    largest * inverse.maxCoeff() / 10, coordinates.trace / trace * 1e3});
    }
    const bool keeps_rank = has_ridge() || remaining > 20 * tol_ * tol_ * coordinates.condition;
    if (!(remaining > 0 && trace > 0 && magnification < kMostMagnification && keeps_rank))
      return false;

    const auto distance = [&](const auto& gap) {
      const double along = (gap * pulled).sum();
      return (gap.square() * inverse).sum() + keep_ * removed * along * along / remaining;
    };
    const auto prior = [&](Index j) {
      return options_.priors.empty() ? (s_.counts[j] - (j == k)) / (data_.X.rows - 1) : priors_[j];
    };
    const auto gap_to = [&](Index j) {
      return z * (j == k ? stretch : 1) + (means.row(k) - means.row(j)).array();
    };
    double log_determinant = coordinates.log_determinant + std::log(remaining);
    if (has_ridge() && !linear_)
      log_determinant += (columns_ - z.size()) * std::log(ridge) - inverse.log().sum();
    if (label >= 0) {
      scores_(row, label) =
          std::log(prior(label)) - (distance(gap_to(label)) + log_determinant) / 2;
      return true;
    }
    Vector centre_gap = Vector::Zero(z.size());
    for (Index j = 0; j < data_.n_classes; ++j) {
      scores_(row, j) = std::log(prior(j)) - distance(gap_to(j)) / 2;
      centre_gap += prior(j) * gap_to(j);
    }
    // LDA's scores are relative to the centre of the class means.
    scores_.row(row).array() += (linear_ ? distance(centre_gap) : -log_determinant) / 2;
    return true;
  }

  const Dataset& data_;
  bool linear_;
  const QuadraticOptions& options_;
  const Statistics s_;
  double tol_;
  Index columns_;
  double shrinkage_, keep_, pooled_weight_;
  Vector priors_;
  Matrix scores_;
  std::vector<char> exact_;
};

LeaveOneOut refit_all(const Dataset& data) {
  LeaveOneOut result{to_array(zeros(data.X.rows, data.n_classes)), Indices(data.X.rows)};
  std::iota(result.refit.begin(), result.refit.end(), 0);
  return result;
}

LeaveOneOut run(Dataset data, const QuadraticOptions& options, bool linear, double tol,
                bool has_shortcut) {
  check_dataset(data);
  const Shrinkage& shrinkage = options.shrinkage;
  check_shrinkage(shrinkage);
  has_shortcut &= data.weights.empty() && shrinkage.rule == Shrinkage::Rule::fixed &&
                  (shrinkage.amount == 0 || shrinkage.target == Shrinkage::Target::identity);
  const Index columns = data.X.cols;
  const bool wide = data.X.rows < columns;
  if (!has_shortcut ||
      (wide && (data.X.is_sparse() || (shrinkage.amount == 0 && options.reg_param == 0))))
    return refit_all(data);

  // A ridge looks the same after any rotation, so wide data moves into the span of its rows.
  Matrix rotated;
  if (wide) {
    check_finite(data.X);
    rotated = read_matrix(data.X);
    rotated.array().rowwise() -= Vector(rotated.row(0));
    const double largest = rotated.size() > 0 ? rotated.cwiseAbs().maxCoeff() : 0;
    if (largest == 0 || !is_ordinary(largest)) return refit_all(data);
    rotated = product_transposed(rotated, right_singular(rotated, 1e-13).vectors);
    data.X = view(rotated);
  }
  std::optional<LeaveOneOut> result = Downdates(data, options, linear, tol, columns).run();
  return result ? *std::move(result) : refit_all(data);
}

}  // namespace

LeaveOneOut leave_one_out(const Dataset& data, const LinearOptions& options,
                          const Execution& execution) {
  const Scope scope(execution);
  const bool has_shortcut = options.n_predict_components == 0 && !options.needs_class_scatter() &&
                            options.n_components <= std::min(data.X.cols, data.n_classes - 1);
  return run(data, {1, options.shrinkage, 0, options.priors, options.unbiased}, true, options.tol,
             has_shortcut);
}

LeaveOneOut leave_one_out(const Dataset& data, const QuadraticOptions& options,
                          const Execution& execution) {
  const Scope scope(execution);
  check_shares(options);
  return run(data, options, false, pooled_tol(options), true);
}

}  // namespace dafast
