#include <nanobind/stl/string_view.h>

#include "calls.hpp"

namespace mcdrop::python {
namespace {

/// A result's members under the names that the classes in _results.py give them.
template <class Result>
nb::dict members_of(Result result) {
  nb::dict members;
  const auto add = [&](const char* name, Tensor<float>& tensor) { members[name] = to_numpy(std::move(tensor)); };
  members["precision"] = name_of(result.precision);
  members["passes"] = result.passes;
  members["_calibration"] = HeldCalibration{result.calibration};
  add("variance", result.variance);
  add("standard_error", result.standard_error);
  if constexpr (requires { result.mean; }) {
    add("mean", result.mean);
    add("epistemic", result.epistemic);
    add("aleatoric", result.aleatoric);
  } else {
    add("probabilities", result.probabilities);
    add("predictive_entropy", result.predictive_entropy);
    add("expected_entropy", result.expected_entropy);
    add("mutual_information", result.mutual_information);
    add("volumes", result.volumes);
    add("votes", result.votes);
    add("agreement", result.agreement);
    add("quality", result.quality);
  }
  if constexpr (requires { result.within; }) {
    add("within", result.within);
    add("between", result.between);
  }
  return members;
}

/// Binds predict, classify and sample, for one network or for a list of them.
template <class Nets>
void bind_calls(nb::module_& module) {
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
      [](const Nets& nets, const Arrays& x, const PredictOptions& options, nb::handle progress,
         std::optional<Activation> activation) {
        const Inputs<> inputs = borrowed_inputs(x);
        return members_of(
            interruptible(options, progress, [&](const auto& all) { return classify(nets, inputs, all, activation); }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def(
      "sample",
      [](const Nets& nets, const Arrays& x, const PredictOptions& options, nb::handle progress) {
        const Inputs<> inputs = borrowed_inputs(x);
        return to_numpy(interruptible(options, progress, [&](const auto& all) { return sample(nets, inputs, all); }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

nb::object evaluated(const Net& net, const Arrays& x, const PredictOptions& options, nb::handle progress) {
  const Inputs<> inputs = borrowed_inputs(x);
  return to_numpy(interruptible(options, progress, [&](const auto& all) { return evaluate(net, inputs, all); }));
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
      .def_rw("overlaps", &PredictOptions::overlaps)
      .def_rw("log_variance", &PredictOptions::log_variance)
      .def_rw("until", &PredictOptions::until)
      .def_rw("standard_error", &PredictOptions::standard_error)
      .def_rw("share_masks", &PredictOptions::share_masks)
      .def_rw("first_example", &PredictOptions::first_example);

  bind_calls<Net>(module);
  bind_calls<std::vector<Net>>(module);
  module.def("evaluate", evaluated, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace mcdrop::python
