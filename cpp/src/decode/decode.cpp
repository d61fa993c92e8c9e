// The loop of a decoding. Models are fitted in batches of slices (batch.hpp), and LDA's
// permutations come from one decomposition where they can (sharing.hpp). Whatever those two cannot
// vouch for gets an ordinary fit (refit.hpp).

#include "decode/generalization.hpp"
#include "decode/sharing.hpp"

namespace dafast {
namespace {

using namespace detail;

/// Fits slices, and records their scores or, given a `Generalization`, hands it their models.
class Fitter {
 public:
  Fitter(const Problem& problem, Results& results, Generalization* generalization)
      : problem_(problem),
        results_(results),
        generalization_(generalization),
        fold_(problem),
        refit_judge_(problem, 1) {
    if (Batch::suits(problem)) batch_.emplace(problem);
  }

  void run(Range slices, Range splits, Range permutations) {
    if (batch_) batch_->load(slices);
    for (Index split = splits.first; split < splits.last; ++split) {
      for (Index p = permutations.first; p < permutations.last; ++p) {
        const bool has_new_rows = fold_.choose(split, p) || p == permutations.first;
        if (batch_) batch_->fit(fold_, has_new_rows);
        generalization_ ? keep_models(slices) : record_scores(slices);
        checkpoint();
      }
      results_.advance(slices.size() * permutations.size());
    }
  }

 private:
  bool is_in_batch(Index lane) const { return batch_ && batch_->has_model(lane); }

  void record_scores(Range slices) {
    const View<const double> scores = batch_ ? batch_->score(fold_) : View<const double>{};
    for (Index slice = slices.first, lane = 0; slice < slices.last; ++slice, ++lane) {
      if (is_in_batch(lane)) {
        for (Index time = 0; time < scores.rows; ++time)
          results_.record(fold_.split, fold_.permutation, slice, time, scores(time, lane));
      } else if (fold_.permutation == kObserved || !results_.is_lost(slice)) {
        refit_and_record(problem_, fold_, slice, refit_judge_, results_);
      }
    }
  }

  void keep_models(Range slices) {
    for (Index slice = slices.first, lane = 0; slice < slices.last; ++slice, ++lane) {
      const auto refit = [&] {
        generalization_->keep(Refit(problem_, fold_, slice), fold_.split, slice);
      };
      if (is_in_batch(lane)) {
        generalization_->keep(*batch_, lane, fold_.split, slice);
      } else if (const auto error = error_of(refit)) {
        generalization_->keep_none(fold_.split, slice);
        results_.fail_model(fold_, slice, error);
      }
    }
  }

  const Problem& problem_;
  Results& results_;
  Generalization* generalization_;
  Fold fold_;
  Judge refit_judge_;
  std::optional<Batch> batch_;
};

/// Fits every slice in every split, under some permutations or under `kObserved` alone.
void fit_slices(const Problem& problem, Range permutations, Results& results,
                Generalization* generalization = nullptr) {
  // Enough permutations to repay reading a batch, and a task that soon ends.
  constexpr Index kBatchPermutations = 256, kOrdinaryPermutations = 8;
  constexpr Index kTasksPerThread = 4;
  const bool in_batches = Batch::suits(problem);
  const Range slices{0, problem.slices()}, splits{0, problem.n_splits()};
  const Index width = in_batches ? Batch::width() : 1, groups = ceil_div(slices.size(), width);
  const double work =
      ordinary_fit_work(problem) * slices.size() * splits.size() * permutations.size();

  // A permutation's splits are added up in order, so only the observed ones can be shared out.
  const bool is_observed = permutations.first == kObserved;
  const Range shared = is_observed ? splits : permutations;
  // Reading a batch takes as long as all its splits, so that is repeated only for idle threads.
  const Index tasks = threads_for(work) * (is_observed && in_batches ? 1 : kTasksPerThread);
  Index size = ceil_div(shared.size(), ceil_div(tasks, groups));
  if (!is_observed) size = std::min(size, in_batches ? kBatchPermutations : kOrdinaryPermutations);
  const Index parts = ceil_div(shared.size(), size);

  const auto run = [&](Fitter& fitter, Index task) {
    const Range part = shared.part(task % parts, size);
    fitter.run(slices.part(task / parts, width), is_observed ? part : splits,
               is_observed ? permutations : part);
  };
  share_tasks(groups * parts, work, [&] { return Fitter(problem, results, generalization); }, run);
}

Decoding decode_with(const Dataset& data, const Slicing& slicing, const std::vector<Split>& splits,
                     const Problem::Model& model, const DecodeOptions& options,
                     const Execution& execution) {
  const Scope scope(execution);
  Problem problem(data, slicing, splits, model, options);
  Results results(problem);
  const Index count = problem.permutations.count;
  if (options.generalize && problem.linear()) {
    Generalization generalization(problem);
    for (Index p = kObserved; p < count; ++p) {
      fit_slices(problem, {p, p + 1}, results, &generalization);
      generalization.test(p, results);
    }
  } else {
    fit_slices(problem, {kObserved, 0}, results);
    if (suits_sharing(problem)) {
      permute_by_sharing(problem, results);
    } else if (count > 0) {
      fit_slices(problem, {0, count}, results);
    }
  }
  Decoding decoding = results.finish();
  decoding.permutations = std::move(problem.permutations);
  return decoding;
}

}  // namespace

Decoding decode(const Dataset& data, const Slicing& slicing, const std::vector<Split>& splits,
                const LinearOptions& model, const DecodeOptions& options,
                const Execution& execution) {
  return decode_with(data, slicing, splits, model, options, execution);
}

Decoding decode(const Dataset& data, const Slicing& slicing, const std::vector<Split>& splits,
                const QuadraticOptions& model, const DecodeOptions& options,
                const Execution& execution) {
  return decode_with(data, slicing, splits, model, options, execution);
}

}  // namespace dafast
