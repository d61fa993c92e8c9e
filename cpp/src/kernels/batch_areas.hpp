// Areas under ROC curves, one in each lane.
//
// Rounding to float32 never reverses two scores. So where it leaves no tie, twice as many lanes
// give the same areas.
#pragma once

#include "kernels/batch_algebra.hpp"

namespace dafast::kernels::batch {
namespace {

/// The scores of one vector of models, rounded to T, and parted by their rows' labels. NaN fills up
/// a lane that has fewer than another.
template <class T>
class Sides {
 public:
  static constexpr int N = kWidth<T>;
  using Counts = Vec<Integer<T>>;

  Sides(const Ranking& ranking, Index first)
      : ranking_(ranking),
        first_(first),
        rows_(ranking.scores.rows),
        lanes_(lesser(N, ranking.scores.lanes - first)),
        members_(reinterpret_cast<Vec<T>*>(ranking.scratch)),
        others_(members_ + rows_) {
    if (ranking.label_lane == 0) {
      part_together();
    } else {
      part_each_lane();
    }
  }

  /// In float32, returns false and adds nothing if there is a tie.
  bool add_areas(double weight, double* areas) const {
    Counts above{}, at_least{};
    count_wins(above, at_least);
    for (Index lane = 0; lane < lanes_ && sizeof(T) == 4; ++lane) {
      if (above[lane] != at_least[lane]) return false;
    }
    for (Index lane = 0; lane < lanes_; ++lane) {
      const double pairs = double(counts_[lane]) * (rows_ - counts_[lane]);
      areas[first_ + lane] += weight * ((above[lane] + at_least[lane]) / (2 * pairs));
    }
    return true;
  }

 private:
  Vec<T> scores_of(Index row) const {
    return load_as<T, N>(ranking_.scores.data + row * ranking_.scores.stride + first_);
  }

  void part_together() {
    // Writing each score to both sides spares a branch that the labels would make unpredictable.
    Index count = 0;
    for (Index i = 0; i < rows_; ++i) {
      members_[count] = others_[i - count] = scores_of(i);
      count += ranking_.labels[i * ranking_.label_row] == ranking_.positive;
    }
    counts_ = Counts{} + Integer<T>(count);
    fewest_ = most_ = count;
  }

  void part_each_lane() {
    using Labels = Vec<std::int32_t, N>;
    T* const sides = reinterpret_cast<T*>(members_);
    const std::int32_t* labels = ranking_.labels + first_;
    Labels members{}, others = Labels{} + std::int32_t(rows_);
    for (Index i = 0, rows = rows_; i < rows; ++i, labels += ranking_.label_row) {
      const Labels is_member = load<std::int32_t, N>(labels) == ranking_.positive;  // -1 or 0.
      const Labels places = (is_member ? members : others) * N;
      members -= is_member;
      others += is_member + 1;
      const Vec<T> scores = scores_of(i);
      DAFAST_UNROLL
      for (int lane = 0; lane < N; ++lane) sides[places[lane] + lane] = scores[lane];
    }
    counts_ = __builtin_convertvector(members, Counts);
    fewest_ = most_ = counts_[0];
    for (Index lane = 0; lane < lanes_; ++lane) {
      fewest_ = lesser(fewest_, counts_[lane]);
      most_ = counts_[lane] > most_ ? counts_[lane] : most_;
    }
    for (Index lane = 0; lane < lanes_ && fewest_ < most_; ++lane) {
      for (Index i = counts_[lane]; i < most_; ++i) members_[i][lane] = __builtin_nan("");
      for (Index i = rows_ - counts_[lane]; i < rows_ - fewest_; ++i)
        others_[i][lane] = __builtin_nan("");
    }
  }

  /// Counts the pairs in which the member's score is above the other's, and at least that.
  DAFAST_INLINE void count_wins(Counts& above, Counts& at_least) const {
    constexpr int kRows = 4;  // That share a pass over the others.
    for (Index first = 0; first < most_; first += kRows) {
      with_constant<kRows>(most_ - first, [&](auto rows) {
        for (Index j = 0; j < rows_ - fewest_; ++j) {
          Counts greater{}, not_less{};  // A comparison gives -1 where it holds.
          DAFAST_UNROLL
          for (int i = 0; i < decltype(rows)::value; ++i) {
            greater += members_[first + i] > others_[j];
            not_less += members_[first + i] >= others_[j];
          }
          above -= greater;
          at_least -= not_less;
        }
      });
    }
  }

  const Ranking& ranking_;
  const Index first_, rows_, lanes_;
  Vec<T>* const members_;
  Vec<T>* const others_;
  Counts counts_;        // Of each lane's members.
  Index fewest_, most_;  // Of those.
};

void add_areas(const Ranking& ranking, double weight, double* areas) {
  const Index lanes = ranking.scores.lanes;
  for (Index first = 0; first < lanes; first += 2 * kLanes) {
    const bool has_two_halves = first + kLanes < lanes;
    if (has_two_halves && Sides<float>(ranking, first).add_areas(weight, areas)) continue;
    Sides<double>(ranking, first).add_areas(weight, areas);
    if (has_two_halves) Sides<double>(ranking, first + kLanes).add_areas(weight, areas);
  }
}

}  // namespace
}  // namespace dafast::kernels::batch
