// Putting the core's values into named arrays, and taking them out with their shapes checked.
#pragma once

#include <set>

#include "dafast/classifier.hpp"
#include "rows/owned_rows.hpp"

namespace dafast::detail {

class ArrayWriter {
 public:
  /// With `as_float32`, the values must be exact in float32.
  void matrix(const std::string& name, const View<const double>& values, bool as_float32 = false);
  void vector(const std::string& name, Span<const double> values, bool as_float32 = false);
  void number(const std::string& name, double value);
  void integers(const std::string& name, std::vector<std::int64_t> values);
  void integer(const std::string& name, std::int64_t value);
  /// As the arrays NAME_offsets, NAME_indices and NAME_values.
  void sparse_rows(const std::string& name, const OwnedRows& rows, bool as_float32 = false);

  Arrays arrays;
};

/// Every call throws `InvalidInput` if the array is absent or has another type or shape.
class ArrayReader {
 public:
  /// For a size that may be anything.
  static constexpr Index kAny = -1;

  explicit ArrayReader(const Arrays& arrays) : arrays_(arrays) {}

  bool has(const std::string& name) const { return arrays_.count(name) > 0; }
  bool is_float32(const std::string& name) const;

  // Real values must be finite.
  Matrix matrix(const std::string& name, Index rows, Index cols);
  Vector vector(const std::string& name, Index size);
  double number(const std::string& name);
  /// Like `vector`, but minus infinity is allowed, as the logarithm of a prior of zero.
  Vector log_vector(const std::string& name, Index size);
  /// Each lies in [least, most].
  Indices integers(const std::string& name, Index size, Index least, Index most);
  Index integer(const std::string& name, Index least, Index most);
  bool flag(const std::string& name) { return integer(name, 0, 1) == 1; }
  /// One of the values of an enumeration, up to `last`.
  template <class Enum>
  Enum choice(const std::string& name, Enum last) {
    return static_cast<Enum>(integer(name, 0, static_cast<Index>(last)));
  }
  OwnedRows sparse_rows(const std::string& name, Index cols);

  /// Refuses an array that nothing has read, since it might change what the others mean.
  void finish() const;

 private:
  const Tensor& take(const std::string& name, const Indices& shape);
  void take_reals(const std::string& name, const Tensor& tensor, double* out,
                  bool logarithms) const;
  Indices take_integers(const std::string& name, const Indices& shape, Index least, Index most);

  const Arrays& arrays_;
  std::set<std::string> taken_;
};

/// The most rows, columns or classes that an array may have.
constexpr Index kLargestSize = std::numeric_limits<std::int32_t>::max();

}  // namespace dafast::detail
