// The most probable classes of each row, a batch at a time.

#include "rows/precision.hpp"
#include "score/batches.hpp"

namespace dafast::detail {
namespace {

template <class T>
struct Contender {
  T score;
  Index label;

  /// Whether it ranks above the other. Of equal scores, the first class does.
  bool operator<(const Contender& other) const {
    return score > other.score || (score == other.score && label < other.label);
  }
};

/// For each lane in turn, its `count` highest scores, descending. None may be NaN.
template <class T>
std::vector<Contender<T>> highest_by_heaps(const kernels::Panel<T>& panel, Index count) {
  const View<T> scores = view_of(panel);
  // Each lane has a heap, with the weakest on top. Few classes beat that.
  std::vector<Contender<T>> heaps(panel.lanes * count);
  std::vector<T> to_beat(panel.lanes);
  for (Index i = 0; i < panel.lanes; ++i) {
    Contender<T>* heap = &heaps[i * count];
    for (Index k = 0; k < count; ++k) heap[k] = {scores(k, i), k};
    std::make_heap(heap, heap + count);
    to_beat[i] = heap->score;
  }
  for (Index k = count; k < panel.rows; ++k) {
    const T* of_class = &scores(k, 0);
    for (Index i = 0; i < panel.lanes; ++i) {
      if (of_class[i] <= to_beat[i]) continue;
      Contender<T>* heap = &heaps[i * count];
      std::pop_heap(heap, heap + count);
      heap[count - 1] = {of_class[i], k};
      std::push_heap(heap, heap + count);
      to_beat[i] = heap->score;
    }
  }
  for (Index i = 0; i < panel.lanes; ++i)
    std::sort_heap(&heaps[i * count], &heaps[i * count] + count);
  return heaps;
}

/// The same, by a pass over the classes for each place. Empty if one of those scores is not finite.
template <class T>
std::vector<Contender<T>> highest_by_passes(const kernels::Panel<T>& panel, Index count) {
  const View<T> scores = view_of(panel);
  std::vector<Contender<T>> top(panel.lanes * count);
  std::vector<std::int64_t> best(panel.lanes);
  Index places = 0;
  for (; places < count && loops_for<T>().argmax(panel, best.data()); ++places) {
    for (Index i = 0; i < panel.lanes; ++i)
      top[i * count + places] = {std::exchange(scores(best[i], i), -kInfinity), best[i]};
  }
  for (Index i = 0; i < panel.lanes; ++i) {
    for (const auto& [score, label] : Span(&top[i * count], places)) scores(label, i) = score;
  }
  if (places < count) top.clear();
  return top;
}

/// Fills the results from row `first` on. Returns false if a row's scores were not finite.
template <class T>
bool write_top(const kernels::Panel<T>& scores, const View<std::int64_t>& labels,
               const Output& probabilities, Index first) {
  // Heaps mispredict a branch for each class that enters. Up to here, passes cost less than that.
  constexpr Index kMostClassesForPasses = 1000;
  // The scores rank the classes, since the probabilities of distant ones are all zero.
  const Index count = labels.cols;
  std::vector<Contender<T>> top;
  if (scores.rows <= kMostClassesForPasses) top = highest_by_passes(scores, count);
  if (top.empty()) {
    if (!is_decided(scores)) return false;
    top = highest_by_heaps(scores, count);
  }
  loops_for<T>().softmax(scores, false);
  MatrixOf<T> chances(scores.lanes, count);
  for (Index i = 0; i < scores.lanes; ++i) {
    for (Index place = 0; place < count; ++place) {
      const Index label = top[i * count + place].label;
      labels(first + i, place) = label;
      chances(i, place) = view_of(scores)(label, i);
    }
  }
  return write(view(chances), probabilities, first, 0);
}

/// The same for one row whose scores lie side by side, by a search along them for each place.
/// Returns false also if the lead is a close call, or another place a tie.
bool find_top(Span<float> scores, const View<std::int64_t>& labels, Span<float> chances) {
  const kernels::Loops<float>& loops = loops_for<float>();
  for (Index place = 0; place < labels.cols; ++place) {
    const kernels::Leader<float> leader = loops.find_leader(scores.data, scores.size);
    if (place == 0 ? float32::is_close_call(leader) : leader.score == leader.second) return false;
    labels(0, place) = leader.position;
    chances[place] = std::exchange(scores[leader.position], -kInfinity);
  }
  for (Index place = 0; place < labels.cols; ++place) scores[labels(0, place)] = chances[place];

  Eigen::Map<VectorOf<float>> odds(scores.data, scores.size);
  odds = chances[0] - odds;
  kernels::Activation<float> decay{};
  decay.function = kernels::Function::decay;
  decay.gamma = 1;
  if (!loops.activate({scores.data, scores.size, 1, scores.size}, decay)) return false;
  const float total = odds.sum();
  for (Index place = 0; place < labels.cols; ++place)
    chances[place] = odds[labels(0, place)] / total;
  return true;
}

}  // namespace

void rank_classes(const Scorer& scorer, const Input& X, const View<std::int64_t>& labels,
                  const Output& probabilities) {
  require(labels.cols >= 1 && labels.cols <= scorer.outputs(), "k is ", labels.cols,
          "; it must lie between 1 and the number of classes, ", scorer.outputs());
  require(labels.rows == X.rows, "the labels have ", labels.rows, " rows but X has ", X.rows);
  check_shape(probabilities, X.rows, labels.cols);
  const auto exact = [&](const kernels::Panel<double>& scores, Index first) {
    return write_top(scores, labels, probabilities, first);
  };
  // Close calls for the lead are scored again, so that the first class is that of `predict`.
  const auto rounded = [&](const kernels::Panel<float>& scores, Index first) {
    std::vector<std::int64_t> marks(scores.lanes);
    loops_for<float>().mark_close_calls(scores, float32::kCloseCall, float32::kCloseShare,
                                        marks.data());
    if (!write_top(scores, labels, probabilities, first)) return false;
    for (Index i = 0; i < scores.lanes; ++i) {
      if (marks[i] < 0 && !score_exactly(scorer, X, first + i, 1, exact)) return false;
    }
    return true;
  };
  const auto row_by_row = [&](const View<float>& scores, Index first) {
    VectorOf<float> chances(labels.cols);
    for (Index i = 0, row = first; i < scores.rows; ++i, ++row) {
      if (find_top({&scores(i, 0), scores.cols}, row_range(labels, row, 1),
                   {chances.data(), chances.size()})) {
        write(view(chances.data(), 1, chances.size()), probabilities, row, 0);
      } else if (!score_exactly(scorer, X, row, 1, exact)) {
        return false;
      }
    }
    return true;
  };
  // With fewer classes or more places, the searches cost more than rows in place save.
  constexpr Index kFewestClasses = 128, kMostPlaces = 16;
  const bool in_float32 = probabilities.scalar == Scalar::float32;
  const bool suits_searches = scorer.outputs() >= kFewestClasses && labels.cols <= kMostPlaces;
  if (in_float32 && suits_searches && scorer.use_in_place(X, row_by_row)) return;
  score_batches(scorer, X, in_float32, EitherPrecision{exact, rounded});
}

}  // namespace dafast::detail
