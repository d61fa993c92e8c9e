// A model on as many slices at once as a vector has lanes. Its memory is allocated once.
#pragma once

#include "decode/judge.hpp"
#include "decode/leading_axes.hpp"
#include "decode/relations.hpp"
#include "decode/shortcuts.hpp"
#include "kernels/batches.hpp"

namespace dafast::detail {

class Batch {
 public:
  /// Whether this route can fit the problem's model, and is the faster for its shape.
  static bool suits(const Problem& problem);
  static Index width() { return kernels::active().batches->width; }

  explicit Batch(const Problem& problem);

  /// Reads up to `width` slices. They take the lanes in order.
  void load(Range slices);
  /// `has_new_rows` must be true unless the last fit since `load` had the same training rows.
  void fit(const Fold& fold, bool has_new_rows);
  /// Whether the last fit gave a lane its model. If not, it needs an ordinary fit.
  bool has_model(Index lane) const { return !std::isnan(biases()(problem_.classes() - 1, lane)); }
  /// A row for each of the problem's tests, and a column for each lane. A lane that has lost its
  /// model by then has no scores.
  View<const double> score(const Fold& fold);

  // The class scores of each lane's LDA, less the part that all classes share.
  View<const double> origins() const { return lanes_of(origins_, order_); }
  View<const double> biases() const { return lanes_of(biases_, problem_.classes()); }
  /// For any class but the first, whose weights are zero.
  View<const double> weights(Index k) const {
    return view(weights_.data() + (k - 1) * order_ * width_, order_, width_);
  }

 private:
  View<double> lanes_of(const Buffer<double>& values, Index entries) const {
    return view(values.data(), entries, width_);
  }
  kernels::BatchRows rows_of(Span<const Index> list) const {
    return {rows_.data(), order_, list.data, list.size};
  }
  /// A lane without a slice repeats the last.
  Index slice_of(Index lane) const { return std::min(slices_.first + lane, slices_.last - 1); }
  void locate(std::optional<Index> time);
  template <class T>
  void take_origins(const T* data);
  template <class T>
  void read(const T* data, Span<const Index> rows, double* out) const;
  void refuse(Index lane) {
    lanes_of(biases_, problem_.classes())(problem_.classes() - 1, lane) = kNoScore;
  }
  Index count_models() const;
  void drop_axes();
  kernels::BatchRows test_rows_at(const Fold& fold, Index time);
  double* training_moments(Index split) const;
  void take_moments();
  void set_least_scatters();
  void sort_by_class(const Fold& fold);
  void measure_errors(const Fold& fold);
  double class_weight(Index k, double count, double divisor) const;
  void describe_model();
  void describe(const Fold& fold);
  double squares_of(Index column, Index lane) const;
  double magnitude(Index column, Index lane) const;

  const Problem& problem_;
  const ShortcutRules rules_;
  const kernels::BatchLoops& loops_ = *kernels::active().batches;
  const Index width_ = loops_.width;
  const kernels::BatchModel& model_;
  const bool needs_class_scatter_;
  /// Whether the moments of every split are held, since those of the test sets add up to the whole.
  const bool holds_all_splits_;
  Judge judge_;
  std::optional<LeadingAxes> leading_axes_;
  std::optional<Relations> relations_;

  Range slices_{0, 0};
  Index order_ = 0;  // The columns of the widest of them, padded.
  Indices offsets_;  // Of each column and lane, from the start of a row of X.
  // Arrays of entries, as kernels/batches.hpp describes them.
  Buffer<double> rows_, origins_, columns_, least_scatter_, errors_;
  Buffer<double> whole_moments_, training_moments_, scratch_, weights_, means_, biases_;
  Buffer<double> test_rows_, scores_;
  kernels::BatchFit fit_{};
  bool has_errors_ = false;
  bool needs_errors_ = false;  // Whether some fold of these slices has needed them.

  const Indices all_rows_;
  Indices by_class_, starts_;
  std::vector<double> log_priors_, class_weights_;
};

}  // namespace dafast::detail
