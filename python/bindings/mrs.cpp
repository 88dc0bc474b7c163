#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/columns.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"

namespace mcdrop::python {
namespace {

using Samples = nb::ndarray<const mrs::Complex, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Number = std::optional<double>;
using Word = std::optional<std::string>;

/// A signal that has passed the checks that those in files get.
mrs::Recording recording_of(const Samples& samples, const mrs::Acquisition& acquisition, std::string_view what) try {
  const Eigen::Map<const mrs::Signal> signal(samples.data(), static_cast<Index>(samples.size()));
  mrs::formats::check_points(signal.size());
  mrs::formats::check_samples(signal, what);
  return {signal, acquisition};
} catch (const FileError& error) {
  throw ArgumentError(error.what());
}

nb::dict quantify(const Samples& fid, const std::optional<Samples>& water, const mrs::Acquisition& acquisition,
                  const mrs::WaterScaling& scaling, bool eddy_correction, const std::vector<std::string>& added) {
  const mrs::Quantification result = [&] {
    const nb::gil_scoped_release unlocked;
    validate(acquisition);
    validate(scaling);
    std::optional<mrs::Recording> reference;
    if (water) reference = recording_of(*water, acquisition, "the water scan");
    const mrs::Measurement scans = combine(recording_of(fid, acquisition, "the spectrum"), reference);
    auto found = mrs::quantify(
        scans.spectrum, {.water = scans.water, .scaling = scaling, .eddy_correction = eddy_correction, .added = added});
    found.notes.insert(found.notes.begin(), scans.notes.begin(), scans.notes.end());
    return found;
  }();

  nb::list rows;
  for (const mrs::Estimate& estimate : result.estimates) {
    nb::dict row;
    for (const auto& [name, cell] : columns_of(result, estimate)) row[name.c_str()] = cell;
    rows.append(row);
  }
  nb::dict members;
  members["rows"] = rows;
  members["notes"] = result.notes;
  members["misfit"] = result.misfit;
  const mrs::Curves& curves = result.curves;
  for (const auto& [name, curve] : {std::pair{"ppm", &curves.ppm},
                                    {"spectrum", &curves.spectrum},
                                    {"fit", &curves.fit},
                                    {"background", &curves.background}}) {
    members[name] =
        nb::ndarray<nb::numpy, const double>(curve->data(), {static_cast<std::size_t>(curve->size())}).cast();
  }
  return members;
}

}  // namespace

void bind_mrs(nb::module_& module) {
  using mrs::Acquisition, mrs::WaterScaling;
  const auto any = nb::arg().none();
  nb::class_<Acquisition>(module, "Acquisition")
      .def(
          "__init__",
          [](Acquisition* self, double mhz, double bandwidth, double te, Number tr, Number mixing, Number first_echo,
             const Word& sequence) {
            const auto named = sequence ? std::optional(mrs::localisation_named(lower_case(*sequence))) : std::nullopt;
            new (self) Acquisition{.mhz = mhz,
                                   .bandwidth_hz = bandwidth,
                                   .te_ms = te,
                                   .tr_ms = tr,
                                   .sequence = named,
                                   .mixing_ms = mixing,
                                   .first_echo_ms = first_echo};
          },
          nb::arg(), nb::arg(), nb::arg(), any, any, any, any);
  nb::class_<WaterScaling>(module, "WaterScaling")
      .def(
          "__init__",
          [](WaterScaling* self, Number water_mm, Number water, Number metabolites,
             const std::optional<std::array<double, 3>>& tissue, const Word& relaxation) {
            WaterScaling scaling{.water_attenuation = water, .metabolite_attenuation = metabolites};
            if (water_mm) scaling.water_mm = *water_mm;
            if (tissue) scaling.tissue = {(*tissue)[0], (*tissue)[1], (*tissue)[2]};
            if (relaxation)
              scaling.relaxation =
                  mrs::enumerator_named<mrs::Relaxation>(*relaxation, mrs::relaxation_names, "relaxation");
            new (self) WaterScaling(scaling);
          },
          any, any, any, any, any);
  module.def("quantify", quantify, nb::arg(), any, nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace mcdrop::python
