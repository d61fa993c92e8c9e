// From rows to results: what scores a batch of rows, and the results that can be made of that.
#pragma once

#include <functional>

#include "rows/input.hpp"

namespace dafast::detail {

/// A few rows to score. `out` and `scratch` have the same stride, and a lane for each row.
template <class T>
struct Batch {
  Input rows;
  kernels::Panel<T> out;
  T* scratch;
  kernels::Prefetch* prefetch;
};

/// A model's arrays as the hot loops want them. The calls that score return false if a value was
/// not finite.
class Scorer {
 public:
  virtual ~Scorer() = default;
  virtual Index outputs() const = 0;
  /// Makes the packed copies that rows like these need, before threads would each make their own.
  virtual void prepare(const Input& X, bool in_float32) const = 0;
  virtual Index scratch_rows() const = 0;
  /// The elements of scratch that a batch of these rows needs, with this many lanes.
  virtual Index scratch_for(const Input&, bool /*in_float32*/, Index lanes) const {
    return scratch_rows() * lanes;
  }
  virtual double row_work() const = 0;
  /// Whether a batch is multiplied so deeply that it is best one register tile wide.
  virtual bool has_deep_products() const { return false; }
  virtual bool score(const Batch<double>& batch) const = 0;

  virtual bool allows_float32(const Input&) const { return false; }
  virtual bool score(const Batch<float>&) const { return false; }

  // Short cuts that give no row a lane. They also return false where they do not apply.
  virtual bool score_in_place(const Input&, const Output&) const { return false; }
  virtual bool predict_in_place(const Input&, std::int64_t* /*labels*/) const { return false; }
  /// Calls use(scores, first row) for blocks of rows, until it returns false. Each has a row of
  /// float32 scores, which `use` may overwrite.
  using UseRows = std::function<bool(const View<float>&, Index)>;
  virtual bool use_in_place(const Input&, const UseRows&) const { return false; }
};

enum class Result {
  values,    ///< The outputs as they are, all finite.
  logits,    ///< The same, but a class may have minus infinity.
  decision,  ///< The same, but of two classes their difference.
  probabilities,
  log_probabilities,
};

/// X has been checked, and has the scorer's columns.
void score_rows(const Scorer& scorer, const Input& X, Result result, const Output& out);
/// A finite square, or else empty.
Matrix checked_costs(const Input& costs, Index classes);
/// Costs that give the same decisions and are never negative, so that their sums do not cancel.
Matrix regrets_of(const Matrix& costs);
/// Replaces the scores with minus the expected regret of each decision. `scratch` is as large as
/// their panel. Returns whether they were finite.
template <class T>
bool to_gains(const kernels::Panel<T>& scores, const MatrixOf<T>& regrets, T* scratch);
/// The class with the highest score or, if `regrets` is not empty, the least expected regret.
void predict_rows(const Scorer& scorer, const Matrix& regrets, const Input& X,
                  Span<std::int64_t> labels);
/// The classes with the highest scores, and their softmax among all.
void rank_classes(const Scorer& scorer, const Input& X, const View<std::int64_t>& labels,
                  const Output& probabilities);

}  // namespace dafast::detail
