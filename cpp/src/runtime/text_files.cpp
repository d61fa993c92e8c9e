#include "runtime/text_files.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <sstream>

namespace dafast::detail {
namespace {

std::vector<std::string> words_in(const std::string& path) {
  return split(read_text(path), " \t\n");
}

}  // namespace

std::string read_text(const std::string& path) {
  const std::ifstream file(path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  std::size_t start = 0;
  while (start < text.size()) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::optional<double> to_number(std::string_view word) {
  std::int64_t number = 0;
  const auto result = std::from_chars(word.data(), word.data() + word.size(), number);
  if (result.ec != std::errc()) return std::nullopt;
  return static_cast<double>(number);
}

std::optional<double> number_at(const std::string& path, std::size_t position) {
  const std::vector<std::string> words = words_in(path);
  if (position >= words.size()) return std::nullopt;
  return to_number(words[position]);
}

std::optional<double> number_after(const std::string& path, std::string_view key) {
  const std::vector<std::string> words = words_in(path);
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == key) return to_number(words[i + 1]);
  }
  return std::nullopt;
}

}  // namespace dafast::detail
