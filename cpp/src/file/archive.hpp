// Little-endian values in a string of bytes. `Writer` and `Reader` have the same members, so one
// description of the format serves both.
#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "linalg/matrix.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files need a little-endian CPU");

namespace dafast::detail {

template <class... Parts>
void require_intact(bool condition, const Parts&... parts) {
  require(condition, "the model file is damaged: ", parts...);
}

class Writer {
 public:
  static constexpr bool kReads = false;

  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }
  template <class Enum>
  void choice(Enum value, Enum /*last*/) {
    put(static_cast<std::int64_t>(value));
  }
  template <class T>
  Index count(const std::vector<T>& items) {
    put(Index(items.size()));
    return items.size();
  }

  std::string bytes;

 private:
  void append(const void* data, std::size_t size) {
    if (size > 0) bytes.append(static_cast<const char*>(data), size);
  }
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  void put(T value) {
    append(&value, sizeof value);
  }
  void put(const std::optional<double>& value) { (*this)(value.has_value(), value.value_or(0)); }
  void put(const std::string& text) { put(Index(text.size())), append(text.data(), text.size()); }
  void put(const Vector& values) {
    put(Index(values.size())), append(values.data(), 8 * values.size());
  }
  void put(const Matrix& matrix) {
    (*this)(matrix.rows(), matrix.cols()), append(matrix.data(), 8 * matrix.size());
  }
  template <class T>
  void put(const std::vector<T>& items) {
    count(items);
    for (const T& item : items) put(item);
  }
  void put(const std::map<std::string, std::string>& entries) {
    put(Index(entries.size()));
    for (const auto& [key, value] : entries) (*this)(key, value);
  }
};

/// Checks every size against the bytes that are left before it allocates.
class Reader {
 public:
  static constexpr bool kReads = true;

  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  bool at_end() const { return rest_.empty(); }

  template <class... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }
  template <class Enum>
  void choice(Enum& value, Enum last) {
    std::int64_t code;
    get(code);
    require_intact(code >= 0 && code <= static_cast<std::int64_t>(last), "unknown code ", code);
    value = static_cast<Enum>(code);
  }
  /// Sizes `items`, each of which takes at least eight bytes unless it is a smaller number.
  template <class T>
  Index count(std::vector<T>& items) {
    items.resize(size(std::min<std::size_t>(sizeof(T), 8)));
    return items.size();
  }

 private:
  void take(void* data, std::size_t size) {
    require_intact(size <= rest_.size(), "a field runs past its end");
    if (size > 0) std::memcpy(data, rest_.data(), size);
    rest_.remove_prefix(size);
  }
  Index size(std::size_t bytes_each) {
    Index count;
    get(count);
    const auto most = bytes_each == 0 ? std::size_t{std::numeric_limits<std::int32_t>::max()}
                                      : rest_.size() / bytes_each;
    require_intact(count >= 0 && std::size_t(count) <= most, "a size of ", count,
                   " exceeds the file");
    return count;
  }
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  void get(T& value) {
    take(&value, sizeof value);
  }
  void get(bool& value) {
    std::uint8_t byte;
    get(byte);
    value = byte != 0;
  }
  void get(std::optional<double>& value) {
    bool present;
    double number;
    (*this)(present, number);
    value = present ? std::optional(number) : std::nullopt;
  }
  void get(std::string& text) { text.resize(size(1)), take(text.data(), text.size()); }
  void get(Vector& values) { values.resize(size(8)), take(values.data(), 8 * values.size()); }
  void get(Matrix& matrix) {
    const Index rows = size(0), cols = size(8 * rows);
    matrix = allocate(rows, cols);
    take(matrix.data(), 8 * matrix.size());
  }
  template <class T>
  void get(std::vector<T>& items) {
    count(items);
    for (T& item : items) get(item);
  }
  void get(std::map<std::string, std::string>& entries) {
    for (Index left = size(16); left > 0; --left) {
      std::string key;
      get(key);
      get(entries[key]);
    }
  }

  std::string_view rest_;
};

}  // namespace dafast::detail
