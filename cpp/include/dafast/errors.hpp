// What the library throws.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "dafast/export.hpp"

namespace dafast {

/// A row, column or class that an error's message names by its number. The class with label k
/// is written "#k".
struct Mention {
  enum class Kind { row, column, label };
  Kind kind;
  std::ptrdiff_t index;
  std::size_t position, length;  ///< Of the number in `what()`, so that a name can replace it.
};

/// Where in the data an error lies.
class DAFAST_API Located {
 public:
  explicit Located(std::vector<Mention> mentions)
      : mentions_(std::make_shared<const std::vector<Mention>>(std::move(mentions))) {}

  const std::vector<Mention>& mentions() const { return *mentions_; }
  std::optional<std::ptrdiff_t> row() const { return first(Mention::Kind::row); }
  std::optional<std::ptrdiff_t> column() const { return first(Mention::Kind::column); }
  std::optional<std::ptrdiff_t> label() const { return first(Mention::Kind::label); }

 private:
  std::optional<std::ptrdiff_t> first(Mention::Kind kind) const {
    for (const Mention& mention : mentions()) {
      if (mention.kind == kind) return mention.index;
    }
    return std::nullopt;
  }

  std::shared_ptr<const std::vector<Mention>> mentions_;  // Shared, so that copies cannot throw.
};

/// Data, options or a file that cannot be used as given.
struct DAFAST_API InvalidInput : std::invalid_argument, Located {
  explicit InvalidInput(const std::string& message, std::vector<Mention> mentions = {})
      : std::invalid_argument(message), Located(std::move(mentions)) {}
};

/// A matrix that had to be positive definite is not.
struct DAFAST_API SingularMatrix : std::runtime_error, Located {
  explicit SingularMatrix(const std::string& message, std::vector<Mention> mentions = {})
      : std::runtime_error(message), Located(std::move(mentions)) {}
};

/// The call needs rows, or a scatter, that are no longer at hand.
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

/// Throws `OutOfMemory` unless `bytes` more are available. `purpose` and `remedy` go in the
/// message.
DAFAST_API void check_memory(double bytes, const char* purpose, const char* remedy);

}  // namespace dafast
