#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/columns.hpp"
#include "mcdrop/mrs/quantify/maps.hpp"

namespace mcdrop::python {
namespace {

/// Voxels along three axes, then time, then transients, with any strides.
using Samples = nb::ndarray<nb::ro, nb::ndim<5>, nb::device::cpu>;
using Mask = nb::ndarray<const bool, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Number = std::optional<double>;
using Word = std::optional<std::string>;

/// The array's own samples, which must outlive the grid. They are complex64 or complex128.
mrs::VoxelGrid grid_of(const Samples& samples, const mrs::Acquisition& acquisition) {
  const auto extent = [&](int axis) { return static_cast<Index>(samples.shape(axis)); };
  mrs::formats::check_points(extent(3), extent(4));
  mrs::VoxelGrid grid{{extent(0), extent(1), extent(2)}, {}};
  grid.voxel = [grid, &samples, acquisition, points = extent(3), count = extent(4)](Index number) {
    const auto [i, j, k] = grid.place_of(number);
    const auto sample = [&, first = i * samples.stride(0) + j * samples.stride(1) + k * samples.stride(2)](Index n,
                                                                                                           Index t) {
      const Index at = first + n * samples.stride(3) + t * samples.stride(4);
      return samples.itemsize() == sizeof(mrs::Complex)
                 ? static_cast<const mrs::Complex*>(samples.data())[at]
                 : mrs::Complex(static_cast<const std::complex<float>*>(samples.data())[at]);
    };
    return mrs::Recording{Eigen::MatrixXcd::NullaryExpr(points, count, sample), acquisition};
  };
  return grid;
}

/// Runs `work` without Python's lock. Signals get the checks that those in files get, but no file is at fault.
auto unlocked(const mrs::Acquisition& acquisition, const mrs::QuantifyOptions& options, const auto& work) try {
  const nb::gil_scoped_release release;
  validate(acquisition);
  validate(options.scaling);
  return work();
} catch (const FileError& error) {
  throw ArgumentError(error.what());
}

nb::object array_of(const auto& values) {
  using Value = std::remove_reference_t<decltype(*values.data())>;
  return nb::ndarray<nb::numpy, Value>(values.data(), {static_cast<std::size_t>(values.size())}).cast();
}

nb::dict quantify_grid(const Samples& fid, const std::optional<Samples>& water, const std::optional<Mask>& mask,
                       const mrs::Acquisition& acquisition, const mrs::QuantifyOptions& fit, nb::handle progress) {
  const mrs::Maps maps = unlocked(acquisition, fit, [&] {
    mrs::MapOptions options{fit};
    if (water) options.water = grid_of(*water, acquisition);
    if (mask) options.mask.assign(mask->data(), mask->data() + mask->size());
    options.progress = [&](Index done, Index total) {
      const nb::gil_scoped_acquire lock;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!progress.is_none()) progress(1.0 * done / total);
    };
    return mrs::quantify(grid_of(fid, acquisition), options);
  });
  nb::dict members, values;
  for (const auto& [key, map] : maps.values) values[key.c_str()] = array_of(map);
  members["values"] = values;
  members["names"] = maps.names;
  members["notes"] = maps.notes;
  members["remarks"] = maps.remarks;
  members["unit"] = maps.example.millimolar ? "mM" : "/tCr";
  return members;
}

nb::dict quantify(const Samples& fid, const std::optional<Samples>& water, const mrs::Acquisition& acquisition,
                  mrs::QuantifyOptions options) {
  const mrs::Quantification result = unlocked(acquisition, options, [&] {
    const auto checked = [&](const Samples& samples, std::string_view what) {
      mrs::Recording recording = grid_of(samples, acquisition).voxel(0);
      mrs::formats::check_samples(recording.signals, what);
      return recording;
    };
    const mrs::Measurement scans =
        combine(checked(fid, "the spectrum"), water ? std::optional(checked(*water, "the water scan")) : std::nullopt);
    options.water = scans.water;
    auto found = mrs::quantify(scans.spectrum, options);
    found.notes.insert(found.notes.begin(), scans.notes.begin(), scans.notes.end());
    return found;
  });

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
                                    {"background", &curves.background},
                                    {"difference", &curves.difference.spectrum},
                                    {"difference_fit", &curves.difference.fit}}) {
    members[name] = curve->size() > 0 ? array_of(*curve) : nb::none();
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
             const Word& sequence, const Word& editing) {
            const auto named = sequence ? std::optional(mrs::localisation_named(lower_case(*sequence))) : std::nullopt;
            new (self) Acquisition{.mhz = mhz,
                                   .bandwidth_hz = bandwidth,
                                   .te_ms = te,
                                   .tr_ms = tr,
                                   .sequence = named,
                                   .mixing_ms = mixing,
                                   .first_echo_ms = first_echo,
                                   .editing_given = editing.has_value()};
            if (editing)
              self->editing = mrs::enumerator_named<mrs::Editing>(lower_case(*editing), mrs::editing_names, "editing");
          },
          nb::arg(), nb::arg(), nb::arg(), any, any, any, any, any);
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
  nb::class_<mrs::QuantifyOptions>(module, "QuantifyOptions")
      .def("__init__", [](mrs::QuantifyOptions* self, const WaterScaling& scaling, bool eddy_correction,
                          const std::vector<std::string>& added) {
        mrs::optional_names(added);
        new (self) mrs::QuantifyOptions{.scaling = scaling, .eddy_correction = eddy_correction, .added = added};
      });
  module.def("quantify", quantify, nb::arg(), any, nb::arg(), nb::arg());
  module.def("quantify_grid", quantify_grid, nb::arg(), any, any, nb::arg(), nb::arg(), any);
}

}  // namespace mcdrop::python
