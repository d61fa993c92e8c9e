#include "decode/judge.hpp"

#include "kernels/batches.hpp"
#include "score/scorer.hpp"

namespace dafast::detail {
namespace {

using Score = DecodeOptions::Score;

/// Up to this many rows, comparing all pairs in vectors is faster than sorting.
constexpr Index kMostPairedRows = 512;
/// In float64. One may be read from the last score on.
constexpr Index kWidestVector = 8;

}  // namespace

Judge::Judge(const Problem& problem, Index most_models)
    : score_(problem.options.score),
      classes_(problem.classes()),
      most_models_(most_models),
      class_stride_(Buffer<double>::padded(problem.most_test_rows * most_models)),
      least_probability_(precision_of(problem.data.X)),
      regrets_(problem.regrets),
      scores_(Buffer<double>::zeros(classes_ * class_stride_ + kWidestVector)),
      chances_(regrets_.size() > 0 ? scores_.size() : 0),
      results_(most_models),
      predicted_(class_stride_),
      hits_(classes_),
      totals_(classes_) {
  const Index rows = problem.most_test_rows;
  ranked_ =
      Buffer<double>::zeros(2 * std::max(rows, std::min(rows, kMostPairedRows) * kWidestVector));
}

void Judge::fill(Index k, Index rows, Span<const double> biases) const {
  const View<double> own = scores(k, rows, biases.size);
  for (Index i = 0; i < rows; ++i) std::copy(biases.begin(), biases.end(), &own(i, 0));
}

kernels::Panel<double> Judge::panel(const Labels& labels) const {
  return {scores_.data(), class_stride_, classes_, labels.rows * most_models_};
}

const double* Judge::judge(const Labels& labels) {
  std::fill(results_.begin(), results_.end(), 0.0);
  switch (score_) {
    case Score::accuracy: accuracy(labels); break;
    case Score::balanced_accuracy: balanced_accuracy(labels); break;
    case Score::neg_log_loss: log_loss(labels); break;
    case Score::roc_auc: {
      const Index size = panel(labels).lanes;
      Eigen::Map<Vector>(scores_.data() + class_stride_, size) -=
          Eigen::Map<Vector>(scores_.data(), size);
      add_area(labels, 1, 1);
      break;
    }
    case Score::roc_auc_ovr: {
      loops_for<double>().softmax(panel(labels), false);
      const Index first = classes_ == 2 ? 1 : 0;
      for (Index k = first; k < classes_; ++k) add_area(labels, k, 1.0 / (classes_ - first));
      break;
    }
  }
  return results_.data();
}

void Judge::predict(const Labels& labels) {
  if (regrets_.size() > 0) to_gains(panel(labels), regrets_, chances_.data());
  loops_for<double>().argmax(panel(labels), predicted_.data());
}

void Judge::accuracy(const Labels& labels) {
  predict(labels);
  for (Index model = 0; model < labels.cols; ++model) {
    Index hits = 0;
    for (Index i = 0; i < labels.rows; ++i)
      hits += predicted_[i * most_models_ + model] == labels(i, model);
    results_[model] = double(hits) / labels.rows;
  }
}

void Judge::balanced_accuracy(const Labels& labels) {
  predict(labels);
  for (Index model = 0; model < labels.cols; ++model) {
    std::fill(hits_.begin(), hits_.end(), 0);
    std::fill(totals_.begin(), totals_.end(), 0);
    for (Index i = 0; i < labels.rows; ++i) {
      const Index label = labels(i, model);
      hits_[label] += predicted_[i * most_models_ + model] == label;
      totals_[label] += 1;
    }
    for (Index k = 0; k < classes_; ++k) {
      if (totals_[k] > 0) results_[model] += double(hits_[k]) / totals_[k];
    }
    results_[model] /= classes_ - std::count(totals_.begin(), totals_.end(), 0);
  }
}

void Judge::log_loss(const Labels& labels) {
  loops_for<double>().softmax(panel(labels), true);
  // As in scikit-learn, probabilities keep one rounding error of their type from 0 and 1.
  const double lowest = std::log(least_probability_), highest = std::log1p(-least_probability_);
  for (Index model = 0; model < labels.cols; ++model) {
    double sum = 0;
    for (Index i = 0; i < labels.rows; ++i) {
      const double own = scores(labels(i, model), labels.rows, labels.cols)(i, model);
      sum += std::clamp(own, lowest, highest);
    }
    results_[model] = sum / labels.rows;
  }
}

void Judge::add_area(const Labels& labels, Index k, double weight) {
  if (labels.rows > kMostPairedRows) {
    for (Index model = 0; model < labels.cols; ++model)
      results_[model] += weight * area_by_sorting(labels, k, model);
    return;
  }
  kernels::Ranking ranking;
  ranking.scores = {scores(k, labels.rows, labels.cols).data, most_models_, labels.rows,
                    labels.cols};
  ranking.labels = labels.data;
  ranking.label_row = labels.row_stride;
  ranking.label_lane = labels.col_stride;
  ranking.positive = k;
  ranking.scratch = ranked_.data();
  kernels::active().batches->add_areas(ranking, weight, results_.data());
}

double Judge::area_by_sorting(const Labels& labels, Index k, Index model) {
  const View<double> values = scores(k, labels.rows, labels.cols);
  Span<double> members(ranked_.data(), 0), others(ranked_.data() + labels.rows, 0);
  for (Index i = 0; i < labels.rows; ++i) {
    if (std::isnan(values(i, model))) return kNoScore;  // A model that was refused.
    Span<double>& side = labels(i, model) == k ? members : others;
    side[side.size++] = values(i, model);
  }
  std::sort(members.begin(), members.end());
  std::sort(others.begin(), others.end());
  Index below = 0, at_most = 0;
  double wins = 0;
  for (const double value : members) {
    while (below < others.size && others[below] < value) ++below;
    while (at_most < others.size && others[at_most] <= value) ++at_most;
    wins += 0.5 * (below + at_most);
  }
  return wins / (double(members.size) * others.size);
}

}  // namespace dafast::detail
