#include "decode/refit.hpp"

#include "fit/driver.hpp"
#include "score/scoring.hpp"
#include "statistics/row_pass.hpp"

namespace dafast::detail {
namespace {

/// Rows that were given with the rounding `epsilon`, for a model that is all in float64.
class SliceRows : public RowSource {
 public:
  SliceRows(const Dataset& data, double epsilon) : data_(data), epsilon_(epsilon) {}

  ClassStatistics statistics(const Wanted& wanted) const override {
    auto taken = std::make_shared<Statistics>(take_statistics(data_, {wanted.per_class}));
    taken->type_epsilon = epsilon_;
    taken->only_float32 = false;
    return ClassStatistics(std::move(taken));
  }
  Array measure(const SecondPass& pass) const override { return dafast::measure(pass, data_); }

 private:
  const Dataset& data_;
  double epsilon_;
};

Matrix read_finite(const Input& rows) {
  Matrix values = read_matrix(rows);
  if (!std::isfinite(values.sum())) check_finite(rows);
  return values;
}

}  // namespace

ColumnMoments::ColumnMoments(Matrix& rows) : first_row(rows.row(0)) {
  const Vector shares = Vector::Constant(rows.rows(), 1.0 / rows.rows());
  for (auto row : rows.rowwise()) row.array() -= first_row;
  offsets = weighted_sum(rows, shares);
  variances = Vector::Zero(rows.cols());
  for (auto row : rows.rowwise()) {
    row.array() -= offsets;
    variances += row.array().square() * shares[0];
  }
}

Matrix ColumnMoments::centred(Matrix rows) const {
  for (auto row : rows.rowwise()) row.array() = row.array() - first_row - offsets;
  return rows;
}

Refit::Refit(const Problem& problem, const Fold& fold, Index slice)
    : problem_(problem), fold_(fold) {
  const Input training = problem.slice(slice).select_rows(fold.train);
  model_ = problem.options.standardize ? fit(view(standardize(training))) : fit(training);
}

Matrix Refit::standardize(const Input& training) {
  Matrix rows = read_finite(training);
  const ColumnMoments& moments = moments_.emplace(rows);
  require(moments.variances.allFinite(), "the variance of a column overflows; rescale the data");
  // As in scikit-learn, a column that varies by no more than the rounding of its sum is not scaled.
  const Vector deviations = moments.variances.sqrt();
  const Vector rounding = rows.rows() * kEpsilon * (moments.first_row + moments.offsets).abs();
  scale_ = (deviations > rounding).select(deviations.inverse(), 1.0);
  return scale_columns(std::move(rows), scale_);
}

Classifier Refit::fit(const Input& training) const {
  std::vector<std::int32_t> labels;
  labels.reserve(training.rows);
  for (const Index row : fold_.train) labels.push_back(fold_.labels[row]);
  Dataset data{training, labels, problem_.classes()};
  std::vector<double> weights;
  if (problem_.options.robust) {
    weights.assign(training.rows, 1);
    for (const Index row : find_outliers(data, *problem_.options.robust)) weights[row] = 0;
    data.weights = weights;
  }
  const SliceRows rows(data, precision_of(problem_.data.X));
  const auto fit_with = [&](const auto& options) -> Classifier {
    return fit_from_rows(rows, options, {});
  };
  return std::visit(fit_with, problem_.model);
}

double Refit::score(Index slice, Judge& judge) const {
  const Input tested = problem_.slice(slice).select_rows(fold_.test);
  const View<double> out{judge.scores(0, tested.rows, 1).data, tested.rows, problem_.classes(), 1,
                         judge.class_stride()};
  if (moments_) {
    const Matrix rows = scale_columns(moments_->centred(read_finite(tested)), scale_);
    model_->predict_log_proba(view(rows), out);
  } else {
    model_->predict_log_proba(tested, out);
  }
  return *judge.judge(fold_.test_labels(1));
}

AffineMap Refit::class_scores(Vector& origin) const {
  const LinearForm& form = std::get<LinearForm>(model_of(*model_).form);
  const AffineMap& map = *form.class_scores;
  if (!moments_) {
    origin = form.origin;
    return map;
  }
  origin = moments_->first_row + moments_->offsets;
  const Vector standardized = (origin - moments_->first_row - moments_->offsets) * scale_;
  return {scale_columns(map.weights, scale_), bias_about(map, form.origin, standardized)};
}

void refit_and_record(const Problem& problem, const Fold& fold, Index slice, Judge& judge,
                      Results& results) {
  std::optional<Refit> refit;
  if (const auto error = error_of([&] { refit.emplace(problem, fold, slice); }))
    return results.fail_model(fold, slice, error);
  for (Index time = 0; time < problem.tests(); ++time) {
    const Index tested = slice - slice % problem.tests() + time;
    const auto test = [&] {
      results.record(fold.split, fold.permutation, slice, time, refit->score(tested, judge));
    };
    if (const auto error = error_of(test)) results.fail_test(fold, slice, tested, error);
    checkpoint();
  }
}

}  // namespace dafast::detail
