#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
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
namespace {

using Net = PreparedNetwork<>;
using Arrays = std::vector<std::tuple<std::string, Array, Element>>;

Inputs<> borrowed_inputs(const Arrays& arrays) {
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

/// A result's members under the names that the classes in results.py give them.
template <class Result>
nb::dict members_of(Result result) {
  nb::dict members;
  const auto add = [&](const char* name, Tensor<float>& tensor) { members[name] = to_numpy(std::move(tensor)); };
  members["precision"] = name_of(result.precision);
  add("variance", result.variance);
  if constexpr (requires { result.mean; }) {
    add("mean", result.mean);
  } else {
    add("probabilities", result.probabilities);
    add("predictive_entropy", result.predictive_entropy);
    add("expected_entropy", result.expected_entropy);
    add("mutual_information", result.mutual_information);
    add("volumes", result.volumes);
  }
  if constexpr (requires { result.within; }) {
    add("within", result.within);
    add("between", result.between);
  }
  return members;
}

/// For one network, or for a list of them.
template <class Nets>
void bind_moments(nb::module_& module) {
  module.def(
      "predict",
      [](const Nets& nets, const Arrays& x, const PredictOptions& options, nb::handle progress) {
        const Inputs<> inputs = borrowed_inputs(x);
        return members_of(
            interruptible(options, progress, [&](const auto& all) { return predict(nets, inputs, all); }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def(
      "classify",
      [](const Nets& nets, const Arrays& x, const PredictOptions& options, nb::handle progress, Activation activation) {
        const Inputs<> inputs = borrowed_inputs(x);
        return members_of(
            interruptible(options, progress, [&](const auto& all) { return classify(nets, inputs, all, activation); }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

template <bool Sampled>
nb::object outputs_of(const Net& net, const Arrays& x, const PredictOptions& options, nb::handle progress) {
  const Inputs<> inputs = borrowed_inputs(x);
  return to_numpy(interruptible(options, progress, [&](const PredictOptions& all) {
    return Sampled ? sample(net, inputs, all) : evaluate(net, inputs, all);
  }));
}

}  // namespace

void bind_prediction(nb::module_& module) {
  nb::enum_<Masks>(module, "Masks").value("orthogonal", Masks::orthogonal).value("independent", Masks::independent);
  nb::enum_<Precision>(module, "Precision").value("auto", Precision::automatic).value("fp32", Precision::fp32);
  nb::enum_<Activation>(module, "Activation")
      .value("softmax", Activation::softmax)
      .value("sigmoid", Activation::sigmoid);
  nb::class_<PredictOptions>(module, "Options")
      .def(nb::init())
      .def_rw("passes", &PredictOptions::passes)
      .def_rw("seed", &PredictOptions::seed)
      .def_rw("threads", &PredictOptions::threads)
      .def_rw("dropout", &PredictOptions::dropout)
      .def_rw("rates", &PredictOptions::rates)
      .def_rw("last_layers", &PredictOptions::last_layers)
      .def_rw("masks", &PredictOptions::masks)
      .def_rw("precision", &PredictOptions::precision)
      .def_rw("window", &PredictOptions::window)
      .def_rw("output", &PredictOptions::output)
      .def_rw("axis", &PredictOptions::axis)
      .def_rw("overlap", &PredictOptions::overlap);

  bind_moments<Net>(module);
  bind_moments<std::vector<Net>>(module);
  module.def("sample", outputs_of<true>, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("evaluate", outputs_of<false>, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace mcdrop::python
