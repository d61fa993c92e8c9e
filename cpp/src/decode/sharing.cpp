#include "decode/sharing.hpp"

#include <bitset>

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
  Labellings(const Problem& problem, Index split_number, Range numbers, Fold& fold)
      : split(split_number),
        permutations(numbers),
        counts(Buffer<double>::zeros(problem.classes() * kBlock)),
        log_priors(Buffer<double>::zeros(problem.classes() * kBlock)),
        members(problem.classes() - 1),
        test_labels_(problem.splits[split].test.size * kBlock) {
    const ShortcutRules rules(problem);
    const bool is_pooled = SharedFold::suits_pooling(problem);
    for (Index lane = 0; lane < numbers.size(); ++lane) {
      fold.choose(split, numbers.first + lane);
      for (const Index row : fold.train) counts.data()[fold.labels[row] * kBlock + lane] += 1;
      list_members(fold, is_pooled, lane);
      for (Index k = 0; k < problem.classes(); ++k)
        log_priors.data()[k * kBlock + lane] = rules.log_prior(k, counts.data()[k * kBlock + lane]);
      for (std::size_t i = 0; i < fold.test.size(); ++i)
        test_labels_[i * kBlock + lane] = fold.labels[fold.test[i]];
    }
    training_rows = fold.train.size();
  }

  View<const std::int32_t> test_labels() const {
    const Index rows = test_labels_.size() / kBlock;
    return padded_view(test_labels_.data(), rows, permutations.size(), kBlock);
  }

  Index split, training_rows = 0;
  Range permutations;
  Buffer<double> counts, log_priors;  ///< Standard panels, with a row for each class.
  /// If the sums are pooled, of the test rows among all. Otherwise among the training rows.
  Members members;

 private:
  void list_members(const Fold& fold, bool is_pooled, Index lane) {
    const Indices& rows = is_pooled ? fold.test : fold.train;
    const Index among = is_pooled ? fold.labels.size() : rows.size();
    listed_.assign(members.size(), 0);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Index k = fold.labels[rows[i]] - 1;
      if (k < 0) continue;
      const std::size_t first = listed_[k]++ * kBlock;
      if (first == members[k].size()) members[k].resize(first + kBlock, among * kStripColumns);
      members[k][first + lane] = (is_pooled ? rows[i] : i) * kStripColumns;
    }
  }

  std::vector<std::int32_t> test_labels_;
  Indices listed_;  // The members of each class so far, in one lane.
};

/// Block after block, and in each the splits that are permuted together.
using Blocks = Span<const std::optional<Labellings>>;
/// A bit for each permutation of a block.
using Lanes = std::uint32_t;
static_assert(kBlock <= 32);

class Permuter {
 public:
  Permuter(const Problem& problem, Range splits, Results& results)
      : problem_(problem),
        splits_(splits),
        results_(results),
        fold_(problem),
        judge_(problem, kBlock),
        shared_(splits.size()),
        weights_(Buffer<double>::zeros((problem.classes() - 1) * problem.widest * kBlock)),
        biases_(problem.classes() * kBlock),
        scratch_(kernels::permuted_scratch(problem.widest, problem.classes()) * kBlock) {
    if (SharedFold::suits_pooling(problem)) pooled_.emplace(problem);
  }

  /// Records what scores it can. For each of `blocks`, sets `left` to the others.
  void run(Index slice, Blocks blocks, Lanes* left) {
    share_folds(slice);
    for (Index first = 0; first < blocks.size; first += splits_.size()) {
      for (Index i = 0; pooled_ && i < splits_.size(); ++i)
        pooled_->add(i, blocks[first + i]->members, blocks[first]->permutations.size());
      for (Index i = 0; i < splits_.size(); ++i)
        left[first + i] = record(slice, shared_[i].get(), *blocks[first + i]);
    }
  }

 private:
  void share_folds(Index slice) {
    // The values of a slice may lie far apart, so several splits read one copy.
    const Matrix copy = pooled_ ? read_matrix(problem_.slice(slice)) : Matrix();
    const Input X = pooled_ ? Input(view(copy)) : problem_.slice(slice);
    if (pooled_) pooled_->load(copy);
    for (Index i = 0; i < splits_.size(); ++i) {
      fold_.choose(splits_.first + i, kObserved);
      shared_[i].reset();
      shared_[i] = SharedFold::of(problem_, fold_, X);
      if (pooled_ && shared_[i] && !pooled_->set_split(fold_, shared_[i]->scale))
        shared_[i].reset();
    }
  }

  /// Returns the permutations that have no score yet.
  Lanes record(Index slice, const SharedFold* shared, const Labellings& block) {
    const double* scores = shared ? score(*shared, block) : nullptr;
    const double* last_biases = biases_.data() + (problem_.classes() - 1) * kBlock;
    Lanes left = 0;
    Index recorded = 0;
    for (Index lane = 0; lane < block.permutations.size(); ++lane) {
      if (!scores || std::isnan(last_biases[lane])) {
        left |= Lanes{1} << lane;
        continue;
      }
      results_.record(block.split, block.permutations.first + lane, slice, 0, scores[lane]);
      ++recorded;
    }
    results_.advance(recorded);
    return left;
  }

  const double* score(const SharedFold& shared, const Labellings& block) {
    const Index rank = shared.rank(), classes = problem_.classes();
    const Index lanes = block.permutations.size(), rows = shared.test.rows();
    if (pooled_) {
      pooled_->of_training_rows(block.split, block.counts.data(), weights_.data());
    } else {
      shared.training->sum(block.members, lanes, weights_.data());
    }

    kernels::PermutedFit fit;
    fit.rank = rank;
    fit.classes = classes;
    fit.divisor = ShortcutRules(problem_).divisor(block.training_rows);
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
      const auto weights = standard_panel(weights_.data() + (k - 1) * rank * kBlock, rank, lanes);
      multiply(view(shared.test), weights, judge_.scores(k, rows, lanes), {Update::add});
    }
    return judge_.judge(block.test_labels());
  }

  const Problem& problem_;
  const Range splits_;
  Results& results_;
  Fold fold_;
  Judge judge_;
  std::optional<PooledSums> pooled_;
  std::vector<std::unique_ptr<const SharedFold>> shared_;  // Null where ordinary fits are needed.
  Buffer<double> weights_, biases_, scratch_;
};

/// Gives an ordinary fit to each permutation that `left` marks, in the blocks of slice after slice.
void refit_the_rest(const Problem& problem, Range splits, Blocks blocks,
                    const std::vector<Lanes>& left, Results& results) {
  double count = 0;
  for (const Lanes lanes : left) count += std::bitset<kBlock>(lanes).count();
  if (count == 0) return;
  const auto make_worker = [&] { return std::pair(Fold(problem), Judge(problem, 1)); };
  // A task is one permutation of one slice, whose splits must be added up in order.
  const auto refit = [&](std::pair<Fold, Judge>& worker, Index task) {
    auto& [fold, judge] = worker;
    const Index first = task / kBlock * splits.size(), lane = task % kBlock;
    for (Index i = first; i < first + splits.size(); ++i) {
      if ((left[i] >> lane & 1) == 0) continue;
      const Labellings& block = *blocks[i % blocks.size];
      fold.choose(block.split, block.permutations.first + lane);
      refit_and_record(problem, fold, i / blocks.size, judge, results);
      results.advance(1);
    }
  };
  const Index tasks = left.size() / splits.size() * kBlock;
  share_tasks(tasks, count * ordinary_fit_work(problem), make_worker, refit);
}

/// Records the scores of some permutations in some splits.
void permute(const Problem& problem, Range splits, Range permutations, Results& results) {
  const Range numbers{0, ceil_div(permutations.size(), kBlock)};
  const Index each = splits.size();
  std::vector<std::optional<Labellings>> blocks(numbers.size() * each);
  const double labels = double(permutations.size()) * problem.rows() * each;
  const auto make_fold = [&] { return Fold(problem); };
  share_tasks(blocks.size(), 4 * kElementWork * labels, make_fold, [&](Fold& fold, Index i) {
    blocks[i].emplace(problem, splits.first + i % each, permutations.part(i / each, kBlock), fold);
  });

  // With fewer slices than threads, several decompose the same one.
  const double work = labels * problem.slices() * problem.classes() * problem.widest;
  const Index size = ceil_div(numbers.size(), ceil_div(threads_for(work), problem.slices()));
  const Index parts = ceil_div(numbers.size(), size);
  std::vector<Lanes> left(problem.slices() * blocks.size());
  const auto make_permuter = [&] { return Permuter(problem, splits, results); };
  share_tasks(problem.slices() * parts, work, make_permuter, [&](Permuter& permuter, Index i) {
    const Index slice = i / parts;
    if (results.is_lost(slice)) return;
    const Range own = numbers.part(i % parts, size);
    permuter.run(slice, {&blocks[own.first * each], own.size() * each},
                 &left[slice * blocks.size() + own.first * each]);
  });
  refit_the_rest(problem, splits, blocks, left, results);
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
  const Index together = SharedFold::suits_pooling(problem) ? problem.n_splits() : 1;
  for (Index split = 0; split < problem.n_splits(); split += together) {
    for (Index i = 0; i < ceil_div(all.size(), kHeld); ++i)
      permute(problem, {split, split + together}, all.part(i, kHeld), results);
  }
}

}  // namespace dafast::detail
