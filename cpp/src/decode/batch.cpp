#include "decode/batch.hpp"

#include "linalg/small_orders.hpp"

namespace dafast::detail {
namespace {

using Rule = Shrinkage::Rule;

/// The scatter of all the rows may be this many times a fold's within-class scatter, which is
/// taken from it by subtraction.
constexpr double kMostSubtracted = 1e2;
/// A column's origin is the mean of this many rows, which is near enough to that of all.
constexpr Index kOriginRows = 16;

kernels::BatchRule batch_rule(Rule rule) {
  switch (rule) {
    case Rule::ledoit_wolf_per_class: return kernels::BatchRule::ledoit_wolf_per_class;
    case Rule::ledoit_wolf: return kernels::BatchRule::ledoit_wolf;
    case Rule::oas: return kernels::BatchRule::oas;
    default: return kernels::BatchRule::fixed;
  }
}

bool needs_class_scatter(const Problem& problem) {
  return problem.quadratic() || problem.linear()->needs_class_scatter();
}

bool can_hold_all_splits(const Problem& problem) {
  constexpr double kMostOverRows = 1.5;  // Their memory over that of the rows.
  return problem.is_partition && !needs_class_scatter(problem) &&
         problem.n_splits() * problem.widest <= kMostOverRows * problem.rows();
}

/// Calls use(the data of X, as its own type).
template <class Use>
void with_data(const Input& X, const Use& use) {
  if (X.scalar == Scalar::float32) return use(static_cast<const float*>(X.data));
  use(static_cast<const double*>(X.data));
}

}  // namespace

bool Batch::suits(const Problem& problem) {
  constexpr double kMostBytes = 32 << 20;  // Of a thread's rows and matrices.
  // Beyond this, and 1.5 columns a row, an ordinary fit is faster, since it factors the rows.
  constexpr Index kAlwaysNarrow = 96;
  if (!ShortcutRules::apply_to(problem)) return false;
  if (ShortcutRules::drops_axes(problem) && problem.classes() > kLargestEigenReduction)
    return false;
  const Rule rule = problem.shrinkage().rule;
  if (needs_class_scatter(problem) && (rule == Rule::oas || rule == Rule::ledoit_wolf))
    return false;
  const double d = problem.widest, covariances = problem.quadratic() ? problem.classes() : 1;
  const double squares = 3 + (can_hold_all_splits(problem) ? problem.n_splits() : covariances);
  const bool fills_lanes = 2 * problem.slices() >= width();
  const bool is_narrow = d <= 1.5 * problem.fewest_training_rows / covariances;
  return 8 * width() * d * (problem.rows() + squares * d + 2 * problem.classes()) <= kMostBytes &&
         (d <= kAlwaysNarrow || (fills_lanes && is_narrow));
}

Batch::Batch(const Problem& problem)
    : problem_(problem),
      rules_(problem),
      model_(problem.linear() ? loops_.linear : loops_.quadratic),
      needs_class_scatter_(needs_class_scatter(problem)),
      holds_all_splits_(can_hold_all_splits(problem)),
      judge_(problem, width_),
      all_rows_(all_rows(problem.rows())),
      starts_(problem.classes() + 2),
      log_priors_(problem.classes()),
      class_weights_(problem.classes()) {
  const Index order = kernels::padded_order(problem.widest), classes = problem.classes();
  const auto entries = [&](Index count) { return Buffer<double>(count * width_); };
  offsets_.resize(order * width_);
  rows_ = entries(problem.rows() * order);
  origins_ = entries(order);
  columns_ = entries(1);
  least_scatter_ = entries(order);
  errors_ = entries(order);
  const Index held = holds_all_splits_ ? problem.n_splits() : !needs_class_scatter_;
  whole_moments_ = entries(kernels::batch_moments(order));
  training_moments_ = entries(held * kernels::batch_moments(order));
  scratch_ = entries(kernels::batch_scratch(order, classes));
  weights_ =
      entries(order * (problem.linear() ? kernels::padded_order(classes - 1) : classes * order));
  means_ = entries(classes * order);
  biases_ = entries(classes);
  scores_ = entries(problem.tests());
  if (problem.quadratic() && problem.options.generalize)
    test_rows_ = entries(problem.most_test_rows * order);
  if (ShortcutRules::drops_axes(problem))
    leading_axes_.emplace(classes, order, problem.linear()->n_predict_components);
  if (Relations::suit(problem)) relations_.emplace(problem);
  describe_model();
}

void Batch::load(Range slices) {
  slices_ = slices;
  Index widest = 1;
  for (Index lane = 0; lane < width_; ++lane) {
    columns_.data()[lane] = problem_.slice(slice_of(lane)).cols;
    widest = std::max<Index>(widest, columns_.data()[lane]);
  }
  order_ = kernels::padded_order(widest);
  locate(std::nullopt);
  with_data(problem_.data.X, [&](const auto* data) {
    take_origins(data);
    read(data, all_rows_, rows_.data());
  });
  take_moments();
  set_least_scatters();
  fit_.relations = nullptr;
  needs_errors_ = false;
}

/// Sets `offsets_` to each lane's columns at `time`, or else at its own.
void Batch::locate(std::optional<Index> time) {
  for (Index lane = 0; lane < width_; ++lane) {
    const Input X = problem_.slice(slice_of(lane));
    const Index start =
        time.value_or(slice_of(lane) % problem_.times()) * problem_.slicing.time_stride;
    for (Index j = 0; j < order_; ++j)
      offsets_[j * width_ + lane] = j < X.cols ? start + X.column_selection[j] * X.col_stride : 0;
  }
}

template <class T>
void Batch::take_origins(const T* data) {
  const Index stride = problem_.data.X.row_stride, rows = std::min(problem_.rows(), kOriginRows);
  for (Index at = 0; at < order_ * width_; ++at) {
    const double first = data[offsets_[at]];
    double sum = 0;
    for (Index i = 1; i < rows; ++i) sum += data[i * stride + offsets_[at]] - first;
    origins_.data()[at] = first + sum / rows;
  }
}

/// The rows less their origins, which leaves zeros in a column of equal values, and in padding.
template <class T>
void Batch::read(const T* data, Span<const Index> rows, double* out) const {
  const Index stride = problem_.data.X.row_stride, size = order_ * width_;
  const Index* offsets = offsets_.data();
  const double* origins = origins_.data();
  for (Index i = 0; i < rows.size; ++i, out += size) {
    const T* row = data + rows[i] * stride;
    const T* next = data + rows[std::min(i + 2, rows.size - 1)] * stride;
    for (Index at = 0; at < size; at += 2) {
      __builtin_prefetch(next + offsets[at]);
      out[at] = row[offsets[at]] - origins[at];
      out[at + 1] = row[offsets[at + 1]] - origins[at + 1];
    }
    for (Index lane = 0; lane < width_; ++lane) {
      for (Index j = columns_.data()[lane]; j < order_; ++j) out[j * width_ + lane] = 0;
    }
  }
}

double* Batch::training_moments(Index split) const {
  const Index place = holds_all_splits_ ? split : 0;
  return training_moments_.data() + place * kernels::batch_moments(order_) * width_;
}

/// Sets those of all the rows and, if they are held, those of every training set.
void Batch::take_moments() {
  const auto numbers = [&](double* moments) {
    return Eigen::Map<Vector>(moments, kernels::batch_moments(order_) * width_);
  };
  auto whole = numbers(whole_moments_.data());
  whole.setZero();
  if (!holds_all_splits_) {
    loops_.add_moments(rows_of(all_rows_), 1, scratch_.data(), whole.data());
    return;
  }
  for (Index split = 0; split < problem_.n_splits(); ++split) {
    auto tested = numbers(training_moments(split));
    tested.setZero();
    loops_.add_moments(rows_of(problem_.splits[split].test), 1, scratch_.data(), tested.data());
    whole += tested;
  }
  for (Index split = 0; split < problem_.n_splits(); ++split)
    numbers(training_moments(split)) = whole - numbers(training_moments(split));
}

/// Of a column less its origin, over all the rows.
double Batch::squares_of(Index column, Index lane) const {
  return lanes_of(whole_moments_, order_ * order_)(column * (order_ + 1), lane);
}

/// At least a column's root mean square over any training set.
double Batch::magnitude(Index column, Index lane) const {
  return std::abs(origins()(column, lane)) +
         std::sqrt(squares_of(column, lane) / problem_.fewest_training_rows);
}

/// Zero marks a column of zeros, and infinity one that only an ordinary fit can judge.
void Batch::set_least_scatters() {
  const Index n = problem_.rows();
  const View<double> values = lanes_of(rows_, n * order_), least = lanes_of(least_scatter_, order_);
  for (Index lane = 0; lane < width_; ++lane) {
    bool varies = false;
    for (Index j = 0; j < order_; ++j) {
      const double squares = squares_of(j, lane);
      bool is_zero = squares == 0;  // Or the squares underflow.
      for (Index i = 0; i < n && is_zero && j < columns_.data()[lane]; ++i)
        is_zero = values(i * order_ + j, lane) == 0;
      varies |= !is_zero;
      least(j, lane) = is_zero ? 0 : kInfinity;
      if (ShortcutRules::is_in_range(squares)) {
        least(j, lane) =
            std::max(squares / kMostSubtracted, n * rules_.least_variance(magnitude(j, lane)));
      }
    }
    if (!varies) least(0, lane) = kInfinity;
  }
}

void Batch::fit(const Fold& fold, bool has_new_rows) {
  if (fold.repeats_rows()) {
    for (Index lane = 0; lane < width_; ++lane) refuse(lane);
    return;
  }
  if (has_new_rows) {
    std::fill_n(errors_.data(), order_ * width_, kInfinity);
    has_errors_ = false;
  }
  if (has_new_rows && !needs_class_scatter_ && !holds_all_splits_) {
    double* moments = training_moments(fold.split);
    std::copy_n(whole_moments_.data(), kernels::batch_moments(order_) * width_, moments);
    loops_.add_moments(rows_of(fold.left_out), -1, scratch_.data(), moments);
  }
  sort_by_class(fold);
  describe(fold);
  if (needs_errors_ && !has_errors_) measure_errors(fold);
  model_.fit(fit_);

  // Most data passes whatever its recording errors are, and has no relations. So those are sought
  // only if it does not.
  if (!needs_errors_ && count_models() < slices_.size()) {
    needs_errors_ = true;
    if (relations_)
      fit_.relations = relations_->find(rows_of(all_rows_), whole_moments_.data(), scratch_.data());
    measure_errors(fold);
    model_.fit(fit_);
  }
  if (leading_axes_) drop_axes();
}

void Batch::drop_axes() {
  const Index classes = problem_.classes();
  for (Index lane = 0; lane < slices_.size(); ++lane) {
    const auto own = [&](const Buffer<double>& entries, Index rows, Index cols) {
      return View<double>{entries.data() + lane, rows, cols, cols * width_, width_};
    };
    if (has_model(lane) &&
        !leading_axes_->keep(own(means_, classes, order_), log_priors_,
                             own(weights_, classes - 1, order_), own(biases_, classes, 1)))
      refuse(lane);
  }
}

void Batch::sort_by_class(const Fold& fold) {
  std::fill(starts_.begin(), starts_.end(), 0);
  for (const Index row : fold.train) ++starts_[fold.labels[row] + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  by_class_.resize(fold.train.size());
  for (const Index row : fold.train) by_class_[starts_[fold.labels[row] + 1]++] = row;
}

void Batch::measure_errors(const Fold& fold) {
  for (Index lane = 0; lane < slices_.size(); ++lane) {
    const Input training = problem_.slice(slices_.first + lane).select_rows(fold.train);
    const ColumnSampler sampler(training);
    for (Index j = 0; j < training.cols; ++j) {
      const double size = magnitude(j, lane);
      if (!std::isfinite(size)) break;
      const ColumnSample sample = sampler.of_column(j);
      double& error = lanes_of(errors_, order_)(j, lane);
      error = rules_.recording_variance(sample, size);
      if (!fit_.relations) continue;
      const double variance = squares_of(j, lane) / training.rows;
      if (Relations::may_be_feigned(sample, variance)) relations_->forget(lane);
      error = std::max(error, relations_->least_share(lane) * variance);
    }
  }
  has_errors_ = true;
}

/// As `BatchFit` defines it.
double Batch::class_weight(Index k, double count, double divisor) const {
  const double class_divisor = count - problem_.is_unbiased();
  if (problem_.quadratic()) return (1 - problem_.quadratic()->pooling) / class_divisor;
  const std::vector<double>& priors = problem_.priors();
  if (!problem_.linear()->pool_by_priors || priors.empty()) return 1;
  return divisor * priors[k] / std::accumulate(priors.begin(), priors.end(), 0.0) / class_divisor;
}

void Batch::describe(const Fold& fold) {
  fit_.training = rows_of(by_class_);
  fit_.divisor = rules_.divisor(fold.train.size());
  fit_.moments = training_moments(fold.split);
  for (Index k = 0; k < fit_.classes; ++k) {
    const double count = starts_[k + 1] - starts_[k];
    log_priors_[k] = rules_.log_prior(k, count);
    class_weights_[k] = class_weight(k, count, fit_.divisor);
  }
}

/// Sets what all folds share.
void Batch::describe_model() {
  fit_.starts = starts_.data();
  fit_.classes = problem_.classes();
  fit_.columns = columns_.data();
  fit_.log_priors = log_priors_.data();
  fit_.class_weights = needs_class_scatter_ ? class_weights_.data() : nullptr;

  const Shrinkage& shrinkage = problem_.shrinkage();
  fit_.rule = batch_rule(shrinkage.rule);
  fit_.amount = shrinkage.rule == Rule::fixed ? shrinkage.amount : 0;
  fit_.is_towards_diagonal = shrinkage.target == Shrinkage::Target::diagonal;
  fit_.is_standardized = problem_.options.standardize;
  if (const QuadraticOptions* quadratic = problem_.quadratic()) {
    fit_.pooling = quadratic->pooling;
    fit_.reg_param = quadratic->reg_param;
  }

  fit_.least_scatter = least_scatter_.data();
  fit_.errors = errors_.data();
  fit_.ridged_share = kOnePassIsExact;
  fit_.least_share = rules_.least_share();
  fit_.most_share = ShortcutRules::most_share();
  fit_.scratch = scratch_.data();
  fit_.weights = weights_.data();
  fit_.means = means_.data();
  fit_.biases = biases_.data();
}

/// Refuses the lanes whose models do not answer for these rows: a value is out of range, or stands
/// in a column that the model has left out.
kernels::BatchRows Batch::test_rows_at(const Fold& fold, Index time) {
  const Index count = fold.test.size(), size = order_ * width_;
  locate(time);
  with_data(problem_.data.X, [&](const auto* data) { read(data, fold.test, test_rows_.data()); });
  Eigen::Map<Vector> sizes(scratch_.data(), size);
  sizes.setZero();
  for (Index i = 0; i < count; ++i)
    sizes += Eigen::Map<const Vector>(test_rows_.data() + i * size, size).abs();
  for (Index at = 0; at < size; ++at) {
    const bool is_left_out = least_scatter_.data()[at] == 0;
    if (sizes[at] != 0 && (is_left_out || !ShortcutRules::is_in_range(sizes[at] * sizes[at])))
      refuse(at % width_);
  }
  return {test_rows_.data(), order_, all_rows_.data(), count};
}

View<const double> Batch::score(const Fold& fold) {
  const View<double> scores = lanes_of(scores_, problem_.tests());
  for (Index time = 0; time < scores.rows && count_models() > 0; ++time) {
    const kernels::BatchRows rows = scores.rows > 1 ? test_rows_at(fold, time) : rows_of(fold.test);
    model_.score(fit_, rows, judge_.scores(0, rows.count, width_).data, judge_.class_stride());
    std::copy_n(judge_.judge(fold.test_labels(slices_.size())), slices_.size(), &scores(time, 0));
    if (scores.rows > 1) checkpoint();
  }
  return scores;
}

Index Batch::count_models() const {
  Index count = 0;
  for (Index lane = 0; lane < slices_.size(); ++lane) count += has_model(lane);
  return count;
}

}  // namespace dafast::detail
