// Releasing the GIL and taking it back. No other file of the bindings does either.
//
// Once the interpreter is shutting down, Python ends any daemon thread that asks for the GIL, by
// unwinding its stack. Unwinding C++ frames would abort the process or free Python objects without
// the GIL. So everything here stops such a thread where it is, to sleep until the process ends.
// pybind11's gil_scoped_release, gil_scoped_acquire and call_guard do not; use these instead.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>

#include "dafast/execution.hpp"

namespace dafast::bindings {

namespace py = pybind11;

/// Gives up the GIL while it lives.
class GilReleased {
 public:
  GilReleased();
  ~GilReleased();
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
};

/// Holds the GIL while it lives, on any thread.
class GilHeld {
 public:
  GilHeld();
  ~GilHeld();
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;

 private:
  /// Unset on a thread that had given up the GIL through `GilReleased`.
  std::optional<PyGILState_STATE> ensured_;
};

/// Lets Ctrl-C cancel a call, and tells `progress`, unless it is None, how far the call is.
Execution interruptible(py::handle progress = py::none());

/// Runs call(execution) without the GIL.
template <class Call>
auto released(const Call& call, py::handle progress = py::none()) {
  const Execution execution = interruptible(progress);
  const GilReleased release;
  return call(execution);
}

/// Winning the GIL back from a busy thread takes far longer than a brief call, so that keeps it.
template <class Call>
auto released_unless(bool is_brief, const Call& call) {
  return is_brief ? call(Execution{}) : released(call);
}

/// Runs call() with the GIL, from inside `released`. Its result must hold no Python object, and it
/// should call Python functions through `call_python`.
template <class Call>
auto with_gil(const Call& call) {
  const GilHeld hold;
  return call();
}

/// function(*arguments), with the GIL held. Python code gives up the GIL and asks for it again as
/// it runs, so it too can meet the shutdown.
py::object call_python(py::handle function, const py::tuple& arguments);

}  // namespace dafast::bindings
