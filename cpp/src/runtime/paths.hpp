// Paths to and from text: any bytes on POSIX, and UTF-8 on Windows.
#pragma once

#include <filesystem>
#include <string>

namespace dafast::detail {

// The plain conversions would use a code page on Windows.

inline std::filesystem::path to_path(const std::string& text) {
  return std::filesystem::u8path(text);
}

inline std::string from_path(const std::filesystem::path& path) {
  const auto text = path.u8string();  // Of char8_t, if a parent project asks for C++20.
  return {text.begin(), text.end()};
}

}  // namespace dafast::detail
