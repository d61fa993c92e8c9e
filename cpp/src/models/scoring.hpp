// From rows to results: one driver for every model and every kind of output.
#pragma once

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

class Scorer {
 public:
  virtual ~Scorer() = default;
  virtual Index features() const = 0;
  virtual Index outputs() const = 0;
  virtual Index scratch_rows() const = 0;
  virtual double row_work() const = 0;
  /// Returns false if a value was not finite.
  virtual bool score(const Batch<double>& batch) const = 0;

  /// Whether float32 arithmetic keeps this model's results within about 1e-4.
  virtual bool allows_single() const { return false; }
  virtual bool score(const Batch<float>&) const { return false; }

  /// A short cut for the values of one row. Returns false if there is none, or it failed.
  virtual bool score_row(const Input&, const Output&) const { return false; }
  /// Likewise for the values of many rows, whose shapes are checked.
  virtual bool score_directly(const Input&, const Output&) const { return false; }
};

enum class Result { values, decision, probabilities, log_probabilities };

void score_rows(const Scorer& scorer, const Input& X, Result result, const Output& out,
                const Execution& execution);
void predict_rows(const Scorer& scorer, const Input& X, Span<std::int64_t> labels,
                  const Execution& execution);

}  // namespace dafast::detail
