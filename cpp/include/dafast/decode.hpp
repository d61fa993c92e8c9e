// Many cross-validated fits in one call: a model for each time or neighbourhood, in each fold, and
// for each permutation of the labels.
#pragma once

#include <optional>

#include "dafast/folds.hpp"
#include "dafast/outliers.hpp"

namespace dafast {

/// How the data is cut into slices. `Dataset::X` holds the rows and columns of the first time.
/// With neighbourhoods, slice h * n_times + t is neighbourhood h at time t.
struct Slicing {
  Index n_times = 1;
  Index time_stride = 0;  ///< The elements from a value to that of the next time.
  /// Lists of columns. Empty for one list of them all.
  std::vector<Span<const Index>> neighbourhoods = {};
};

struct DecodeOptions {
  /// scikit-learn's scorers of these names. `roc_auc` is for two classes.
  enum class Score : int { accuracy, balanced_accuracy, roc_auc, roc_auc_ovr, neg_log_loss };

  Score score = Score::accuracy;
  bool standardize = false;  ///< Scale each column to unit variance over the training rows.
  bool generalize = false;   ///< Test the model of each time at every time.
  Index n_permutations = 0;
  std::uint64_t seed = 0;
  /// [true, predicted], as for `with_costs`. They bear on the two accuracies alone.
  Array costs = {};
  /// With these, each fit gives no weight to the outliers among its training rows.
  std::optional<OutlierOptions> robust = {};
};

struct Permutations {
  Index count = 0;
  /// count x rows. In permutation p, row i takes the label of row `sources[p * rows + i]`.
  std::vector<Index> sources;
  /// Whether it also takes that row's place in the splits.
  bool move_splits = false;
};

/// Permutations that make a valid test. Labels are exchanged within `groups`, if there are any, and
/// within the test sets if those are stratified. Where such test sets overlap so much that few
/// labels could be exchanged, the splits move with the labels instead.
DAFAST_API Permutations draw_permutations(Span<const std::int32_t> labels,
                                          Span<const std::int32_t> groups,
                                          const std::vector<Split>& splits, Index count,
                                          std::uint64_t seed);

/// One for each column of the scores; NaN where a score is.
struct PValues {
  std::vector<double> uncorrected;
  std::vector<double> corrected;  ///< Against each permutation's highest score.
};

/// `scores` has a row for each split, and `null_scores` a row of means for each permutation. A null
/// score of NaN counts as higher than any other.
DAFAST_API PValues p_values(View<const double> scores, View<const double> null_scores);

struct Decoding {
  /// The first `InvalidInput` or `SingularMatrix` that made a score of a slice NaN.
  struct Failure {
    Index slice;
    std::exception_ptr error;
  };

  /// splits x slices. With `generalize`, column s * n_times + t is slice s tested at time t.
  Array scores;
  Permutations permutations;
  Array null_scores;  ///< For each permutation, the mean of `scores` over the splits.
  PValues p_values;   ///< Empty without permutations.
  std::vector<Failure> failures;
};

/// Fits `model` on each slice of each training set, and scores it on the test set. The rows must be
/// dense, of double or float, and without weights. `data.groups` confine the permutations.
DAFAST_API Decoding decode(const Dataset& data, const Slicing& slicing,
                           const std::vector<Split>& splits, const LinearOptions& model,
                           const DecodeOptions& options = {}, const Execution& execution = {});
DAFAST_API Decoding decode(const Dataset& data, const Slicing& slicing,
                           const std::vector<Split>& splits, const QuadraticOptions& model,
                           const DecodeOptions& options = {}, const Execution& execution = {});

}  // namespace dafast
