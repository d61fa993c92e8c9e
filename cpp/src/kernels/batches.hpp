// The hot loops of many small fits. Each lane of a vector holds a problem of its own.
//
// Here an "entry" is `BatchLoops::width` numbers, one for each problem. Arrays of entries start on
// a cache line.
#pragma once

#include "kernels/kernels.hpp"

namespace dafast::kernels {

/// The side of the register tile. Matrices are padded to a multiple of it.
constexpr Index kBatchTile = 3;
/// The rows that are packed for one step of a scatter: few enough to stay near the processor.
constexpr Index kBatchDepth = 62;

static constexpr Index padded_order(Index order) {
  return (order + kBatchTile - 1) / kBatchTile * kBatchTile;
}

/// Some rows of a matrix that has `order` entries in each.
struct BatchRows {
  const double* data;
  Index order;
  const Index* list;
  Index count;
};

enum class BatchRule : int { fixed, ledoit_wolf_per_class, ledoit_wolf, oas };

/// One model on the same labelled rows of several slices. A column of zeros is left out.
struct BatchFit {
  BatchRows training;   ///< In the order of their classes.
  const Index* starts;  ///< Where each class begins among them, then the end.
  Index classes;
  const double* log_priors;
  const double* columns;  ///< One entry: the number of columns, without the padding.

  /// LDA's covariance before shrinkage is the sum of the class scatters, each times its weight,
  /// over `divisor`. A class of QDA has its scatter times its weight, plus `pooling` times their
  /// plain sum over `divisor`.
  double divisor, pooling;
  const double* class_weights;  ///< For LDA, null for ones, which `moments` then stand for.
  const double* moments;        ///< Of the training rows.
  BatchRule rule;
  double amount, reg_param;
  bool is_towards_diagonal;  ///< Whether a fixed amount is, and not towards the identity.
  bool is_standardized;      ///< Whether the identity is that of columns scaled to unit variance.

  /// A problem is refused if a column's within-class scatter is below its entry in `least_scatter`,
  /// or if a direction's variance is below what the columns' floors put along it. A floor is a
  /// share of the column's variance: `ridged_share` if the column has a ridge or the covariance is
  /// that of one class, and else its entry in `errors` over that variance, kept between
  /// `least_share` and `most_share`.
  const double *least_scatter, *errors;
  double ridged_share, least_share, most_share;
  /// Null, or for LDA without a ridge, the `square` of a `RelationSearch`. The model leaves those
  /// directions out.
  const double* relations;

  double* scratch;  ///< `batch_scratch` entries.
  /// LDA: padded_order(classes - 1) x order entries, of class k less class 0. QDA: order x order
  /// entries for each class, which are the factor of its covariance.
  double* weights;
  double* means;   ///< classes x order entries.
  double* biases;  ///< An entry for each class. The last is NaN where the problem was refused.
};

static constexpr Index batch_scratch(Index order, Index classes) {
  return order * (2 * order + kBatchDepth + 4) + classes;
}

/// The moments of some rows are their scatter about zero, a lower triangle of order x order
/// entries, and then their sum.
static constexpr Index batch_moments(Index order) { return order * (order + 1); }

/// Finds the combinations of columns that are constant over some rows.
struct RelationSearch {
  BatchRows rows;
  const double* moments;
  double most_variance;  ///< Along a relation, where each column has a variance of 1.
  double* scratch;       ///< `batch_scratch` entries.
  /// order x order entries: the sum of v v' over the relations v. They are orthonormal once each
  /// column is scaled to a scatter of 1.
  double* square;
  double* variance;  ///< One entry: the largest along any of them, or -1 if there are none.
};

struct BatchModel {
  void (*fit)(const BatchFit& problem);
  /// After `fit`. Sets out[k * class_stride + i * width] to the entry of row i's score for class k.
  void (*score)(const BatchFit& problem, const BatchRows& rows, double* out, Index class_stride);
};

/// LDA on one set of centred rows under several labellings.
struct PermutedFit {
  Index rank, classes;
  double divisor, amount;
  Index lanes;                        ///< The rest are standard panels with this many.
  const double *counts, *log_priors;  ///< A row for each class.
  double* scratch;                    ///< `permuted_scratch` rows.
  /// `rank` rows for each class but the first. They hold its sum, and receive its weights.
  double* weights;
  double* biases;  ///< As in `BatchFit`.
};

static constexpr Index permuted_scratch(Index rank, Index classes) {
  const Index order = padded_order(classes - 1);
  constexpr Index kColumns = 8;  // The diagonal, and the seven spares of `IteratedFitter`.
  return rank * (classes + kColumns) + order * order + classes;
}

/// The rows are turned so that their total scatter is diagonal. Shrinkage is towards the identity.
struct RotatedFit : PermutedFit {
  const double* values;  ///< That diagonal, descending.
  Index columns;
  double least_value;  ///< A problem is refused unless its shrunk scatter is surely above this.
};

/// Each column has a total scatter of 1, or is zero. Shrinkage is towards the diagonal. The weights
/// are for rows that have been multiplied by the inverse below.
struct IteratedFit : PermutedFit {
  /// For "oas", and else null: the total scatter and the squares of its entries. They are doubled
  /// below the diagonal and zero above it, which keeps their quadratic forms.
  const double *correlations, *squared_correlations;
  double rows, varying;  ///< The second counts the columns that are not zero.
  /// `base_kept` times the total scatter plus `base_ridge`, its inverse, and the diagonal of that.
  const double *base, *inverse, *inverse_diagonal;
  const float* rounded_inverse;  ///< Without the diagonal.
  double coupling;               ///< The mean squared length of a row of that.
  double base_kept, base_ridge;
  /// A problem is refused if a column's within-class scatter, or the amount, is below these.
  const double* least_within;
  double least_amount;
  /// So it is if removing the class means lowers a variance by more than this factor, since that
  /// magnifies the inverse's rounding.
  double most_lowering;
};

/// A cache line of float64.
constexpr Index kStripColumns = 8;

/// For each lane of a standard panel, some rows of one matrix.
struct ChosenRows {
  /// The matrix, in strips of kStripColumns columns that start `strip_stride` numbers apart.
  const double* strips;
  Index strip_stride;
  /// Where the chosen rows start in a strip: `count` x kPanel<double>.
  const std::int32_t* offsets;
  Index count;
};

/// One class's sums over the rows that a test set leaves, less their mean and times a scale.
struct LeftOver {
  const double *whole, *tested;  ///< Standard panels, with a row for each column.
  const double* counts;          ///< One such row: how many are left.
  const double *means, *scales;
  Index columns;
};

/// Scores that should be higher for the rows of one class.
struct Ranking {
  Panel<const double> scores;
  const std::int32_t* labels;
  Index label_row, label_lane;  ///< Their strides. The second is 0, or 1 in a standard panel.
  std::int32_t positive;
  double* scratch;  ///< Two entries for each row.
};

struct BatchLoops {
  Index width;
  /// Adds `sign` times the rows' moments. `scratch` holds order x kBatchDepth entries.
  void (*add_moments)(const BatchRows& rows, double sign, double* scratch, double* moments);
  void (*find_relations)(const RelationSearch& search);
  BatchModel linear, quadratic;
  void (*sum_chosen)(const ChosenRows& chosen, const Panel<double>& sums);
  void (*sum_left_over)(const LeftOver& left, double* sums);
  void (*fit_rotated)(const RotatedFit& problem);
  void (*fit_iterated)(const IteratedFit& problem);
  /// Adds `weight` times each lane's area under the ROC curve to `areas`.
  void (*add_areas)(const Ranking& ranking, double weight, double* areas);
};

}  // namespace dafast::kernels
