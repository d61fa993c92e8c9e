// The public face of distances, typicality and densities.

#include "dafast/distances.hpp"

#include "fit/driver.hpp"
#include "model/model_arrays.hpp"
#include "rows/precision.hpp"
#include "score/batches.hpp"
#include "score/gaussian_scorer.hpp"
#include "score/pooled_scorer.hpp"
#include "score/scoring.hpp"
#include "solve/distance_law.hpp"

namespace dafast {

using namespace detail;

struct detail::Distances {
  Fitted fitted;
  std::unique_ptr<const Scorer> scorer;  ///< Gives minus half of each squared distance.
  const PooledScorer* pooled = nullptr;  ///< The scorer, if it is LDA's.
  Vector log_peaks;                      ///< Of each class's prior times its density at its mean.
  Vector bias;                           ///< Zero, or minus infinity for a class without rows.
  /// For LDA, a distance is the sum of those under these, with their means moved by the class's
  /// offset.
  std::vector<Gaussian<double>> shared;
  Matrix class_offsets;
  std::function<std::vector<DistanceLaw>()> find_laws;
  Lazy<std::vector<DistanceLaw>> laws;

  /// Calls finish(scores, first row) for each batch, unless `writer` fills `out` by itself.
  template <class Finish>
  void measure(const Input& X, const Output& out, Index width, const Finish& finish,
               const PooledScorer* writer = nullptr) const {
    fitted.scoring->with_columns(X, [&](const Input& columns) {
      check_shape(out, X.rows, width);
      if (writer && writer->write_distances(columns, out)) return;
      score_batches(*scorer, columns, out.scalar == Scalar::float32, finish);
    });
  }
};

namespace {

constexpr double kLogTwoPi = 1.8378770664093454836;

Vector bias_of(const Statistics& s) { return log_of((s.counts > 0).cast<double>()); }

/// A model keeps no whitening, but its statistics give that again.
WhiteningPtr whitening_of(const LinearRecord& record) {
  SharedStatistics statistics = record.statistics;
  const RankPolicy policy(*statistics, {record.options.tol});
  RowGramCache cache;
  return answer_until_solved(statistics, nullptr, [&](const Answers& answers) {
    return whiten_with_separators(
        pooled_covariance(policy, record.options, record.priors, record.shrinkage),
        {policy, answers, cache});
  });
}

/// One class's scores in a batch.
template <class T>
Eigen::Map<VectorOf<T>> of_class(const kernels::Panel<T>& scores, Index label) {
  return {scores.data + label * scores.stride, scores.lanes};
}

/// Returns false if a row has no finite distance.
template <class T>
bool to_squared_distances(const kernels::Panel<T>& scores) {
  kernels::Activation<T> activation{};
  activation.function = kernels::Function::squared_distance;
  if (loops_for<T>().activate(scores, activation)) return true;
  // A class without rows is infinitely far away, which is no failure.
  const View<T> distances = view_of(scores);
  for (Index i = 0; i < scores.lanes; ++i) {
    bool has_finite = false;
    for (Index k = 0; k < scores.rows; ++k) {
      if (std::isnan(distances(k, i))) return false;
      has_finite |= std::isfinite(distances(k, i));
    }
    if (!has_finite) return false;
  }
  return true;
}

template <class T>
bool write_log_density(const kernels::Panel<T>& scores, const Vector& log_peaks, const Output& out,
                       Index first) {
  for (Index k = 0; k < scores.rows; ++k) of_class(scores, k) += T(log_peaks[k]);
  std::vector<std::int64_t> best(scores.lanes);
  if (!loops_for<T>().argmax(scores, best.data())) return false;
  // The density is any class's part of it, over that class's posterior.
  const View<T> values = view_of(scores);
  VectorOf<T> density(scores.lanes);
  for (Index i = 0; i < scores.lanes; ++i) density[i] = values(best[i], i);
  loops_for<T>().softmax(scores, true);
  for (Index i = 0; i < scores.lanes; ++i) density[i] -= values(best[i], i);
  return write(view(density.data(), scores.lanes, 1), out, first, 0);
}

}  // namespace

ClassDistances::ClassDistances(const LinearModel& model, const Execution& execution) {
  const Scope scope(execution);
  const auto& record = record_of<LinearRecord>(model);
  const Statistics& s = *record.statistics;
  const WhiteningPtr whitening = whitening_of(record);
  const Vector centre = s.centre(record.priors);

  Gaussian<double> spread{Metric::general,
                          centre * s.units,
                          Vector::Zero(s.features()),
                          whitening->scale() / s.units,
                          {}};
  std::tie(spread.metric, spread.weights) = whitening->metric();
  Gaussian<double> separating{Metric::general, spread.mean, spread.correction, s.units.inverse(),
                              whitening->separator_directions()};
  const bool suits_float32 = whitening->suits_float32() && float32::has_range_for(spread.scale);

  auto state = std::make_shared<Distances>();
  state->fitted = model.state();
  state->bias = bias_of(s);
  state->shared.push_back(std::move(spread));
  state->shared.push_back(std::move(separating));
  state->class_offsets = scale_columns(s.means_from(centre), s.units);
  auto scorer = std::make_unique<PooledScorer>(state->shared, state->class_offsets, state->bias,
                                               suits_float32);
  state->pooled = scorer.get();
  state->scorer = std::move(scorer);
  const Index rank = whitening->rank();
  state->log_peaks = log_of(record.priors) - (whitening->log_determinant() + rank * kLogTwoPi) / 2;
  state->find_laws = [&record, &shared = state->shared, rank] {
    return distance_laws(record, shared[0], rank);
  };
  state_ = std::move(state);
}

ClassDistances::ClassDistances(const QuadraticModel& model, const Execution& execution) {
  const Scope scope(execution);
  const auto& record = record_of<QuadraticRecord>(model);
  const auto& form = std::get<QuadraticForm>(model_of(model).form);
  const Index dimensions = dimensions_of(record, form);
  auto state = std::make_shared<Distances>();
  state->fitted = model.state();
  state->bias = bias_of(*record.statistics);
  state->scorer = std::make_unique<GaussianScorer>(form, state->bias);
  state->log_peaks = form.class_bias - dimensions * kLogTwoPi / 2;
  state->find_laws = [&record, &form, dimensions] {
    return distance_laws(record, form, dimensions);
  };
  state_ = std::move(state);
}

Index ClassDistances::n_features() const { return state_->fitted.scoring->model.features; }
Index ClassDistances::n_classes() const { return state_->scorer->outputs(); }

void ClassDistances::mahalanobis(const Input& X, const Output& out,
                                 const Execution& execution) const {
  const Scope scope(execution);
  const auto finish = [&](const auto& scores, Index first) {
    if (!to_squared_distances(scores)) return false;
    write(transposed(view_of(scores)), out, first, 0);
    return true;
  };
  state_->measure(X, out, n_classes(), finish, state_->pooled);
}

void ClassDistances::typicality(const Input& X, const Output& out,
                                const Execution& execution) const {
  const Scope scope(execution);
  const std::vector<DistanceLaw>& laws = state_->laws.get(state_->find_laws);
  state_->measure(X, out, n_classes(), [&](const auto& scores, Index first) {
    if (!to_squared_distances(scores)) return false;
    for (Index k = 0; k < scores.rows; ++k) {
      const Span distances(scores.data + k * scores.stride, scores.lanes);
      laws[k].distribution.to_tails(distances, laws[k].scale);
    }
    return write(transposed(view_of(scores)), out, first, 0);
  });
}

void ClassDistances::score_samples(const Input& X, const Output& out,
                                   const Execution& execution) const {
  const Scope scope(execution);
  state_->measure(X, out, 1, [&](const auto& scores, Index first) {
    return write_log_density(scores, state_->log_peaks, out, first);
  });
}

Arrays ClassDistances::arrays() const {
  const Model& model = state_->fitted.scoring->model;
  const PooledScorer* pooled = state_->pooled;
  QuadraticForm form = pooled ? QuadraticForm{state_->shared, {}, pooled->float32_suffices()}
                              : std::get<QuadraticForm>(model.form);
  form.class_bias = state_->bias;
  ArrayWriter out;
  write_model({std::move(form), model.features, model.columns}, Axes::in_use, out);
  out.vector("log_peaks", state_->log_peaks);
  if (pooled) out.matrix("class_offsets", view(state_->class_offsets));
  return std::move(out.arrays);
}

void ClassDistances::typicality_of(const View<const double>& distances, const Output& out,
                                   const Execution& execution) const {
  constexpr Index kRowsAtOnce = 64;   // Their cache lines then serve several classes.
  constexpr double kTailWork = 1000;  // Some dozens of terms of a continued fraction.
  const Scope scope(execution);
  require(distances.cols == n_classes(), "the distances have ", distances.cols,
          " columns but the model has ", n_classes(), " classes");
  check_shape(out, distances.rows, n_classes());
  const std::vector<DistanceLaw>& laws = state_->laws.get(state_->find_laws);
  const double work = kTailWork * distances.rows * distances.cols;
  parallel_ranges(distances.rows, kRowsAtOnce, work, [&](Index first, Index last) {
    double tails[kRowsAtOnce];
    for (; first < last; first += kRowsAtOnce) {
      const Index count = std::min(kRowsAtOnce, last - first);
      for (Index k = 0; k < distances.cols; ++k) {
        for (Index i = 0; i < count; ++i) {
          const double distance = distances(first + i, k);
          require(distance >= 0, "row ", Row{first + i}, " has a squared distance of ", distance);
          tails[i] = std::abs(distance);  // Zero may have a minus sign.
        }
        laws[k].distribution.to_tails(Span(tails, count), laws[k].scale);
        write(view(tails, count, 1), out, first, k);
      }
      checkpoint();
    }
  });
}

Array classification_functions(const LinearModel& model, const Execution& execution) {
  const Scope scope(execution);
  const auto& record = record_of<LinearRecord>(model);
  const Statistics& s = *record.statistics;
  const WhiteningPtr whitening = whitening_of(record);
  const Matrix means = whitening->apply(s.means);
  const Vector constants = log_of(record.priors) - squared_row_norms(means) / 2;
  const Matrix weights = scale_columns(whitening->apply_transposed(means), s.units.inverse());
  return to_array(side_by_side(weights, constants.matrix().transpose()));
}

}  // namespace dafast
