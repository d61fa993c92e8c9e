// Error messages.
#pragma once

#include <locale>
#include <sstream>
#include <string>

#include "dafast/errors.hpp"

namespace dafast::detail {

// Parts of a message that the error also carries as numbers.
struct Row {
  std::ptrdiff_t index;
};
struct Column {
  std::ptrdiff_t index;
};
struct Label {
  std::ptrdiff_t index;
};
/// Written as "Column 3 is" or "Columns 3, 5 are".
struct ColumnsAre {
  std::vector<std::ptrdiff_t> indices;
};

class Message {
 public:
  Message() { text_.imbue(std::locale::classic()); }

  template <class Part>
  void add(const Part& part) {
    text_ << part;
  }
  void add(Row row) { mention(Mention::Kind::row, row.index, ""); }
  void add(Column column) { mention(Mention::Kind::column, column.index, ""); }
  void add(Label label) { mention(Mention::Kind::label, label.index, "#"); }
  void add(const ColumnsAre& columns) {
    constexpr std::size_t kMostListed = 12;  // About a line.
    const std::size_t count = columns.indices.size();
    add(count == 1 ? "Column " : "Columns ");
    for (std::size_t i = 0; i < count && i < kMostListed; ++i) {
      if (i > 0) add(", ");
      add(Column{columns.indices[i]});
    }
    if (count > kMostListed) text_ << " and " << count - kMostListed << " more";
    add(count == 1 ? " is" : " are");
  }

  std::string text() const { return text_.str(); }
  const std::vector<Mention>& mentions() const { return mentions_; }

 private:
  void mention(Mention::Kind kind, std::ptrdiff_t index, const char* prefix) {
    const std::string number = prefix + std::to_string(index);
    mentions_.push_back({kind, index, text().size(), number.size()});
    text_ << number;
  }

  std::ostringstream text_;
  std::vector<Mention> mentions_;
};

template <class... Parts>
std::string message(const Parts&... parts) {
  Message built;
  (built.add(parts), ...);
  return built.text();
}

template <class Error = InvalidInput, class... Parts>
[[noreturn]] __attribute__((noinline, cold)) void fail(const Parts&... parts) {
  Message built;
  (built.add(parts), ...);
  throw Error(built.text(), built.mentions());
}

/// Throws `InvalidInput` unless `condition` holds.
template <class... Parts>
inline void require(bool condition, const Parts&... parts) {
  if (!condition) fail(parts...);
}

}  // namespace dafast::detail
