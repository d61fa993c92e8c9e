// Little-endian values in a string of bytes.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "linalg/matrix.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files need a little-endian CPU");

namespace dafast::detail {

class Writer {
 public:
  template <class T>
  void number(T value) {
    append(&value, sizeof value);
  }
  void count(std::size_t value) { number<std::int64_t>(value); }
  /// Without their count.
  template <class T>
  void numbers(const std::vector<T>& values) {
    append(values.data(), sizeof(T) * values.size());
  }
  void text(const std::string& value) {
    count(value.size());
    bytes += value;
  }

  std::string bytes;

 private:
  void append(const void* data, std::size_t size) {
    if (size > 0) bytes.append(static_cast<const char*>(data), size);
  }
};

/// Checks every size against the bytes that are left before it allocates.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  bool at_end() const { return rest_.empty(); }

  template <class T>
  T number() {
    T value;
    take(&value, sizeof value);
    return value;
  }

  /// A number from 0 to `last`.
  Index code(Index last) {
    const auto value = number<std::int64_t>();
    require(value >= 0 && value <= last, "unknown code ", value);
    return value;
  }

  /// The number of items that follow, each of at least `bytes_each`.
  Index count(Index bytes_each) {
    const auto value = number<std::int64_t>();
    check_size(value, bytes_each);
    return value;
  }

  template <class T>
  std::vector<T> numbers(Index size) {
    check_size(size, sizeof(T));
    std::vector<T> values(size);
    take(values.data(), sizeof(T) * size);
    return values;
  }

  /// A count, then that many.
  template <class T>
  std::vector<T> numbers() {
    return numbers<T>(count(sizeof(T)));
  }

  std::string text() {
    std::string value(count(1), '\0');
    take(value.data(), value.size());
    return value;
  }

 private:
  void check_size(std::int64_t size, Index bytes_each) const {
    const Index most =
        bytes_each == 0 ? std::numeric_limits<std::int32_t>::max() : rest_.size() / bytes_each;
    require(size >= 0 && size <= most, "a size of ", size, " exceeds the file");
  }

  void take(void* data, std::size_t size) {
    require(size <= rest_.size(), "a field runs past its end");
    if (size > 0) std::memcpy(data, rest_.data(), size);
    rest_.remove_prefix(size);
  }

  std::string_view rest_;
};

}  // namespace dafast::detail
