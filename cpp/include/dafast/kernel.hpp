// Kernel discriminant analysis: the generalized discriminant analysis of Baudat and Anouar.
#pragma once

#include "dafast/classifier.hpp"
#include "dafast/gram.hpp"
#include "dafast/statistics.hpp"

namespace dafast {

namespace detail {
class Landmarks;
}

struct KernelOptions {
  Kernel kernel = {};
  double alpha = 0.3;               ///< The within-class scatter is Sw + alpha I.
  std::vector<double> priors = {};  ///< Empty for the class proportions; scaled to sum to 1.
  Index n_components = 0;           ///< Axes that `transform` returns; 0 for all.
  Index n_landmarks = 0;            ///< Rows of the Nystroem approximation; 0 for an exact fit.
  std::uint64_t seed = 0;           ///< Chooses the landmarks.
};

class DAFAST_API KernelModel : public Projector {
 public:
  using Projector::Projector;

  const KernelOptions& options() const;  ///< With `kernel.gamma` set.
  Index n_support() const;               ///< Training rows or landmarks that the model holds.
  /// Divides the log likelihoods, so that probabilities suit rows that the fit has not seen.
  double temperature() const;
};

/// The n^3 part of an exact fit: (K + alpha I) x = side, where K is the Gram matrix of `rows` of
/// the data, in this order and less `origin`.
struct RidgeSystem {
  Kernel kernel;
  std::vector<Index> rows;
  std::vector<double> origin;
  double alpha;
  Array sides;     ///< One a row.
  Index held_out;  ///< See `inverse_diagonal`.
};

struct RidgeSolution {
  Array solutions;                       ///< One a row.
  std::vector<double> inverse_diagonal;  ///< The last `held_out` entries, of (K + alpha I)^-1.
  double trace;                          ///< Of K.
};

/// Solves it elsewhere, such as on a GPU. If it returns nothing, the library solves it.
using RidgeSolver = std::function<std::optional<RidgeSolution>(const RidgeSystem&)>;

/// Sample weights are not supported. With `data.groups`, the temperature suits new groups.
DAFAST_API KernelModel fit_kernel(const Dataset& data, const KernelOptions& options = {},
                                  const Execution& execution = {});

/// Also sets `scores` to the `transform` of the rows, without a second Gram matrix.
DAFAST_API KernelModel fit_transform_kernel(const Dataset& data, const KernelOptions& options,
                                            Array& scores, const Execution& execution = {});

/// Either of those, with the caller's solver for an exact fit of a semidefinite kernel function.
/// `scores` may be null.
DAFAST_API KernelModel fit_kernel_with(const RidgeSolver& solver, const Dataset& data,
                                       const KernelOptions& options, Array* scores = nullptr,
                                       const Execution& execution = {});

/// One model for each of `alphas`, from one Gram matrix.
DAFAST_API std::vector<KernelModel> fit_kernel_path(const Dataset& data,
                                                    const KernelOptions& options,
                                                    Span<const double> alphas,
                                                    const Execution& execution = {});

/// `count` distinct rows of `n_rows`, increasing: the landmarks that `fit_kernel` takes.
DAFAST_API std::vector<Index> landmark_rows(Index n_rows, Index count, std::uint64_t seed);

/// The sample that `fit_kernel` fits the temperature on: at most 1,000 rows, as many of each class
/// as its size allows.
DAFAST_API std::vector<Index> calibration_rows(Span<const std::int32_t> labels, Index n_classes);

/// The part of that sample in one block of the rows. For each class, `sizes` counts all its rows
/// and `earlier` those in the blocks before.
DAFAST_API std::vector<Index> calibration_rows(Span<const std::int32_t> labels,
                                               Span<const Index> sizes, Span<const Index> earlier);

/// For each row of `sample`, how many rows of each class in `block` equal it: rows x classes. The
/// counts of blocks add up.
DAFAST_API Array copies_by_class(const Dataset& sample, const Dataset& block,
                                 const Execution& execution = {});

/// What an equal row with another label counts for in `count_copies`.
constexpr double kOtherLabel = 1e9;

/// `copies_by_class` as one number for each row, which can serve as its weight.
DAFAST_API std::vector<double> count_copies(const Dataset& sample, const Dataset& block,
                                            const Execution& execution = {});

/// The fold of each group, given its number of rows. Each fold is left out in turn to calibrate.
DAFAST_API std::vector<std::int32_t> folds_of_groups(Span<const Index> group_sizes);

/// A landmark fit in steps, for rows that are not in one place: take the statistics of each
/// block, add them up, and solve.
class DAFAST_API LandmarkProblem {
 public:
  /// With a precomputed kernel, `landmarks` is their Gram matrix and every other row holds its
  /// kernel values with them. The default gamma depends on all the rows, so a kernel that has a
  /// gamma needs it set here: see `default_gamma`.
  LandmarkProblem(const Input& landmarks, const KernelOptions& options,
                  const Execution& execution = {});

  ClassStatistics statistics(const Dataset& block, const Execution& execution = {}) const;
  /// For a caller who takes those statistics itself. They are of a row's kernel values with the
  /// landmarks, both less `origin()`, times the transpose of `basis()` unless that is empty.
  std::vector<double> origin() const;
  View<const double> basis() const;
  /// `calibration` is a sample of the rows behind `statistics`, and `copies` its `copies_by_class`
  /// summed over the blocks.
  KernelModel solve(const ClassStatistics& statistics, const Dataset& calibration,
                    const Array& copies, const Execution& execution = {}) const;
  /// The same with `count_copies` as the weights of `calibration`. Without them, repeated rows make
  /// the probabilities too confident.
  KernelModel solve(const ClassStatistics& statistics, const Dataset& calibration,
                    const Execution& execution = {}) const;
  /// For rows in groups: the statistics of each fold, and a sample whose `groups` are its folds.
  KernelModel solve_grouped(const std::vector<ClassStatistics>& folds, const Dataset& calibration,
                            const Execution& execution = {}) const;

 private:
  KernelOptions options_;
  std::shared_ptr<const detail::Landmarks> landmarks_;
};

}  // namespace dafast
