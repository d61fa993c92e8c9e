// Class statistics: all that the Gaussian models need to know about the rows.
#pragma once

#include <functional>
#include <memory>

#include "dafast/execution.hpp"
#include "dafast/views.hpp"

namespace dafast {

namespace detail {
struct Statistics;
}

/// Throws `InvalidInput`, naming the row and column, for NaN, infinity or malformed sparse rows.
/// Every call checks its own input; this is for checking data before it is split up.
DAFAST_API void check_input(const Input& X, const Execution& execution = {});

/// Counts, means and scatter that were computed elsewhere.
struct Moments {
  Span<const double> counts;
  Input means;
  /// Sums of squares and products about the class means: either the pooled matrix, or one for each
  /// class, stacked.
  Input scatter;
};

/// Counts, means and scatter of each class. Copies are cheap and independent, and a call that
/// throws leaves the object as it was.
class DAFAST_API ClassStatistics {
 public:
  /// With `per_class` false only the pooled scatter is kept, which is enough for LDA.
  explicit ClassStatistics(bool per_class = true);
  explicit ClassStatistics(std::shared_ptr<const detail::Statistics> state);

  /// Throws `InvalidInput` unless each scatter is symmetric and positive semidefinite.
  static ClassStatistics from_moments(const Moments& moments, const Execution& execution = {});
  /// The same from a covariance for each class, stacked: n_classes * n_features rows.
  static ClassStatistics from_moments(Span<const double> counts, const Input& means,
                                      const Input& covariances);

  /// Adds rows. `batch.n_classes` may exceed that of earlier batches.
  ClassStatistics& update(const Dataset& batch, const Execution& execution = {});
  /// Whether `update` is over too soon with this batch to be worth cancelling.
  static bool is_brief(const Dataset& batch);
  ClassStatistics& operator+=(const ClassStatistics& other);
  /// Moves class k to `positions[k]`, among `n_classes` classes.
  ClassStatistics relabelled(Span<const std::int32_t> positions, Index n_classes) const;

  bool per_class() const;
  /// Whether the classes' scatters have been added up. Without `per_class` that may wait a while.
  bool is_pooled() const;
  /// False for the statistics of a model that was fitted on wide sparse rows and then saved. What
  /// needs their scatter throws `RowsNeeded`.
  bool has_scatter() const;
  Index n_classes() const;
  Index n_features() const;  ///< 0 until the first update.
  std::vector<double> counts() const;
  Array means() const;
  Array within_scatter(const Execution& execution = {}) const;
  Array between_scatter(const Execution& execution = {}) const;

  const std::shared_ptr<const detail::Statistics>& state() const { return state_; }

 private:
  std::shared_ptr<const detail::Statistics> state_;
};

inline ClassStatistics operator+(ClassStatistics a, const ClassStatistics& b) { return a += b; }

/// A sum over the rows that one pass cannot supply. With r = row - means[class], each row adds
/// its weight times `class_weights[class]` times the term below.
struct SecondPass {
  enum class Kind : int {
    projected_scatter,  ///< (matrix r)(matrix r)'
    fourth_moments,     ///< |r * matrix[class]|^4, to the class's entry of one row
  };
  Kind kind;
  Array means, matrix;
  std::vector<double> class_weights;
};

/// The part of `pass` that these rows contribute. Parts add up.
DAFAST_API Array measure(const SecondPass& pass, const Dataset& rows,
                         const Execution& execution = {});

/// Answers a `SecondPass` over all the rows behind some statistics. A solver calls it for
/// Ledoit-Wolf shrinkage and for nearly singular data; given none, it throws `RowsNeeded` there.
using Revisit = std::function<Array(const SecondPass&)>;

/// Labelled rows that the library cannot read itself, such as those of a cluster or a GPU. A fit
/// calls it from the calling thread, as often as the data requires.
class DAFAST_API RowSource {
 public:
  struct Wanted {
    bool per_class;
    bool allow_float32;  ///< Whether products may be taken in float32. The fit checks the result.
  };

  virtual ~RowSource() = default;
  virtual ClassStatistics statistics(const Wanted& wanted) const = 0;
  virtual Array measure(const SecondPass& pass) const = 0;
};

}  // namespace dafast
