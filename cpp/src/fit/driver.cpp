#include "fit/driver.hpp"

#include "score/scoring.hpp"
#include "statistics/row_pass.hpp"

namespace dafast::detail {
namespace {

Matrix measure_question(const Question& question, const Statistics& s, const RowSource& rows) {
  const bool is_scatter = question.topic != Question::Topic::fourth_moments;
  SecondPass pass;
  pass.kind = is_scatter ? SecondPass::Kind::projected_scatter : SecondPass::Kind::fourth_moments;
  pass.means = to_array(scale_columns(s.means, s.units));
  pass.matrix = to_array(scale_columns(question.matrix, s.units.inverse()));
  pass.class_weights = to_std(question.weights.for_classes(s.classes()));
  const Array sum = rows.measure(pass);
  const Index order = question.matrix.rows();
  require(sum.rows == (is_scatter ? order : 1) && sum.cols == order &&
              Index(sum.values.size()) == sum.rows * sum.cols,
          "the second pass returned the wrong shape");
  return as_matrix(sum);
}

}  // namespace

ClassStatistics DatasetRows::statistics(const Wanted& wanted) const {
  return ClassStatistics(std::make_shared<Statistics>(
      take_statistics(data_, {wanted.per_class, wanted.allow_float32})));
}

/// A scatter is the second pass that projects on every column.
ClassStatistics RevisitedRows::statistics(const Wanted& wanted) const {
  auto s = std::make_shared<Statistics>(known_);
  s->per_class = s->by_class = wanted.per_class;
  s->float32_products = false;
  s->scatters.assign(wanted.per_class ? s->classes() : 1, {});
  require_square_fits(s->features(), s->scatters.size() + 3);
  Question whole{Question::Topic::whitened_scatter,
                 kPooled,
                 Matrix::Identity(s->features(), s->features()),
                 {}};
  for (Index k = 0; k < Index(s->scatters.size()); ++k) {
    whole.weights = wanted.per_class ? ClassWeights{{}, k, 1, 0} : ClassWeights{{}, 0, 0, 1};
    s->scatters[k].square = measure_question(whole, *s, *this);
  }
  return ClassStatistics(std::move(s));
}

void answer(Request request, const RowSource* rows, SharedStatistics& statistics,
            Answers& answers) {
  if (!rows) fail<RowsNeeded>(request.refusal);
  if (request.need == Request::Need::second_passes) {
    for (Question& question : request.questions) {
      Matrix sum = measure_question(question, *statistics, *rows);
      question.matrix.resize(0, 0);
      answers.add({std::move(question), std::move(sum)});
    }
    return;
  }
  const bool by_class = statistics->by_class || request.need == Request::Need::class_scatter;
  SharedStatistics better = rows->statistics({by_class, false}).state();
  require(better->classes() == statistics->classes() &&
              better->features() == statistics->features() && !better->float32_products &&
              (better->by_class || !by_class),
          "the source of rows did not return the statistics that were asked for");
  statistics = std::move(better);
  answers = Answers(true);
}

LinearModel fit_model(SharedStatistics& statistics, const RowSource* rows,
                      const LinearOptions& options, RowGramCache& cache) {
  SharedStatistics cached_for = statistics;
  LinearSolution solution = answer_until_solved(statistics, rows, [&](const Answers& answers) {
    if (std::exchange(cached_for, statistics) != statistics) cache = {};
    return solve_lda(RankPolicy(*statistics, {options.tol}), options, answers, cache);
  });
  solution.record.statistics = statistics;
  return LinearModel(fitted(std::move(solution)));
}

QuadraticModel fit_model(SharedStatistics& statistics, const RowSource* rows,
                         const QuadraticOptions& options, RowGramCache&) {
  QuadraticSolution solution = answer_until_solved(statistics, rows, [&](const Answers& answers) {
    return solve_qda(RankPolicy(*statistics, rank_options(options)), options, answers);
  });
  solution.record.statistics = statistics;
  return QuadraticModel(fitted(std::move(solution)));
}

}  // namespace dafast::detail
