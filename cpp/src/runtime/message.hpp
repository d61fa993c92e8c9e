// Error messages.
#pragma once

#include <locale>
#include <sstream>
#include <string>

#include "dafast/errors.hpp"

namespace dafast::detail {

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class Error = InvalidInput, class... Parts>
[[noreturn]] __attribute__((noinline, cold)) void fail(const Parts&... parts) {
  throw Error(message(parts...));
}

/// Throws `InvalidInput` unless `condition` holds.
template <class... Parts>
inline void require(bool condition, const Parts&... parts) {
  if (!condition) fail(parts...);
}

}  // namespace dafast::detail
