#include "capi/calls.hpp"

#include <cstdio>
#include <system_error>

namespace dafast::capi {
namespace {

/// Of fixed size, so that a lack of memory can be reported too. A path of the longest kind fits.
thread_local char last_error[5000];

dafast_status record(dafast_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

}  // namespace

dafast_status record_failure() noexcept {
  try {
    throw;
  } catch (const RowsNeeded& error) {
    return record(DAFAST_ROWS_NEEDED, error.what());
  } catch (const InvalidInput& error) {
    return record(DAFAST_INVALID_INPUT, error.what());
  } catch (const SingularMatrix& error) {
    return record(DAFAST_SINGULAR_MATRIX, error.what());
  } catch (const OutOfMemory& error) {
    return record(DAFAST_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return record(DAFAST_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::length_error&) {
    return record(DAFAST_OUT_OF_MEMORY, "a size is larger than any memory");
  } catch (const std::system_error& error) {
    return record(DAFAST_FILE_ERROR, error.what());
  } catch (const Cancelled&) {
    return record(DAFAST_CANCELLED, "the progress callback cancelled the call");
  } catch (const std::exception& error) {
    return record(DAFAST_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(DAFAST_INTERNAL_ERROR, "an unknown exception was thrown");
  }
}

}  // namespace dafast::capi

const char* dafast_version(void) { return DAFAST_VERSION; }

const char* dafast_last_error(void) { return dafast::capi::last_error; }
