#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/quantify.hpp"
#include "mrs/model_source.hpp"
#include "mrs/results_table.hpp"
#include "mrs/spectrum_inputs.hpp"
#include "mrs/spectrum_page.hpp"
#include "mrs/supplied.hpp"
#include "report/progress.hpp"
#include "report/tool.hpp"

namespace mcdrop::mrs::tool {

class QuantifyCommand {
 public:
  explicit QuantifyCommand(report::Tool& tool) {
    CLI::App& command = tool.command("quantify", "Quantify spectra: a page for each, and one table.",
                                     "mcdrop-mrs quantify scan.SDAT --water ref.SDAT --out results",
                                     [this](const auto& common, auto& console) { run(common, console); });
    command.add_option("INPUT", arguments_, "Spectra (.RAW, .SDAT, .rda, NIfTI-MRS) or folders of them")->required();
    command.add_option("--out", out_, "The folder for NAME.html and results.csv")->type_name("DIR")->required();
    models_.add_option(command);
    add_passes(command, options_.passes);
    command.add_flag("--force", force_, "Replace the results of another spectrum of the same name");
    add_water_options(command);

    const std::string group = "For files that do not state them";
    add_acquisition(command, supplied_, group);
    command.add_option("--bandwidth", supplied_.bandwidth_hz, "Spectral width in Hz")->group(group);
    command.add_option("--tr", supplied_.tr_ms, "Repetition time in ms, for --tissue")->group(group);
  }

 private:
  void add_water_options(CLI::App& command) {
    const std::string group = "Concentrations in mM";
    WaterScaling& scaling = options_.scaling;
    CLI::Option* water = command.add_option("--water", water_, "The voxel's scan without water suppression")
                             ->type_name("FILE")
                             ->group(group);
    const auto add = [&](const std::string& flag, auto& value, const std::string& help) {
      return command.add_option(flag, value, help)->needs(water)->group(group);
    };
    CLI::Option* water_mm =
        add("--water-mm", scaling.water_mm, "Water's concentration: LCModel's WCONC")->capture_default_str();
    add("--water-attenuation", scaling.water_attenuation,
        "LCModel's ATTH2O (default: white matter's, 0.7 at TE 30 ms)");
    add("--metabolite-attenuation", scaling.metabolite_attenuation, "LCModel's ATTMET")->capture_default_str();
    add("--tissue", fractions_, "The voxel's fractions, for Gasparovic's correction")
        ->delimiter(',')
        ->expected(3)
        ->allow_extra_args(false)
        ->option_text("GM,WM,CSF")
        ->excludes(water_mm);
  }

  void run(const report::CommonOptions& common, report::Console& console) {
    options_.seed = common.seed;
    options_.threads = common.threads;
    if (!fractions_.empty()) options_.scaling.tissue = Tissue{fractions_[0], fractions_[1], fractions_[2]};
    validate(options_.scaling);
    validate(supplied_);

    const std::vector<report::Input> inputs = list_spectra(arguments_, water_, console);
    report::ResultPaths paths(inputs);
    if (has_water()) paths.protect(water_);
    models_.prepare(paths);
    paths.claim(table_path());
    if (!inputs.empty()) ResultsTable(table_path()).check_unit(has_water(), inputs.front().name);
    if (has_water() && inputs.size() > 1) {
      console.warn(water_, ": this one water scan scales all ", inputs.size(),
                   " spectra, which is right only if they share its voxel");
    }

    report::ProgressBar bar(console, "Quantifying");
    Index done = 0, written = 0;
    for (const report::Input& input : inputs) {
      bar.clear();
      console.attempt([&] {
        const auto page = paths.claim(std::filesystem::path(out_) / (input.name + ".html"));
        const Quantification result = asking_for_settings([&] { return process(input, page, console); });
        for (const std::string& note : result.notes) console.warn(input.path.string(), ": ", note);
        if (inputs.size() == 1) console.say(estimates_table(result).plain());
        console.say("Wrote ", page.string(), ": SNR ", report::decimals(result.quality.snr, 0), ", linewidth ",
                    report::decimals(result.quality.linewidth_hz, 1), " Hz");
        ++written;
      });
      if (inputs.size() > 1) bar.update(++done, std::ssize(inputs));
    }
    bar.clear();
    if (written > 0) console.say("Wrote ", table_path().string());
  }

  /// Quantifies one spectrum, and writes its page and its rows.
  Quantification process(const report::Input& input, const std::filesystem::path& page,
                         const report::Console& console) {
    const Fid spectrum = read_fid(input.path, supplied_);
    warn_of_unused(supplied_, spectrum.acquisition, input.path.string(), console);
    if (has_water()) options_.water = read_fid(water_, spectrum.acquisition);
    const Model& model =
        formats::naming(input.path, [&] { return std::cref(models_.model_for(spectrum.acquisition)); });
    Quantification result = formats::naming(input.path, [&] { return quantify(model, spectrum, options_); });

    report::make_folder_for(page);
    const FolderLock lock(out_);
    ResultsTable table(table_path());
    const std::string identity = fingerprint(spectrum.samples);
    if (!force_) table.check_same_spectrum(input.name, identity);
    table.check_unit(has_water(), input.name);
    table.set(input.name, identity, result, !has_water() ? "" : options_.scaling.tissue ? "tissue" : "white-matter");
    write_file(page, spectrum_page(input.name, result, describe_setting(spectrum, model), describe_scaling()));
    table.write();
    return result;
  }

  std::string describe_setting(const Fid& spectrum, const Model& model) const {
    return text(spectrum.samples.size(), " points, ", spectrum.bandwidth_hz(), " Hz wide, at ", spectrum.mhz(),
                " MHz. Model ", model.hash, " for ", describe(model.info.coverage), "; ", options_.passes,
                " passes, seed ", options_.seed, ".");
  }

  std::string describe_scaling() const {
    if (!has_water()) return "With no water scan, concentrations are ratios to total creatine.";
    const WaterScaling& scaling = options_.scaling;
    const auto& tissue = scaling.tissue;
    return text("mM assume that the water scan sees ",
                report::decimals(visible_water_mm(options_.water->acquisition, scaling), 0), " mM of water, ",
                tissue ? text("in ", 100 * tissue->grey, " % grey matter, ", 100 * tissue->white,
                              " % white matter and ", 100 * tissue->csf, " % CSF")
                       : "with no tissue correction",
                ", and that relaxation leaves ", 100 * scaling.metabolite_attenuation,
                " % of the metabolites' signal.");
  }

  bool has_water() const { return !water_.empty(); }
  std::filesystem::path table_path() const { return std::filesystem::path(out_) / "results.csv"; }

  std::vector<std::string> arguments_;
  std::string out_, water_;
  std::vector<double> fractions_;
  bool force_ = false;
  Acquisition supplied_;
  ModelSource models_;
  QuantifyOptions options_;
};

}  // namespace mcdrop::mrs::tool
