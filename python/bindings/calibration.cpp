#include <nanobind/stl/array.h>

#include "calls.hpp"
#include "mcdrop/import/network.hpp"
#include "mcdrop/mc/calibrate.hpp"
#include "mcdrop/mc/score.hpp"

namespace mcdrop::python {
namespace {

/// Wraps Python's `batches()`, which yields (inputs, targets, the targets' element type). The GIL is held only while
/// fetching a batch.
LabelledBatches<> labelled(nb::handle batches) {
  return LabelledBatches<>([batches](const LabelledBatches<>::Visit& visit) {
    const nb::gil_scoped_acquire locked;
    for (const nb::handle batch : batches()) {
      const auto [x, y, element] = nb::cast<std::tuple<Arrays, Array, Element>>(batch);
      const Labelled<> borrowed{borrowed_inputs(x), {borrowed_tensor(y), element}};
      const nb::gil_scoped_release unlocked;
      visit(borrowed);
    }
  });
}

nb::tuple as_pair(Interval<float> both) {
  return nb::make_tuple(to_numpy(std::move(both.low)), to_numpy(std::move(both.high)));
}

void bind_held(nb::module_& module) {
  using Held = HeldCalibration;
  nb::class_<Held>(module, "Calibration")
      .def(nb::init())
      .def("__bool__", [](const Held& held) { return held.shared != nullptr; })
      .def("fitted",
           [](const Held& held) {
             nb::dict all;
             if (const Calibration* own = held.shared.get()) {
               all["examples"] = own->scores.examples, all["rate_factor"] = own->rate_factor;
               if (own->of_classes) all["temperature"] = own->temperature;
               if (!own->of_classes) all["spread"] = own->spread, all["noise"] = own->noise;
             }
             return all;
           })
      .def("interval",
           [](const Held& held, const Array& mean, const Array& variance, double level) {
             if (mean.size() != variance.size()) fail<ShapeError>("expected a variance for each mean");
             return as_pair(expect_calibration(held.shared, false)
                                .interval(borrowed_tensor(mean), borrowed_tensor(variance), level));
           })
      .def("sets",
           [](const Held& held, const Array& probabilities, double level) {
             return to_numpy(expect_calibration(held.shared, true).sets(borrowed_tensor(probabilities), level));
           })
      .def(
          "volume_interval",
          [](const Held& held, const std::optional<Array>& volumes, double level) {
            return as_pair(expect_calibration(held.shared, true)
                               .volume_interval(volumes ? borrowed_tensor(*volumes) : Tensor<float>(), level));
          },
          nb::arg().none(), nb::arg())
      .def("__getstate__",
           [](const Held& held) {
             Archive archive;
             imported::store_calibration(held.shared.get(), archive);
             const std::string bytes = encode_safetensors(archive);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](Held* held, const nb::bytes& bytes) {
        new (held) Held{imported::stored_calibration(decode_safetensors({bytes.c_str(), bytes.size()}))};
      });
}

}  // namespace

void bind_calibration(nb::module_& module) {
  using Members = std::vector<ImportedNetwork<>>;
  bind_held(module);
  module.def("calibration_of", [](const Members& members) {
    const auto& first = members.at(0).calibration();
    return HeldCalibration{
        detail::with_joint_calibration({.output = first ? first->output : ""}, detail::prepared_members(members))
            .second};
  });
  module.def("calibrate",
             [](const Members& members, nb::handle batches, const PredictOptions& options, Activation activation) {
               return interruptible(options, nb::none(), [&](const auto& all) {
                 return calibrate(members, labelled(batches), all, activation);
               });
             });
  module.def(
      "score",
      [](const Members& members, nb::handle batches, const PredictOptions& options, double level,
         std::optional<Activation> activation) {
        const Scores scores = interruptible(options, nb::none(), [&](const auto& all) {
          return score(members, labelled(batches), all, level, activation);
        });
        return nb::make_tuple(scores.error, scores.nll, scores.brier, scores.ece, scores.coverage, scores.auroc,
                              scores.aurc, scores.reliability, scores.risk_coverage);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace mcdrop::python
