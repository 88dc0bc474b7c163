#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mrs/model_source.hpp"
#include "mrs/options.hpp"

namespace mcdrop::mrs::tool {

/// The command line of `quantify`.
struct QuantifyArguments {
  std::vector<std::string> inputs;
  std::filesystem::path out;
  std::string basis, macromolecules;
  bool force = false, curves = false;
  StudyOptions study;
  QuantifyOptions options;
  ModelSource models;
  std::vector<tools::Option> water_options;  ///< Those that mean nothing without a water scan.
  tools::Option water_mm;

  void add_options(const tools::Command command) {
    command
        .option("INPUT", inputs,
                "Spectra (.RAW, .SDAT, .rda, DICOM, jMRUI .txt, NIfTI-MRS), folders of them with their water "
                "scans, or CSV lists")
        .required();
    command.option("--out", out, "The folder for NAME.html, results.csv and index.html").value_name("DIR").required();
    const tools::Option model = models.add_option(command, "A model from `train`, with its basis if that is your own");
    command.option("--basis", basis, "An LCModel basis (default: one simulated from the header)")
        .value_name("X.BASIS")
        .excludes(model);
    command.option("--macromolecules", macromolecules, "A metabolite-nulled spectrum, or a .BASIS that holds one")
        .value_name("FILE")
        .excludes(model);
    add_compounds(command, options.added);
    add_choice<Editing>(command, "--editing", study.supplied.editing, editing_names,
                        "Whether it is MEGA-PRESS (default: found from the labels and the transients)");
    add_estimator(command, options.estimator);
    add_passes(command, options.passes);
    add_force(command, force);
    command.flag(
        "--no-eddy-correction", [this] { options.eddy_correction = false; },
        "For spectra that the scanner has corrected");
    command.flag("--curves", curves,
                 "Write the fit, baseline, residual and each metabolite's curve to NAME.curves.csv");
    command.option("--keep", keep_, "Columns of the list, or of BIDS's participants.tsv, to copy into results.csv")
        .one_word()
        .value_name("NAME,...");
    command.option("--t1", study.anatomy, "A scan to show the voxel on; the path may hold {subject} and {session}")
        .value_name("FILE");
    command.option("--mask", study.mask, "The voxels of a grid to fit (default: those that show metabolites)")
        .value_name("FILE");
    add_choice<Relaxation>(
        command, "--relaxation", options.scaling.relaxation, relaxation_names,
        "Correct by published T1 and T2 (default: as in the folder; else literature, or t2 if no scan states TR)");
    add_water_options(command);

    const std::string group = "For files that do not state them";
    add_acquisition(command, study.supplied, group);
    command.option("--bandwidth", study.supplied.bandwidth_hz, "Spectral width in Hz").group(group);
    command.option("--tr", study.supplied.tr_ms, "Repetition time in ms, for the relaxation correction").group(group);
    command.option("--mixing-time", study.supplied.mixing_ms, "STEAM's mixing time in ms").group(group);
    command.option("--first-echo", study.supplied.first_echo_ms, "PRESS's TE1 in ms, such as 32 of 32 + 65")
        .group(group);
  }

  /// Call it once the command line is parsed. It throws for values that cannot be right.
  void complete(const tools::CommonOptions& common) {
    options.seed = common.seed;
    study.supplied.editing_given = study.supplied.editing.has_value();
    if (!fractions_.empty()) options.scaling.tissue = TissueFractions{fractions_[0], fractions_[1], fractions_[2]};
    for (const std::string& names : keep_) {
      for (const std::string_view name : split(names, ',')) study.keep.emplace_back(trimmed(name));
    }
    validate(options.scaling);
    validate(study.supplied);
  }

 private:
  void add_water_options(const tools::Command command) {
    const std::string group = "Concentrations in mM";
    WaterScaling& scaling = options.scaling;
    const tools::Option none =
        command.flag("--no-water", study.without_water, "Give ratios, even where there are water scans").group(group);
    const auto add = [&](const std::string& flag, auto& value, const std::string& help) {
      return water_options.emplace_back(command.option(flag, value, help).excludes(none).group(group));
    };
    add("--water", study.water, "The voxel's scan without water suppression (default: found among the inputs)")
        .value_name("FILE");
    water_mm = add("--water-mm", scaling.water_mm, "Water's concentration: LCModel's WCONC").show_default();
    add("--water-attenuation", scaling.water_attenuation, "LCModel's ATTH2O (default: from the published T1 and T2)");
    add("--metabolite-attenuation", scaling.metabolite_attenuation,
        "LCModel's ATTMET, in place of each metabolite's own");
    const tools::Option tissue = add("--tissue", fractions_, "The voxel's fractions, for Gasparovic's correction")
                                     .list_of("GM,WM,CSF")
                                     .excludes(water_mm);
    const auto set_maps = [this](const std::string& paths) {
      const auto each = split(paths, ',');
      if (each.size() != 3) {
        fail<ArgumentError>(
            "expected three files, GM,WM,CSF. One 4-D file does not say which volume is which tissue: split it, as "
            "fslsplit does");
      }
      study.tissue_maps.assign(each.begin(), each.end());
    };
    water_options
        .emplace_back(command.parsed("--tissue-maps", set_maps,
                                     "Probability maps to take them from; the paths may hold {subject} and {session}"))
        .value_name("GM,WM,CSF")
        .group(group)
        .excludes(none)
        .excludes(water_mm)
        .excludes(tissue);
  }

  std::vector<double> fractions_;
  std::vector<std::string> keep_;
};

}  // namespace mcdrop::mrs::tool
