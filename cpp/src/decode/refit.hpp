// The general route: one ordinary fit, for any model and any data.
#pragma once

#include "decode/judge.hpp"
#include "model/model.hpp"

namespace dafast::detail {

/// The mean and variance of each column of some rows.
struct ColumnMoments {
  /// Also subtracts the means. A column of equal values becomes exactly zero.
  explicit ColumnMoments(Matrix& rows);
  Matrix centred(Matrix rows) const;

  Vector first_row, offsets;  ///< The means are their sum.
  Vector variances;
};

/// The model of one slice in one fold.
class Refit {
 public:
  /// Throws as the fit does.
  Refit(const Problem& problem, const Fold& fold, Index slice);

  /// The score on the fold's test rows of some slice. `judge` is for one model.
  double score(Index slice, Judge& judge) const;
  /// Of LDA: the class scores as a map of the caller's values, less `origin`.
  AffineMap class_scores(Vector& origin) const;

 private:
  Classifier fit(const Input& training) const;
  Matrix standardize(const Input& training);

  const Problem& problem_;
  const Fold& fold_;
  std::optional<ColumnMoments> moments_;  // These two are set if the columns are standardized.
  Vector scale_;
  std::optional<Classifier> model_;
};

/// About the operations of one, for choosing the threads.
inline double ordinary_fit_work(const Problem& problem) {
  constexpr double kLeast = 1e5;       // What even the smallest fit costs.
  constexpr double kRobustFits = 300;  // The search for outliers takes about this many.
  const double fits = problem.options.robust ? kRobustFits : 1;
  return fits * (kLeast + double(problem.rows()) * problem.widest * problem.widest);
}

/// Fits one slice and records its scores, or why it has none.
void refit_and_record(const Problem& problem, const Fold& fold, Index slice, Judge& judge,
                      Results& results);

}  // namespace dafast::detail
