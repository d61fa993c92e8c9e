// Reading the small text files in which Linux describes a process. What is missing is no error.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dafast::detail {

/// The whole file, or nothing if it cannot be read.
std::string read_text(const std::string& path);

/// The parts of `text` between any of the characters in `separators`, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// The whole number that `word` starts with.
std::optional<double> to_number(std::string_view word);

/// The file's word at `position`, counted from 0, if it is a number.
std::optional<double> number_at(const std::string& path, std::size_t position);

/// The number that follows the word `key` in the file.
std::optional<double> number_after(const std::string& path, std::string_view key);

}  // namespace dafast::detail
