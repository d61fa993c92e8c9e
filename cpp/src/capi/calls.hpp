// What every function of the C API does: check its pointers, and turn exceptions into a status.
#pragma once

#include "dafast/dafast.h"
#include "dafast/dafast.hpp"
#include "runtime/message.hpp"

namespace dafast::capi {

using detail::fail;
using detail::require;

/// Thrown on behalf of a progress callback.
struct Cancelled {};

/// Keeps the message of the exception that is being handled, and returns its status.
dafast_status record_failure() noexcept;

template <class Body>
dafast_status guarded(const Body& body) noexcept {
  try {
    body();
    return DAFAST_OK;
  } catch (...) {
    return record_failure();
  }
}

/// What an argument points to. `name` is the argument's, as in the header.
template <class T>
T& given(T* pointer, const char* name) {
  if (!pointer) fail(name, " is NULL");
  return *pointer;
}

inline std::string given_text(const char* text, const char* name) { return &given(text, name); }

template <class T>
Span<T> given_array(T* first, Index count, const char* name) {
  require(count >= 0, name, " has a negative length: ", count);
  require(first || count == 0, name, " is NULL");
  return {first, count};
}

/// Sets `*result` to a new handle that holds make(), or to null if that fails.
template <class Handle, class Make>
dafast_status create(Handle** result, const char* name, const Make& make) noexcept {
  return guarded([&] {
    given(result, name) = nullptr;
    *result = new Handle{make()};
  });
}

}  // namespace dafast::capi
