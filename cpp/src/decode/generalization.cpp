#include "decode/generalization.hpp"

namespace dafast::detail {
namespace {

constexpr Index kModelsAtOnce = kPanel<double>;
/// A task's test times: they share the cache lines of X, and of the results.
constexpr Index kMostTimesInTask = 8;

Index times_in_task(const Problem& problem) {
  constexpr Index kMostValues = 1 << 18;  // Of their test rows, which a thread holds.
  const Index values = problem.most_test_rows * std::max<Index>(problem.widest, 1);
  return std::clamp<Index>(kMostValues / values, 1, kMostTimesInTask);
}

}  // namespace

Generalization::Generalization(const Problem& problem) : problem_(problem) {
  // A product may read a whole vector from the last slice on.
  const Index columns = problem.slices() + Buffer<double>::padded(1);
  const Index d = problem.widest, classes = problem.classes();
  require_memory(8.0 * problem.n_splits() * columns * classes * (d + 1), "Generalization",
                 "Use fewer times or splits.");
  for (Index split = 0; split < problem.n_splits(); ++split) {
    models_.push_back(
        {zeros(d, columns), zeros((classes - 1) * d, columns), zeros(classes, columns)});
  }
}

void Generalization::keep(const Batch& batch, Index lane, Index split, Index slice) {
  Models& models = models_[split];
  const Index d = problem_.slice(slice).cols;
  for (Index j = 0; j < d; ++j) models.origins(j, slice) = batch.origins()(j, lane);
  for (Index k = 0; k < problem_.classes(); ++k) {
    models.biases(k, slice) = batch.biases()(k, lane);
    for (Index j = 0; j < d && k > 0; ++j)
      models.weights((k - 1) * problem_.widest + j, slice) = batch.weights(k)(j, lane);
  }
}

void Generalization::keep(const Refit& refit, Index split, Index slice) {
  Models& models = models_[split];
  Vector origin;
  const AffineMap map = refit.class_scores(origin);
  models.origins.col(slice).head(origin.size()) = origin.transpose();
  models.biases.col(slice) = map.bias.transpose();
  for (Index k = 1; k < problem_.classes(); ++k) {
    models.weights.col(slice).segment((k - 1) * problem_.widest, origin.size()) =
        (map.weights.row(k) - map.weights.row(0)).transpose();
  }
}

void Generalization::keep_none(Index split, Index slice) {
  models_[split].origins.col(slice).setZero();
  models_[split].biases(0, slice) = std::nan("");
}

class Generalization::Tester {
 public:
  Tester(const Problem& problem, Results& results)
      : fold(problem),
        problem_(problem),
        results_(results),
        judge_(problem, kModelsAtOnce),
        rows_(times_in_task(problem), Matrix(problem.most_test_rows, problem.widest)),
        origin_(problem.widest) {}

  /// Tests on each of some slices the models of all the times of its neighbourhood.
  void test(const Models& models, Range slices) {
    bool is_finite[kMostTimesInTask];
    std::fill_n(is_finite, slices.size(), true);
    // A few rows of every slice in turn, so that a line of X comes from memory only once.
    constexpr Index kRowsAtOnce = 8;
    const Range rows{0, Index(fold.test.size())};
    for (Index part = 0; part < ceil_div(rows.size(), kRowsAtOnce); ++part) {
      const Range some = rows.part(part, kRowsAtOnce);
      for (Index i = 0; i < slices.size(); ++i) {
        const Input X = row_range(test_rows(slices.first + i), some.first, some.size());
        is_finite[i] &=
            read_rows(X, rows_[i].data() + some.first * problem_.widest, problem_.widest);
      }
    }
    for (Index i = 0; i < slices.size(); ++i) {
      if (is_finite[i]) {
        test(models, slices.first + i, rows_[i]);
      } else {
        fail(slices.first + i);
      }
      results_.advance(1);
    }
  }

  Fold fold;

 private:
  Input test_rows(Index slice) const { return problem_.slice(slice).select_rows(fold.test); }

  Range same_neighbourhood(Index slice) const {
    const Index first = slice - slice % problem_.times();
    return {first, first + problem_.times()};
  }

  void fail(Index tested) {
    const std::exception_ptr error = error_of([&] { check_finite(test_rows(tested)); });
    const Range slices = same_neighbourhood(tested);
    for (Index slice = slices.first; slice < slices.last; ++slice)
      results_.fail_test(fold, slice, tested, error);
  }

  void test(const Models& models, Index tested, Matrix& room) {
    auto rows = room.topLeftCorner(fold.test.size(), problem_.slice(tested).cols);
    // About the origin of this time's own model, offsets cost the rows no digits.
    origin_ = models.origins.col(tested).transpose();
    for (auto row : rows.rowwise()) row.array() -= origin_.head(rows.cols());

    const Range slices = same_neighbourhood(tested);
    const Index time = tested - slices.first;
    for (Index i = 0; i < ceil_div(slices.size(), kModelsAtOnce); ++i) {
      const Range some = slices.part(i, kModelsAtOnce);
      const double* scores = score(models, some, view(rows));
      for (Index slice = some.first; slice < some.last; ++slice) {
        if (std::isnan(models.biases(0, slice))) continue;
        results_.record(fold.split, fold.permutation, slice, time, scores[slice - some.first]);
      }
    }
  }

  const double* score(const Models& models, Range slices, const View<const double>& rows) {
    const Index count = slices.size();
    const auto part = [&](const Matrix& matrix, Index row) {
      return matrix.row(row).segment(slices.first, count).array();
    };
    judge_.fill(0, rows.rows, {&models.biases(0, slices.first), count});
    for (Index k = 1; k < problem_.classes(); ++k) {
      const Index top = (k - 1) * problem_.widest;
      auto biases = biases_.head(count);
      biases = part(models.biases, k);
      for (Index j = 0; j < rows.cols; ++j)
        biases += part(models.weights, top + j) * (origin_[j] - part(models.origins, j));
      judge_.fill(k, rows.rows, {biases_.data(), count});
      multiply(rows, view(models.weights.block(top, slices.first, rows.cols, count)),
               judge_.scores(k, rows.rows, count), {Update::add});
    }
    return judge_.judge(fold.test_labels(count));
  }

  const Problem& problem_;
  Results& results_;
  Judge judge_;
  std::vector<Matrix> rows_;  // Room for the test rows of each slice in a task.
  Vector origin_, biases_ = Vector(kModelsAtOnce);
};

void Generalization::test(Index permutation, Results& results) const {
  const Range slices{0, problem_.slices()};
  const double tests = double(slices.size()) * problem_.times() * problem_.n_splits();
  const double work =
      tests * problem_.most_test_rows * problem_.classes() * (problem_.widest + kElementWork);
  // A permutation's splits are added up in order, so only the observed ones can be shared out.
  const Range splits{0, problem_.n_splits()};
  const Index parts = permutation == kObserved ? splits.size() : 1, times = times_in_task(problem_);
  const auto run = [&](Tester& tester, Index task) {
    const Range own = splits.part(task % parts, splits.size() / parts);
    for (Index split = own.first; split < own.last; ++split) {
      tester.fold.choose(split, permutation);
      tester.test(models_[split], slices.part(task / parts, times));
    }
  };
  const auto make_tester = [&] { return Tester(problem_, results); };
  share_tasks(ceil_div(slices.size(), times) * parts, work, make_tester, run);
}

}  // namespace dafast::detail
