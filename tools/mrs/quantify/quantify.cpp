#include <algorithm>
#include <atomic>
#include <filesystem>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "common/html.hpp"
#include "common/progress.hpp"
#include "common/teamwork.hpp"
#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mrs/commands.hpp"
#include "mrs/model_source.hpp"
#include "mrs/quantify/spectrum_page.hpp"
#include "mrs/quantify/study_folder.hpp"
#include "mrs/supplied.hpp"

namespace mcdrop::mrs::tool {

class QuantifyCommand {
 public:
  explicit QuantifyCommand(tools::Tool& tool) {
    const tools::Command command =
        tool.command("quantify", "Quantify spectra: a page for each, one table and an index.",
                     "mcdrop-mrs quantify scan.SDAT --water ref.SDAT --out results",
                     [this](const auto& common, auto& console) { run(common, console); });
    command
        .option("INPUT", arguments_,
                "Spectra (.RAW, .SDAT, .rda, DICOM, jMRUI .txt, NIfTI-MRS), folders of them with their water "
                "scans, or CSV lists")
        .required();
    command.option("--out", out_, "The folder for NAME.html, results.csv and index.html").value_name("DIR").required();
    models_.add_option(command);
    add_estimator(command, options_.estimator);
    add_passes(command, options_.passes);
    replacing_.add_option(command);
    add_water_options(command);

    const std::string group = "For files that do not state them";
    add_acquisition(command, supplied_, group);
    command.option("--bandwidth", supplied_.bandwidth_hz, "Spectral width in Hz").group(group);
    command.option("--tr", supplied_.tr_ms, "Repetition time in ms, for the relaxation correction").group(group);
    command.option("--mixing-time", supplied_.mixing_ms, "STEAM's mixing time in ms").group(group);
  }

 private:
  void add_water_options(const tools::Command command) {
    const std::string group = "Concentrations in mM";
    WaterScaling& scaling = options_.scaling;
    tools::Option none =
        command.flag("--no-water", without_water_, "Give ratios, even where there are water scans").group(group);
    const auto add = [&](const std::string& flag, auto& value, const std::string& help) {
      return water_options_.emplace_back(command.option(flag, value, help).excludes(none).group(group));
    };
    add("--water", water_, "The voxel's scan without water suppression (default: paired by name among the inputs)")
        .value_name("FILE");
    water_mm_ = add("--water-mm", scaling.water_mm, "Water's concentration: LCModel's WCONC").show_default();
    add("--water-attenuation", scaling.water_attenuation,
        "LCModel's ATTH2O (default: white matter's, 0.7 at TE 30 ms)");
    add("--metabolite-attenuation", scaling.metabolite_attenuation, "LCModel's ATTMET (default: 1)");
    add("--tissue", fractions_, "The voxel's fractions, for Gasparovic's correction")
        .list_of("GM,WM,CSF")
        .excludes(water_mm_);
  }

  void run(const tools::CommonOptions& common, tools::Console& console) {
    options_.seed = common.seed;
    options_.threads = 1;
    if (!fractions_.empty()) options_.scaling.tissue = TissueFractions{fractions_[0], fractions_[1], fractions_[2]};
    validate(options_.scaling);
    validate(supplied_);
    device_ = common.device;
    const Team& team = *common.team;
    const tools::TeamConsole voice(console, team);
    const std::vector<SpectrumInput> inputs = find_inputs(*voice);
    std::string names;
    for (const SpectrumInput& input : inputs) names += text(input.name, '/', input.water_name, '/');
    tools::require_same_inputs(team, digest(names));
    if (inputs.empty()) return;
    tools::ResultPaths paths = protected_files(inputs);
    std::optional<StudyFolder> folder;
    if (team.leads()) folder.emplace(out_, millimolar_, replacing_, std::move(paths), inputs.front().name);

    const int workers = common.threads > 0 ? common.threads : cpu::threads();
    const auto batch_size = static_cast<std::size_t>(team.total(team.size() == 1 ? 32 * workers : 8 * workers));
    tools::ProgressBar bar(*voice, "Quantifying");
    for (std::size_t done = 0; done < inputs.size();) {
      const auto batch = std::span(inputs).subspan(done, std::min(batch_size, inputs.size() - done));
      std::vector<Outcome> outcomes = quantify_share(batch, team, workers, console);
      gather(outcomes, team);
      done += batch.size();
      if (!folder) continue;
      bar.clear();
      folder->record(batch, outcomes, console);
      if (inputs.size() == 1 && !console.failed) console.say(outcomes.front().estimates);
      if (inputs.size() > 1) bar.update(done, std::ssize(inputs));
    }
    bar.clear();
    if (folder) folder->finish(console);
  }

  std::vector<SpectrumInput> find_inputs(tools::Console& console) {
    const Study study = find_study({arguments_.begin(), arguments_.end()}, {water_, without_water_});
    for (const std::string& note : study.notes) console.warn(note);
    for (const std::string& error : study.errors) console.attempt([&] { fail(error); });
    const auto count = [&study](const auto& condition) { return std::ranges::count_if(study.entries, condition); };
    millimolar_ = count([](const StudyEntry& entry) { return !entry.water.empty() || !entry.doubt.empty(); }) > 0;

    for (const tools::Option& option : water_options_) {
      if (millimolar_ || !option.given() || study.entries.empty()) continue;
      fail<ArgumentError>(option.name(), " needs a water scan, and no input has one; give --water");
    }
    if (water_mm_.given() && count([](const StudyEntry& entry) { return entry.tissue.has_value(); }) > 0) {
      fail<ArgumentError>("--water-mm does not go with the tissue fractions in the list; leave out one or the other");
    }
    if (!water_.empty() && study.entries.size() > 1) {
      console.warn(water_,
                   ": this one water scan scales all spectra that no list gives their own, which is right only if they "
                   "share its voxel");
    }
    return name_spectra(study.entries);
  }

  tools::ResultPaths protected_files(const std::vector<SpectrumInput>& inputs) {
    tools::ResultPaths paths;
    for (const std::string& argument : arguments_) paths.protect(argument);
    for (const SpectrumInput& input : inputs) {
      for (const auto& file : input.entry.spectrum) paths.protect(file);
      for (const auto& file : input.entry.water) paths.protect(file);
    }
    models_.prepare(paths, device_);
    return paths;
  }

  /// Quantifies the inputs that this member of the team takes, side by side and each on one thread.
  std::vector<Outcome> quantify_share(std::span<const SpectrumInput> inputs, const Team& team, int workers,
                                      const tools::Console& console) {
    std::vector<Outcome> outcomes(inputs.size());
    std::atomic<std::size_t> next = 0;
    cpu::run_workers(std::min(workers, static_cast<int>(inputs.size())), [&](int) {
      const cpu::ThreadLimit one_thread(1);
      for (std::size_t i = next++; i < inputs.size(); i = next++) {
        if (!team.takes(i)) continue;
        std::ostringstream messages;
        tools::Console held_back{.program = console.program, .errors = &messages};
        held_back.attempt(
            [&] { outcomes[i] = asking_for_settings([&] { return quantify_one(inputs[i], held_back); }); });
        outcomes[i].messages = messages.str();
      }
    });
    return outcomes;
  }

  Outcome quantify_one(const SpectrumInput& input, const tools::Console& console) {
    const StudyEntry& entry = input.entry;
    const std::string file = entry.spectrum.front().string();
    const Measurement measurement = read_measurement(entry, supplied_);
    const Fid& spectrum = measurement.spectrum;
    warn_of_unused(supplied_, spectrum.acquisition, file, console);
    QuantifyOptions options = options_;
    options.water = measurement.water;
    if (entry.tissue && !without_water_) options.scaling.tissue = entry.tissue;
    return naming(file, [&] {
      if (!options.water && (millimolar_ || options.scaling.tissue)) {
        fail<FileError>(
            "it has no water scan, and ",
            millimolar_ ? "one table cannot mix its ratios with the others' mM" : "tissue fractions need one",
            "; give it one, quantify it with another --out, or add --no-water for ratios throughout");
      }
      const Model& model = models_.model_for(spectrum.acquisition);
      Quantification result = quantify(model, spectrum, options);
      result.notes.insert(result.notes.begin(), measurement.notes.begin(), measurement.notes.end());
      for (const std::string& note : result.notes) console.warn(file, ": ", note);
      const char* correction = !options.water ? "" : options.scaling.tissue ? "tissue" : "white-matter";
      const Origin origin{input.name, fingerprint(spectrum.samples), input.water_name, correction};
      return Outcome{.page = spectrum_page(input.name, result, describe_setting(measurement, model),
                                           describe_scaling(options, input.water_name)),
                     .rows = result_rows(origin, result),
                     .fingerprint = origin.fingerprint,
                     .summary = summarise(entry, result.quality),
                     .estimates = estimates_table(result).plain()};
    });
  }

  static std::string summarise(const StudyEntry& entry, const Quality& quality) {
    return text("SNR ", tools::decimals(quality.snr, 0), ", linewidth ", tools::decimals(quality.linewidth_hz, 1),
                " Hz", entry.water.empty() ? "" : ", water " + entry.water.front().string());
  }

  std::string describe_setting(const Measurement& measurement, const Model& model) const {
    const Fid& spectrum = measurement.spectrum;
    std::string steps;
    for (const std::string& step : measurement.steps) steps += step + ' ';
    return text(spectrum.samples.size(), " points, ", spectrum.bandwidth_hz(), " Hz wide, at ", spectrum.mhz(),
                " MHz. ", steps, "Model ", model.hash, " for ", describe(model.info.coverage), "; ", options_.passes,
                " passes, seed ", options_.seed, ".");
  }

  static std::string describe_scaling(const QuantifyOptions& options, const std::string& water_name) {
    if (!options.water) return "With no water scan, concentrations are ratios to total creatine.";
    const WaterScaling& scaling = options.scaling;
    const auto& tissue = scaling.tissue;
    return text("mM assume that the water scan, ", water_name, ", sees ",
                tools::decimals(visible_water_mm(options.water->acquisition, scaling), 0), " mM of water, ",
                tissue ? text("in ", 100 * tissue->grey, " % grey matter, ", 100 * tissue->white,
                              " % white matter and ", 100 * tissue->csf, " % CSF")
                       : "with no tissue correction",
                ", and that relaxation leaves ", 100 * scaling.metabolite_attenuation.value_or(1),
                " % of the metabolites' signal.");
  }

  std::vector<std::string> arguments_;
  std::string out_, water_;
  bool without_water_ = false;
  bool millimolar_ = false;  ///< Whether the study has water scans.
  std::vector<tools::Option> water_options_;
  tools::Option water_mm_;
  Replacing replacing_;
  std::vector<double> fractions_;
  tools::DeviceChoice device_;
  Acquisition supplied_;
  ModelSource models_;
  QuantifyOptions options_;
};

void add_quantify(tools::Tool& tool) { tool.keep<QuantifyCommand>(tool); }

}  // namespace mcdrop::mrs::tool
