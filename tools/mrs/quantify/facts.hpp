#pragma once

// What the table, the pages and the methods paragraph say of one spectrum.

#include <algorithm>
#include <cmath>
#include <string>

#include "common/pages/html.hpp"
#include "mcdrop/io/bids.hpp"
#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mrs/quantify/study_summary.hpp"
#include "mrs/spectrum_inputs.hpp"

namespace mcdrop::mrs::tool {

/// The first and the last shift of a spectrum, then its heights on a scale where the tallest metabolite peak is 85.
inline std::string outline_of(const Curves& curves) {
  const double tallest = (curves.fit - curves.background).maxCoeff();
  std::string outline = text(curves.ppm[0], ' ', curves.ppm[curves.ppm.size() - 1]);
  for (const double height : curves.spectrum) {
    outline += ' ' + tools::decimals(tallest > 0 ? std::clamp(85 * height / tallest, -15.0, 115.0) : 0, 1);
  }
  return outline;
}

/// A list's own subject and session take the place of those in the path.
inline Columns row_of(const SpectrumInput& input, const std::string& content, const Quantification& result,
                      const Estimate& estimate) {
  const std::filesystem::path& file = input.entry.spectrum.front();
  Columns row{{"file", input.name},
              {"spectrum", content},
              {"water", input.water_name},
              {"subject", bids_entity(file, "sub")},
              {"session", bids_entity(file, "ses")}};
  std::ranges::move(columns_of(result, estimate), std::back_inserter(row));
  for (const auto& [name, value] : input.entry.details) {
    (name == "subject" ? row[3] : name == "session" ? row[4] : row.emplace_back()) = {name, value};
  }
  return row;
}

inline std::string describe_fitting(const Quantification& result, const QuantifyOptions& options) {
  if (result.estimator == Estimator::published)
    return "a Bayesian ResNet with Monte Carlo dropout (Lee and Kim), with model " + result.model;
  constexpr const char* edited =
      ". The ON and OFF conditions were fitted together, with simulated editing pulses. GABA+ is GABA plus the "
      "co-edited macromolecules (Gaussian lines of 14 Hz at 3.0 and 0.915 ppm, tied 2 : 3), counted as the GABA that "
      "gives their area at 3 ppm. It is a concentration that allows for the efficiency of the editing, as in Osprey, "
      "and not a ratio of peak areas, as in Gannet";
  const bool measured =
      options.macromolecules.size() > 0 || (options.basis != nullptr && options.basis->macromolecules.size() > 0);
  std::string basis = options.basis != nullptr ? "a supplied basis" : "a basis simulated for the sequence";
  for (const std::string_view name : optional_names(options.added)) basis += text(", ", find_optional(name)->title);
  return text("a Bayesian linear-combination fit from 0.2 to 4.2 ppm, with ", basis, ", ",
              measured ? "measured" : "published", " macromolecules and a prior from the literature",
              result.acquisition.editing == Editing::gaba ? edited : "");
}

inline std::string describe_scans(const Measurement& scans) {
  const Fid& spectrum = scans.spectrum;
  std::string words =
      text(spectrum.samples.size(), " points, ", spectrum.bandwidth_hz(), " Hz wide, at ", spectrum.mhz(), " MHz. ");
  for (const std::string& step : scans.steps) words += step + ' ';
  return words;
}

inline std::string describe_processing(const Measurement& scans, const Quantification& result) {
  std::string steps = scans.coils_combined ? "coil combination for the highest SNR, " : "";
  if (scans.transients_aligned) steps += "spectral registration and averaging of the transients, ";
  if (scans.spectrum.on.size() > 0) steps += "separation of ON and OFF by their NAA line, ";
  if (result.eddy_correction) steps += "eddy-current correction by the water scan, ";
  return steps + "frequency and phase correction, and removal of residual water";
}

inline std::string describe_measure(const Quantification& result, bool from_maps) {
  const WaterScaling& scaling = result.scaling;
  const bool corrected = scaling.relaxation != Relaxation::none;
  const std::string times =
      scaling.relaxation == Relaxation::t2 ? "published T2, but not for T1" : "published T1 and T2";
  std::string measure = result.reference == "tCr" ? "ratios to total creatine" : "ratios to " + result.reference;
  if (result.millimolar) {
    measure = "mM (mmol per litre of tissue, not per kg of its water), relative to the voxel's unsuppressed water, ";
    measure += scaling.tissue ? text("corrected for its fractions of grey matter, white matter and CSF",
                                     from_maps ? " in tissue probability maps" : "",
                                     " as in Gasparovic et al. (2006), with 43,300, 36,080 and 53,840 mM of water")
                              : text("taken as ", scaling.water_mm, " mM with no tissue correction");
    measure += scaling.water_attenuation     ? text(", of which relaxation leaves ", *scaling.water_attenuation)
               : scaling.tissue || corrected ? ", and corrected for the water's " + times
                                             : text(", of which relaxation leaves ",
                                                    tools::decimals(*result.visible_water_mm / scaling.water_mm, 2));
  }
  if (scaling.metabolite_attenuation)
    return text(measure, ". One attenuation of ", *scaling.metabolite_attenuation, " was assumed for all metabolites");
  return measure + (corrected ? ". Each metabolite was corrected for its " + times
                              : ". The metabolites were not corrected for relaxation");
}

/// What the study's page needs of a spectrum beyond its rows. `fitting` says how the estimates were made.
inline Facts reported_facts(const Measurement& scans, const Quantification& result, const std::string& fitting,
                            bool from_maps) {
  const Acquisition& scan = result.acquisition;
  const auto known = [](const std::optional<double>& value) { return value ? text(*value) : ""; };
  const auto edge = [&](int k) { return std::round(10 * scan.voxel->size_mm()[k]) / 10; };
  return {{"tesla", tools::decimals(nominal_tesla(*scan.mhz), 1)},
          {"scanner", scan.scanner},
          {"sequence_title",
           text(scan.editing == Editing::gaba ? "MEGA-" : "", scan.sequence ? title_of(*scan.sequence) : "")},
          {"voxel_size", scan.voxel ? text(edge(0), " × ", edge(1), " × ", edge(2)) : ""},
          {"mixing_ms", known(scan.mixing_ms)},
          {"first_echo_ms", scan.sequence == Localisation::press ? known(scan.first_echo_ms) : ""},
          {"bandwidth_hz", tools::decimals(*scan.bandwidth_hz, 0)},
          {"points", text(scans.spectrum.samples.size())},
          {"water_averages", scans.water ? known(scans.water->acquisition.averages) : ""},
          {"version", MCDROP_VERSION},
          {"processing", describe_processing(scans, result)},
          {"fitting", fitting},
          {"scaling", describe_measure(result, from_maps)},
          {"outline", outline_of(result.curves)}};
}

}  // namespace mcdrop::mrs::tool
