#pragma once

// What every call of a network from Python needs: its inputs, and a way to interrupt it.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <exception>
#include <stop_token>
#include <thread>

#include "binding.hpp"
#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/mc/ensemble.hpp"

namespace mcdrop::python {

using Net = PreparedNetwork<>;
using Arrays = std::vector<std::tuple<std::string, Array, Element>>;

/// A result's calibration as Python holds it, which may be null.
struct HeldCalibration {
  SharedCalibration shared;
};

inline Inputs<> borrowed_inputs(const Arrays& arrays) {
  Inputs<> inputs;
  for (const auto& [name, array, element] : arrays) inputs.add(name, {borrowed_tensor(array), element});
  return inputs;
}

/// Gives work(options), which runs without the GIL. The calling thread takes passes too, and between them it lets
/// Python handle signals and calls `progress`, unless that is None. If either raises, all threads stop.
template <class Work>
auto interruptible(PredictOptions options, nb::handle progress, Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds interval(50);
  std::stop_source stop;
  std::exception_ptr raised;
  auto due = Clock::now() + interval;
  options.stop = stop.get_token();
  options.on_pass = [&, caller = std::this_thread::get_id()](double share) {
    if (std::this_thread::get_id() != caller || raised || Clock::now() < due) return;
    const nb::gil_scoped_acquire locked;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!progress.is_none()) progress(share);
    } catch (const nb::python_error&) {
      raised = std::current_exception();
      stop.request_stop();
    }
    due = Clock::now() + interval;
  };
  std::optional<decltype(work(options))> result;
  try {
    const nb::gil_scoped_release unlocked;
    result = work(options);
  } catch (const Cancelled&) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
  return std::move(*result);
}

}  // namespace mcdrop::python
