// One whitening for each class.

#include <optional>

#include "models/from_rows.hpp"
#include "models/quadratic.hpp"
#include "models/shrinkage.hpp"
#include "models/whitening.hpp"

namespace dafast {
namespace {

using namespace detail;

void check(const Statistics& s, const QuadraticOptions& options) {
  require(s.per_class, "QDA and RDA need statistics with per_class=True");
  check_shares(options);
  const Shrinkage::Rule rule = options.shrinkage.rule;
  require(rule == Shrinkage::Rule::fixed || rule == Shrinkage::Rule::ledoit_wolf_per_class,
          "the pooled shrinkage rules are for LDA only");
  require(s.observations > s.classes_seen() || options.pooling == 0,
          "The number of samples must be more than the number of classes; both are ",
          s.classes_seen());
  for (Index k = 0; k < s.classes() && options.pooling == 0; ++k) {
    if (s.counts[k] == 0) continue;
    const bool one_row =
        !s.scatters[k].is_square() && s.scatters[k].root_rows == 0 && s.counts[k] <= 1;
    require(!one_row, "y has only 1 sample in class #", k,
            ", so its covariance is ill defined; drop the class, or use LDA or RDA");
    require(s.counts[k] > options.unbiased, "unbiased needs the sample weights of class #", k,
            " to sum to more than 1");
  }
}

std::string listed(const Indices& columns) {
  constexpr std::size_t kMostListed = 12;
  std::string text = columns.size() == 1 ? "Column " : "Columns ";
  for (std::size_t i = 0; i < std::min(columns.size(), kMostListed); ++i)
    text += message(i ? ", " : "", columns[i]);
  if (columns.size() > kMostListed) text += message(" and ", columns.size() - kMostListed, " more");
  return text + (columns.size() == 1 ? " is" : " are");
}

[[noreturn]] void fail_singular(Index label, const std::string& cause) {
  fail<SingularMatrix>(
      "The covariance matrix of class #", label, " is not full rank. ", cause,
      ". Set shrinkage or reg_param, drop columns, or pool the classes with LDA or RDA.");
}

class QuadraticSolver {
 public:
  QuadraticSolver(QuadraticState& model, const Revisit& revisit)
      : model_(model),
        s_(*model.statistics),
        options_(model.options),
        revisit_(revisit),
        covariances_(s_, options_) {
    if (options_.pooling > 0 && options_.reg_param == 0 && (model.shrinkage == 0).all())
      whiten_pooled();
  }

  /// Returns whether the class may be scored in float32.
  bool solve_class(Index k) {
    Gaussian<double>& gaussian = model_.gaussians[k];
    gaussian.mean = s_.means.row(k).array() * s_.units;
    gaussian.correction = s_.corrections.row(k).array() * s_.units;
    gaussian.scale = s_.units.inverse();
    gaussian.weights.resize(0, s_.features());
    if (s_.counts[k] == 0) return true;
    if (pooled_) return solve_in_pooled_space(k), false;

    Covariance covariance = covariances_.of(k, model_.shrinkage[k]);
    const Whitening::Space space = choose_space(k, covariance);
    RowGramCache cache;
    const Whitening whitening(std::move(covariance), space, 0, revisit_, cache);
    check_rank(k, whitening);
    const InverseRoot& root = whitening.root();
    gaussian.scale *= whitening.scale();
    model_.log_determinants[k] = whitening.log_determinant();
    if (space == Whitening::Space::rows) {
      gaussian.metric = Metric::low_rank;
      if (root.rank > 0) gaussian.weights = whitening.combine(root.matrix());
      return false;
    }
    gaussian.metric = root.is_triangular() ? Metric::triangular : Metric::general;
    gaussian.weights = root.matrix();
    // float32 keeps five digits of a distance whose covariance has a condition up to 1 / 3e-3.
    return root.smallest > 3e-3 && (gaussian.scale > 1e-20 || gaussian.scale == 0).all();
  }

 private:
  static Whitening::Space space_if(bool rows) {
    return rows ? Whitening::Space::rows : Whitening::Space::features;
  }

  Whitening::Space choose_space(Index k, const Covariance& c) const {
    const Index rows = c.sum.root_rows(), features = s_.features();
    if (Whitening::best_space(c) == Whitening::Space::features) return space_if(false);
    if (!c.has_ridge())
      fail_singular(k, message("It has ", rows + 1, " rows for ", features,
                               " columns, and needs more rows than columns"));
    // The low-rank metric is a difference of two sums this large, and saves work only below d / 2
    // rows.
    constexpr double kLargestCancellation = 1e8;
    const double relative_variance =
        c.keep * (c.deviations * inverse_or_zero(c.ridge())).square().sum();
    return space_if(2 * rows < features && relative_variance < kLargestCancellation);
  }

  void check_rank(Index k, const Whitening& whitening) const {
    // Shrinkage towards the diagonal has nothing to offer a column that is the same in every
    // row, and every class leaves that out.
    const Indices flat = where(whitening.spreads() == 0);
    if (!flat.empty() &&
        !(whitening.covariance().has_ridge() && flat == covariances_.constant_columns())) {
      fail_singular(k, listed(flat) + " constant in it");
    }
    if (whitening.rank() < (whitening.scale() > 0).count())
      fail_singular(k, listed(whitening.collinear_columns()) + " linearly dependent in it");
  }

  /// Pooling gives all classes one null space. Where there is one, work in LDA's whitened
  /// coordinates, so that redundant columns and separators are treated as LDA treats them.
  void whiten_pooled() {
    Covariance covariance(s_, pooling_weights(s_, options_.unbiased));
    const Whitening::Space space = Whitening::best_space(covariance);
    RowGramCache cache;
    Whitening whitening(std::move(covariance), space, pooled_tol(options_), revisit_, cache);
    if (whitening.rank() == s_.features()) return;
    if (whitening.trusts_separators()) whitening.add_separators();
    pooled_ = whitening.matrix();
    // Rows of the map that stand for no direction would each add log(pooling) to a determinant.
    const Index idle = pooled_->rows() - whitening.rank() - whitening.separators();
    pooled_log_determinant_ = whitening.log_determinant() - idle * std::log(options_.pooling);
    pooled_needs_rows_ = !whitening.one_pass_suffices();
  }

  void solve_in_pooled_space(Index k) {
    const Covariance own(s_, k, covariances_.own_weight(k));
    Cholesky factor(own.project_sum(*pooled_, pooled_needs_rows_ ? revisit_ : Revisit()));
    factor.add_to_diagonal(options_.pooling);
    if (!factor.factor()) fail_singular(k, "Pooling is too small to make up for that");
    model_.gaussians[k].weights = product(factor.inverse_factor(), *pooled_);
    model_.log_determinants[k] = pooled_log_determinant_ + 2 * factor.diagonal().log().sum();
  }

  QuadraticState& model_;
  const Statistics& s_;
  const QuadraticOptions& options_;
  const Revisit& revisit_;
  ClassCovariances covariances_;
  std::optional<Matrix> pooled_;
  double pooled_log_determinant_ = 0;
  bool pooled_needs_rows_ = false;
};

/// Thrown in place of a second pass, which must come from the calling thread.
struct Postponed {};

}  // namespace

QuadraticModel solve_quadratic(const ClassStatistics& statistics, const QuadraticOptions& options,
                               const Revisit& revisit, const Execution& execution) {
  const Scope scope(execution);
  const Statistics& s = *statistics.state();
  const Index classes = s.classes(), d = s.features();
  auto model = std::make_shared<QuadraticState>();
  model->options = options;
  model->statistics = statistics.state();
  model->priors = resolve_priors(s.counts, options.priors);
  check(s, options);
  const Vector amounts = estimate_shrinkage(s, options.shrinkage, revisit);
  model->shrinkage = amounts.size() == classes ? amounts : Vector::Constant(classes, amounts[0]);
  model->log_determinants = Vector::Zero(classes);
  model->gaussians.resize(classes);
  const Vector rows = options.pooling > 0 ? Vector::Constant(classes, s.observations) : s.counts;
  require_memory(8.0 * d * rows.min(d).sum(), "A covariance for each class",
                 "Select fewer features, or use LDA.");

  // Small classes go one to a thread; any that needs a second pass is then solved alone.
  bool in_parallel = false;
  Revisit guarded;
  if (revisit)
    guarded = [&](const SecondPass& pass) {
      return in_parallel ? throw Postponed{} : revisit(pass);
    };
  QuadraticSolver solver(*model, guarded);
  enum Outcome : char { postponed, needs_double, allows_single };
  std::vector<Outcome> outcomes(classes, postponed);
  const auto solve_class = [&](Index k) {
    outcomes[k] = solver.solve_class(k) ? allows_single : needs_double;
  };
  constexpr Index kLargeAlone = 512;
  if ((in_parallel = d < kLargeAlone)) {
    parallel_for(classes, double(classes) * d * d * (d + 8 * kElementWork), [&](Index k) {
      try {
        solve_class(k);
      } catch (const Postponed&) {
      }
    });
    in_parallel = false;
  }
  for (Index k = 0; k < classes; ++k) {
    if (outcomes[k] == postponed) solve_class(k), checkpoint();
  }
  model->well_conditioned = std::count(outcomes.begin(), outcomes.end(), needs_double) == 0;
  model->prepare();
  return QuadraticModel(std::move(model));
}

QuadraticModel fit_quadratic(const Dataset& data, const QuadraticOptions& options,
                             const Execution& execution) {
  const Scope scope(execution);
  return solve_from_rows(data, true, [&](auto statistics, const Revisit& revisit) {
    return solve_quadratic(ClassStatistics(std::move(statistics)), options, revisit);
  });
}

}  // namespace dafast
