// What the library throws. Messages call the class with label k "class #k".
#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include "dafast/export.hpp"

namespace dafast {

/// Data, options or a file that cannot be used as given.
struct DAFAST_API InvalidInput : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// A matrix that had to be positive definite is not.
struct DAFAST_API SingularMatrix : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The model needs a second look at rows that the statistics no longer have.
struct DAFAST_API RowsNeeded : InvalidInput {
  using InvalidInput::InvalidInput;
};

/// Work refused before it starts because it cannot fit in memory.
class DAFAST_API OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Unlike a string, it copies without throwing.
};

}  // namespace dafast
