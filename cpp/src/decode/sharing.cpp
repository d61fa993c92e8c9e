#include "decode/sharing.hpp"

#include "decode/refit.hpp"
#include "decode/shared_fold.hpp"
#include "decode/shortcuts.hpp"

namespace dafast::detail {
namespace {

/// The permutations of a block, which each have a lane of its standard panels.
constexpr Index kBlock = kPanel<double>;

using kernels::kStripColumns;

/// A block of permutations of one split, in the form that every slice uses.
class Labellings {
 public:
  /// `fold` is set to each of the permutations in turn.
  Labellings(const Problem& problem, Index split, Range numbers, Fold& fold)
      : permutations(numbers),
        counts(Buffer<double>::zeros(problem.classes() * kBlock)),
        log_priors(Buffer<double>::zeros(problem.classes() * kBlock)),
        members(problem.classes()),
        test_labels_(problem.splits[split].test.size * kBlock) {
    const ShortcutRules rules(problem);
    for (Index lane = 0; lane < numbers.size(); ++lane) {
      fold.choose(split, numbers.first + lane);
      const Index rows = fold.train.size();
      for (Index i = 0; i < rows; ++i) {
        const Index k = fold.labels[fold.train[i]];
        const std::size_t place = counts.data()[k * kBlock + lane]++ * kBlock + lane;
        if (k == 0) continue;
        if (place >= members[k].size())
          members[k].resize(place - lane + kBlock, rows * kStripColumns);
        members[k][place] = i * kStripColumns;
      }
      for (Index k = 0; k < problem.classes(); ++k)
        log_priors.data()[k * kBlock + lane] = rules.log_prior(k, counts.data()[k * kBlock + lane]);
      for (std::size_t i = 0; i < fold.test.size(); ++i)
        test_labels_[i * kBlock + lane] = fold.labels[fold.test[i]];
    }
  }

  View<const std::int32_t> test_labels() const {
    const Index rows = test_labels_.size() / kBlock;
    return padded_view(test_labels_.data(), rows, permutations.size(), kBlock);
  }

  Range permutations;
  Buffer<double> counts, log_priors;  ///< Standard panels, with a row for each class.
  /// For each class but the first, the offsets of `ChosenRows` among the training rows. Where a
  /// permutation has fewer than another, the row after the last makes up the number.
  std::vector<std::vector<std::int32_t>> members;

 private:
  std::vector<std::int32_t> test_labels_;
};

class Permuter {
 public:
  Permuter(const Problem& problem, Results& results)
      : problem_(problem),
        results_(results),
        fold_(problem),
        judge_(problem, kBlock),
        weights_(Buffer<double>::zeros((problem.classes() - 1) * problem.widest * kBlock)),
        biases_(problem.classes() * kBlock),
        scratch_(kernels::permuted_scratch(problem.widest, problem.classes()) * kBlock) {}

  /// Records what scores it can, and calls leave(permutation) for each of the others.
  template <class Leave>
  void run(Index split, Index slice, Span<const std::optional<Labellings>> blocks,
           const Leave& leave) {
    fold_.choose(split, kObserved);
    const auto shared = SharedFold::of(problem_, fold_, slice);
    const double* last_biases = biases_.data() + (problem_.classes() - 1) * kBlock;
    for (const std::optional<Labellings>& block : blocks) {
      const double* scores = shared ? score(*shared, *block) : nullptr;
      Index recorded = 0;
      for (Index lane = 0; lane < block->permutations.size(); ++lane) {
        const Index permutation = block->permutations.first + lane;
        if (!scores || std::isnan(last_biases[lane])) {
          leave(permutation);
          continue;
        }
        results_.record(split, permutation, slice, 0, scores[lane]);
        ++recorded;
      }
      results_.advance(recorded);
    }
  }

 private:
  const double* score(const SharedFold& shared, const Labellings& block) {
    const Index rank = shared.rank(), classes = problem_.classes();
    const Index lanes = block.permutations.size(), rows = shared.test().rows();
    const auto weights_of = [&](Index k) {
      return standard_panel(weights_.data() + (k - 1) * rank * kBlock, rank, lanes);
    };
    for (Index k = 1; k < classes; ++k) {
      loops_.sum_chosen(shared.training_rows(block.members[k]),
                        {weights_of(k).data, kBlock, rank, lanes});
    }

    kernels::PermutedFit fit;
    fit.rank = rank;
    fit.classes = classes;
    fit.divisor = ShortcutRules(problem_).divisor(fold_.train.size());
    fit.amount = problem_.shrinkage().amount;
    fit.lanes = lanes;
    fit.counts = block.counts.data();
    fit.log_priors = block.log_priors.data();
    fit.scratch = scratch_.data();
    fit.weights = weights_.data();
    fit.biases = biases_.data();
    shared.fit(fit);

    for (Index k = 0; k < classes; ++k) {
      judge_.fill(k, rows, {biases_.data() + k * kBlock, lanes});
      if (k == 0) continue;
      multiply(view(shared.test()), weights_of(k), judge_.scores(k, rows, lanes), {Update::add});
    }
    return judge_.judge(block.test_labels());
  }

  const Problem& problem_;
  Results& results_;
  const kernels::BatchLoops& loops_ = *kernels::active().batches;
  Fold fold_;
  Judge judge_;
  Buffer<double> weights_, biases_, scratch_;
};

/// Gives an ordinary fit to each permutation of each slice that `is_left` marks.
void refit_the_rest(const Problem& problem, Index split, Range permutations,
                    const std::vector<char>& is_left, Results& results) {
  const Index count = std::count(is_left.begin(), is_left.end(), true);
  if (count == 0) return;
  const auto make_worker = [&] { return std::pair(Fold(problem), Judge(problem, 1)); };
  const auto refit = [&](std::pair<Fold, Judge>& worker, Index i) {
    if (!is_left[i]) return;
    auto& [fold, judge] = worker;
    fold.choose(split, permutations.first + i % permutations.size());
    refit_and_record(problem, fold, i / permutations.size(), judge, results);
    results.advance(1);
  };
  share_tasks(is_left.size(), count * ordinary_fit_work(problem), make_worker, refit);
}

/// Records the scores of some permutations of one split.
void permute_split(const Problem& problem, Index split, Range permutations, Results& results) {
  const Range numbers{0, ceil_div(permutations.size(), kBlock)};
  std::vector<std::optional<Labellings>> blocks(numbers.size());
  const double labels = double(permutations.size()) * problem.rows();
  const auto make_fold = [&] { return Fold(problem); };
  share_tasks(numbers.size(), 4 * kElementWork * labels, make_fold, [&](Fold& fold, Index i) {
    blocks[i].emplace(problem, split, permutations.part(i, kBlock), fold);
  });

  // With fewer slices than threads, several decompose the same one.
  const double work = labels * problem.slices() * problem.classes() * problem.widest;
  const Index size = ceil_div(numbers.size(), ceil_div(threads_for(work), problem.slices()));
  const Index parts = ceil_div(numbers.size(), size);
  std::vector<char> is_left(problem.slices() * permutations.size());
  const auto make_permuter = [&] { return Permuter(problem, results); };
  share_tasks(problem.slices() * parts, work, make_permuter, [&](Permuter& permuter, Index i) {
    const Index slice = i / parts;
    if (results.is_lost(slice)) return;
    const Range own = numbers.part(i % parts, size);
    permuter.run(split, slice, {blocks.data() + own.first, own.size()}, [&](Index permutation) {
      is_left[slice * permutations.size() + permutation - permutations.first] = true;
    });
  });
  refit_the_rest(problem, split, permutations, is_left, results);
}

}  // namespace

bool suits_sharing(const Problem& problem) {
  constexpr Index kFewestPermutations = 16;  // A decomposition costs a few ordinary fits.
  constexpr double kMostBytes = 128 << 20;   // Of a slice, or a block's scores, in float64.
  return SharedFold::suits(problem) && !problem.options.generalize &&
         !problem.permutations.move_splits && problem.permutations.count >= kFewestPermutations &&
         8.0 * problem.rows() * std::max(problem.widest, kBlock * problem.classes()) <= kMostBytes;
}

void permute_by_sharing(const Problem& problem, Results& results) {
  // The permutations that share a decomposition, which is then a small part of their cost.
  constexpr Index kHeld = 42 * kBlock;
  const Range all{0, problem.permutations.count};
  for (Index split = 0; split < problem.n_splits(); ++split) {
    for (Index i = 0; i < ceil_div(all.size(), kHeld); ++i)
      permute_split(problem, split, all.part(i, kHeld), results);
  }
}

}  // namespace dafast::detail
