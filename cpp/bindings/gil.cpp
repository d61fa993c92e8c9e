#include "gil.hpp"

#include <chrono>
#include <thread>
#include <utility>

namespace dafast::bindings {
namespace {

/// This thread's Python state while `GilReleased` has set it aside. Python's own way to look it up
/// does not work after shutdown.
thread_local PyThreadState* set_aside = nullptr;

[[noreturn]] void sleep_until_the_process_ends() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// Calls a function of Python's C API, and never returns if Python ends the thread inside it.
/// Inlined into a destructor, this could abort before the guard had run.
template <class Call>
__attribute__((noinline)) void sleep_if_ended(const Call& call) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      // C functions throw nothing, so only the end of the thread unwinds through here.
      if (!returned) sleep_until_the_process_ends();
    }
  } guard;
  call();
  guard.returned = true;
}

void give_up_gil() { set_aside = PyEval_SaveThread(); }

void take_gil_back() {
  PyThreadState* const state = std::exchange(set_aside, nullptr);
  sleep_if_ended([&] { PyEval_RestoreThread(state); });
}

/// Runs the handlers of signals that have arrived, and throws what they raise.
void check_signals() {
  int status = 0;
  sleep_if_ended([&] { status = PyErr_CheckSignals(); });
  if (status != 0) throw py::error_already_set();
}

}  // namespace

GilReleased::GilReleased() { give_up_gil(); }

GilReleased::~GilReleased() { take_gil_back(); }

GilHeld::GilHeld() {
  if (set_aside) {
    take_gil_back();
    return;
  }
  // This is a worker of the core, or a thread that has the GIL already.
  const bool too_late_to_join = !Py_IsInitialized() && !PyGILState_GetThisThreadState();
  if (too_late_to_join) sleep_until_the_process_ends();
  sleep_if_ended([&] { ensured_ = PyGILState_Ensure(); });
}

GilHeld::~GilHeld() {
  if (ensured_) {
    PyGILState_Release(*ensured_);
  } else {
    give_up_gil();
  }
}

Execution interruptible(py::handle progress) {
  Execution execution;
  execution.progress = [progress](double share) {
    with_gil([&] {
      check_signals();
      if (!progress.is_none()) call_python(progress, py::make_tuple(share));
    });
  };
  return execution;
}

py::object call_python(py::handle function, const py::tuple& arguments) {
  PyObject* result = nullptr;
  sleep_if_ended([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace dafast::bindings
