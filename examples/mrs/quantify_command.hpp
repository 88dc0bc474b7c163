#pragma once

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/quantify.hpp"
#include "mrs/model_source.hpp"
#include "mrs/replacing.hpp"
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
    replacing_.add_option(command);
    add_water_options(command);

    const std::string group = "For files that do not state them";
    add_acquisition(command, supplied_, group);
    command.add_option("--bandwidth", supplied_.bandwidth_hz, "Spectral width in Hz")->group(group);
    command.add_option("--tr", supplied_.tr_ms, "Repetition time in ms, for --tissue")->group(group);
  }

 private:
  /// What came of one input, before anything is written.
  struct Outcome {
    Quantification result{};
    std::string fingerprint{}, page{};
    std::string messages{};  ///< Its warnings and its error.

    bool failed() const { return page.empty(); }
  };

  void add_water_options(CLI::App& command) {
    const std::string group = "Concentrations in mM";
    WaterScaling& scaling = options_.scaling;
    CLI::Option* water = command.add_option("--water", water_, "The voxel's scan without water suppression")
                             ->type_name("FILE")
                             ->check(not_empty())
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
    options_.threads = 1;
    if (!fractions_.empty()) options_.scaling.tissue = Tissue{fractions_[0], fractions_[1], fractions_[2]};
    validate(options_.scaling);
    validate(supplied_);

    const std::vector<report::Input> inputs = list_spectra(arguments_, water_, console);
    report::ResultPaths paths(inputs);
    if (has_water()) paths.protect(water_);
    models_.prepare(paths);
    paths.claim(table_path());
    if (!inputs.empty())
      ResultsTable(table_path()).check_unit(has_water(), replacing_.force ? inputs.front().name : "");
    if (has_water() && inputs.size() > 1) {
      console.warn(water_, ": this one water scan scales all ", inputs.size(),
                   " spectra, which is right only if they share its voxel");
    }

    // Each batch ends with one update of the table, so a run that is stopped keeps what it has done.
    const int workers = common.threads > 0 ? common.threads : Cpu::threads();
    const Index count = std::ssize(inputs), batch_size = 32 * workers;
    report::ProgressBar bar(console, "Quantifying");
    for (Index first = 0; first < count; first += batch_size) {
      const auto batch = std::span(inputs).subspan(first, std::min(batch_size, count - first));
      const std::vector<Outcome> outcomes = quantify_all(batch, workers, console);
      bar.clear();
      record(batch, outcomes, paths, console);
      if (count == 1 && !console.failed) console.say(estimates_table(outcomes[0].result).plain());
      if (count > 1) bar.update(first + std::ssize(batch), count);
    }
    bar.clear();
    if (wrote_table_) console.say("Wrote ", table_path().string());
  }

  /// Side by side, each on one thread.
  std::vector<Outcome> quantify_all(std::span<const report::Input> inputs, int workers,
                                    const report::Console& console) {
    std::vector<Outcome> outcomes(inputs.size());
    std::atomic<std::size_t> next = 0;
    Cpu::run_workers(std::min(workers, static_cast<int>(inputs.size())), [&](int) {
      const Cpu::ThreadLimit one_thread(1);
      for (std::size_t i = next++; i < inputs.size(); i = next++) {
        std::ostringstream messages;
        report::Console held_back{.program = console.program, .errors = &messages};
        held_back.attempt(
            [&] { outcomes[i] = asking_for_settings([&] { return quantify_one(inputs[i], held_back); }); });
        outcomes[i].messages = messages.str();
      }
    });
    return outcomes;
  }

  Outcome quantify_one(const report::Input& input, const report::Console& console) {
    const Fid spectrum = read_fid(input.path, supplied_);
    warn_of_unused(supplied_, spectrum.acquisition, input.path.string(), console);
    QuantifyOptions options = options_;
    if (has_water()) options.water = read_fid(water_, spectrum.acquisition);
    return formats::naming(input.path, [&] {
      const Model& model = models_.model_for(spectrum.acquisition);
      const Quantification result = quantify(model, spectrum, options);
      for (const std::string& note : result.notes) console.warn(input.path.string(), ": ", note);
      return Outcome{result, fingerprint(spectrum.samples),
                     spectrum_page(input.name, result, describe_setting(spectrum, model), describe_scaling(options))};
    });
  }

  /// Writes the pages and the table, and passes on the messages in the order of the inputs.
  void record(std::span<const report::Input> inputs, const std::vector<Outcome>& outcomes, report::ResultPaths& paths,
              report::Console& console) {
    for (const Outcome& outcome : outcomes) *console.errors << outcome.messages;
    if (std::ranges::any_of(outcomes, &Outcome::failed)) console.failed = true;
    if (std::ranges::all_of(outcomes, &Outcome::failed)) return;

    report::make_folder_for(table_path());
    const FolderLock lock(out_);
    ResultsTable table(table_path());
    bool changed = false;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (outcomes[i].failed()) continue;
      console.attempt([&] {
        add(table, inputs[i].name, outcomes[i], paths, console);
        changed = true;
      });
    }
    if (changed) table.write();
    wrote_table_ |= changed;
  }

  void add(ResultsTable& table, const std::string& name, const Outcome& outcome, report::ResultPaths& paths,
           const report::Console& console) const {
    const auto page = paths.claim(std::filesystem::path(out_) / (name + ".html"));
    replacing_.check(page, "Lee and Kim's figure");
    if (!replacing_.force) table.check_same_spectrum(name, outcome.fingerprint);
    table.check_unit(has_water(), replacing_.force ? name : "");
    write_file(page, outcome.page);
    table.set(name, outcome.fingerprint, outcome.result,
              !has_water()              ? ""
              : options_.scaling.tissue ? "tissue"
                                        : "white-matter");
    const Quality& quality = outcome.result.quality;
    console.say("Wrote ", page.string(), ": SNR ", report::decimals(quality.snr, 0), ", linewidth ",
                report::decimals(quality.linewidth_hz, 1), " Hz");
  }

  std::string describe_setting(const Fid& spectrum, const Model& model) const {
    return text(spectrum.samples.size(), " points, ", spectrum.bandwidth_hz(), " Hz wide, at ", spectrum.mhz(),
                " MHz. Model ", model.hash, " for ", describe(model.info.coverage), "; ", options_.passes,
                " passes, seed ", options_.seed, ".");
  }

  static std::string describe_scaling(const QuantifyOptions& options) {
    if (!options.water) return "With no water scan, concentrations are ratios to total creatine.";
    const WaterScaling& scaling = options.scaling;
    const auto& tissue = scaling.tissue;
    return text("mM assume that the water scan sees ",
                report::decimals(visible_water_mm(options.water->acquisition, scaling), 0), " mM of water, ",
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
  Replacing replacing_;
  std::vector<double> fractions_;
  bool wrote_table_ = false;
  Acquisition supplied_;
  ModelSource models_;
  QuantifyOptions options_;
};

}  // namespace mcdrop::mrs::tool
