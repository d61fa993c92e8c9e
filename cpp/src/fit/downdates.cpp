// Removing row i of class k takes g r r' from a covariance, where r is the row's residual. In
// coordinates that make the covariance diagonal, Sherman and Morrison's formula then gives each
// distance in O(d).

#include "fit/downdates.hpp"

#include "fit/driver.hpp"
#include "solve/options.hpp"
#include "statistics/census.hpp"

namespace dafast::detail {
namespace {

/// A row is refitted if its update would magnify rounding by more than this.
constexpr double kMostMagnification = 1e6;
/// A fit with a ridge is itself off by its condition, so an update may have ten times as much.
constexpr double kConditionAllowance = 10;
/// Subtracting a row from the trace costs every distance digits, so it may lose only three.
constexpr double kTraceWeight = kMostMagnification / 1e3;
/// Without the row, the smallest eigenvalue must be this far above `tol`, as its estimate may
/// overshoot.
constexpr double kRankMargin = 20;
/// A direction this far below `tol`, in variance, is an exact relation that no row changes.
constexpr double kExactlyNull = 1e-5;

/// Coordinates in which a covariance, before its ridge, is diag(values).
struct Coordinates {
  Matrix map;
  Vector values;
  double log_determinant, condition, trace;
  Matrix means = {};  ///< Of the classes.
};

/// A covariance without one row.
struct Downdate {
  double ridge;
  Vector inverse;    ///< Of the diagonal, before the row is removed.
  Vector pulled;     ///< The row's residual times that.
  double removed;    ///< g
  double remaining;  ///< The share of the determinant that is left.
};

/// Which covariance scores which rows.
struct Task {
  Index label;  ///< The class that is scored, or `kPooled` for all of them.
  bool own;     ///< Whether on its own rows, or on those of the others.
};

class Downdates {
 public:
  /// `columns` exceeds the data's own if it was rotated into the span of its rows.
  Downdates(const Dataset& data, const DowndatedModel& model, Index columns)
      : data_(data),
        rows_(data),
        is_linear_(model.is_linear),
        options_(model.options),
        shared_(rows_.statistics({options_.pooling < 1, false}).state()),
        s_(*shared_),
        policy_(s_, model.rank),
        columns_(columns),
        shrinkage_((1 - options_.reg_param) * options_.shrinkage.amount),
        keep_((1 - options_.reg_param) * (1 - options_.shrinkage.amount)),
        pooled_weight_(options_.pooling / (data.X.rows - 1 - options_.unbiased * data.n_classes)),
        priors_(resolve_priors(s_.counts, options_.priors)),
        scores_(zeros(data.X.rows, data.n_classes)),
        is_exact_(data.X.rows, true) {}

  std::optional<LeaveOneOut> run() {
    const Index fewest = options_.pooling < 1 ? 2 : 1;
    if ((s_.counts < fewest).any() || (s_.units != 1).any() || data_.X.rows - 1 <= data_.n_classes)
      return {};
    for (Index i = 0; i < data_.X.rows; ++i) is_exact_[i] = s_.counts[data_.labels[i]] > fewest;
    if (options_.pooling == 1) {
      if (!score({kPooled, false})) return {};
    } else {
      // A direction that the pool drops is dropped from every class.
      if (!has_ridge() && !diagonalize(plain_covariance(policy_), kPooled)) return {};
      for (Index k = 0; k < data_.n_classes; ++k) {
        if (!score({k, false})) return {};
        if (s_.counts[k] > fewest && !score({k, true})) return {};
      }
    }
    LeaveOneOut result{to_array(scores_), {}};
    for (Index i = 0; i < data_.X.rows; ++i) {
      if (!is_exact_[i]) result.refit.push_back(i);
    }
    return result;
  }

 private:
  bool has_ridge() const { return shrinkage_ > 0 || options_.reg_param > 0; }
  double squared_tol() const { return policy_.options.tol * policy_.options.tol; }

  std::optional<Coordinates> diagonalize(const Covariance& covariance, Index label) const {
    const double trace = covariance.deviations.square().sum();
    if (has_ridge()) {
      Spectrum spectrum = symmetric_eigen(covariance.sum.lower());
      return Coordinates{std::move(spectrum.vectors), spectrum.values.max(0), 0, 1, trace};
    }
    if (covariance.is_wide()) return {};
    RowGramCache cache;
    SharedStatistics statistics = shared_;  // They are in float64, so they are not replaced.
    const WhiteningPtr whitening =
        answer_until_solved(statistics, &rows_, [&](const Answers& answers) {
          return whiten_features(covariance, {policy_, answers, cache, label});
        });
    const InverseRoot& root = whitening->root();
    if (whitening->rank() < s_.features()) {
      // Only an exact, shared null space stays the same without a row.
      const bool is_exact = is_linear_ && root.largest_dropped < kExactlyNull * squared_tol();
      if (!is_exact || whitening->rank() == 0 || policy_.has_separating_direction(*whitening))
        return {};
    }
    Matrix map = whitening->matrix();
    Vector values = Vector::Ones(map.rows());
    return Coordinates{std::move(map), std::move(values), whitening->log_determinant(),
                       1 / root.smallest, trace};
  }

  /// Returns false if no row can be scored by an update.
  bool score(const Task& task) {
    Vector weights = Vector::Constant(data_.n_classes, pooled_weight_);
    double row_weight = pooled_weight_;
    if (task.label != kPooled) {
      const double class_weight =
          (1 - options_.pooling) / (s_.counts[task.label] - task.own - options_.unbiased);
      weights[task.label] += class_weight;
      if (task.own) row_weight += class_weight;
    }
    std::optional<Coordinates> coordinates = diagonalize(Covariance(policy_, weights), task.label);
    if (!coordinates) return false;
    coordinates->means = product_transposed(s_.means_from(s_.centre(priors_)), coordinates->map);

    Indices rows;
    for (Index i = 0; i < data_.X.rows; ++i) {
      const bool is_scored = task.label == kPooled || (data_.labels[i] == task.label) == task.own;
      if (is_exact_[i] && is_scored) rows.push_back(i);
    }
    const Index count = rows.size(), d = s_.features();
    const double work =
        double(count) * d * (2 * d + kElementWork * (task.label == kPooled ? data_.n_classes : 4));
    parallel_for(ceil_div(count, kDepth), work, [&](Index block) {
      const Index first = block * kDepth;
      score_block({rows.data() + first, std::min(kDepth, count - first)}, task.label, row_weight,
                  *coordinates);
    });
    return true;
  }

  void score_block(Span<const Index> rows, Index label, double row_weight,
                   const Coordinates& coordinates) {
    Matrix residuals = gather_rows(data_.X, rows);
    for (Index i = 0; i < rows.size; ++i) {
      const Index k = data_.labels[rows[i]];
      residuals.row(i) = (residuals.row(i) - s_.means.row(k)) - s_.corrections.row(k);
    }
    const Matrix mapped = product_transposed(residuals, coordinates.map);
    for (Index i = 0; i < rows.size; ++i) {
      const Vector z = mapped.row(i);
      const std::optional<Downdate> downdate =
          remove(z, residuals.row(i).squaredNorm(), row_weight * stretch_of(rows[i]), coordinates);
      is_exact_[rows[i]] = downdate.has_value();
      if (downdate) score_row(rows[i], label, z, *downdate, coordinates);
    }
  }

  /// How much further a row lies from its class's mean without it.
  double stretch_of(Index row) const {
    const double count = s_.counts[data_.labels[row]];
    return count / (count - 1);
  }

  /// Nothing, if the update would not be exact.
  std::optional<Downdate> remove(const Vector& z, double squared_residual, double removed,
                                 const Coordinates& coordinates) const {
    const double trace = coordinates.trace - removed * squared_residual;
    const double ridge = shrinkage_ * trace / columns_ + options_.reg_param;
    Vector inverse = (keep_ * coordinates.values + ridge).inverse();
    Vector pulled = z * inverse;
    const double remaining = 1 - keep_ * removed * (z * pulled).sum();
    if (!(remaining > 0 && trace > 0)) return {};

    double magnification = std::max(1.0, coordinates.condition * (1 - remaining)) / remaining;
    if (has_ridge()) {
      const double largest = coordinates.values[0];
      magnification =
          std::max({magnification, largest * removed * pulled.square().sum() / remaining,
                    largest * inverse.maxCoeff() / kConditionAllowance,
                    coordinates.trace / trace * kTraceWeight});
    }
    const bool keeps_rank =
        has_ridge() || remaining > kRankMargin * squared_tol() * coordinates.condition;
    if (!(magnification < kMostMagnification && keeps_rank)) return {};
    return Downdate{ridge, std::move(inverse), std::move(pulled), removed, remaining};
  }

  void score_row(Index row, Index label, const Vector& z, const Downdate& downdate,
                 const Coordinates& coordinates) {
    const Index k = data_.labels[row];
    const auto distance = [&](const auto& gap) {
      const double along = (gap * downdate.pulled).sum();
      return (gap.square() * downdate.inverse).sum() +
             keep_ * downdate.removed * along * along / downdate.remaining;
    };
    const auto prior = [&](Index j) {
      return options_.priors.empty() ? (s_.counts[j] - (j == k)) / (data_.X.rows - 1) : priors_[j];
    };
    const auto gap_to = [&](Index j) {
      return z * (j == k ? stretch_of(row) : 1) +
             (coordinates.means.row(k) - coordinates.means.row(j)).array();
    };
    double log_determinant = coordinates.log_determinant + std::log(downdate.remaining);
    if (has_ridge() && !is_linear_)
      log_determinant +=
          (columns_ - z.size()) * std::log(downdate.ridge) - downdate.inverse.log().sum();
    if (label != kPooled) {
      scores_(row, label) =
          std::log(prior(label)) - (distance(gap_to(label)) + log_determinant) / 2;
      return;
    }
    Vector centre_gap = Vector::Zero(z.size());
    for (Index j = 0; j < data_.n_classes; ++j) {
      scores_(row, j) = std::log(prior(j)) - distance(gap_to(j)) / 2;
      centre_gap += prior(j) * gap_to(j);
    }
    // LDA's scores are relative to the centre of the class means.
    scores_.row(row).array() += (is_linear_ ? distance(centre_gap) : -log_determinant) / 2;
  }

  const Dataset& data_;
  const DatasetRows rows_;
  bool is_linear_;
  const QuadraticOptions& options_;
  const SharedStatistics shared_;
  const Statistics& s_;
  const RankPolicy policy_;
  Index columns_;
  double shrinkage_, keep_, pooled_weight_;
  Vector priors_;
  Matrix scores_;
  std::vector<char> is_exact_;
};

/// A ridge looks the same after any rotation, so wide rows can move into their own span. Empty if
/// their magnitude does not allow that.
Matrix in_own_span(const Input& X) {
  constexpr double kWeakest = 1e-13;  // Relative to the largest singular value.
  check_finite(X);
  Matrix rows = read_matrix(X);
  if (rows.size() == 0) return {};
  rows.array().rowwise() -= Vector(rows.row(0));
  const double largest = rows.cwiseAbs().maxCoeff();
  if (largest == 0 || !is_ordinary(largest)) return {};
  return product_transposed(rows, right_singular(rows, kWeakest).vectors);
}

}  // namespace

LeaveOneOut refit_all(const Dataset& data) {
  return {to_array(zeros(data.X.rows, data.n_classes)), all_rows(data.X.rows)};
}

LeaveOneOut downdate(const Dataset& data, const DowndatedModel& model) {
  const Shrinkage& shrinkage = model.options.shrinkage;
  const bool is_fixed = shrinkage.rule == Shrinkage::Rule::fixed &&
                        (shrinkage.amount == 0 || shrinkage.target == Shrinkage::Target::identity);
  if (!is_fixed || !data.weights.empty()) return refit_all(data);
  Dataset moved = data;
  Matrix rotated;
  if (data.X.rows < data.X.cols) {
    const bool has_ridge = shrinkage.amount > 0 || model.options.reg_param > 0;
    if (has_ridge && !data.X.is_sparse()) rotated = in_own_span(data.X);
    if (rotated.size() == 0) return refit_all(data);
    moved.X = view(rotated);
  }
  std::optional<LeaveOneOut> result = Downdates(moved, model, data.X.cols).run();
  return result ? *std::move(result) : refit_all(data);
}

}  // namespace dafast::detail
