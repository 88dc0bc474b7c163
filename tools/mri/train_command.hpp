#pragma once

#include <iomanip>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/device.hpp"
#include "common/teamwork.hpp"
#include "common/training.hpp"
#include "mcdrop/mri/mri.hpp"
#include "mri/run.hpp"
#include "mri/runner.hpp"
#include "mri/training_scans.hpp"

namespace mcdrop::mri::tool {

/// mcdrop-mri train
class TrainCommand {
 public:
  ScanChoice scans;
  std::vector<std::string> validation;
  TrainSettings settings;
  Index memory_mib = 256;
  tools::TrainingRun training;

  void operator()(const tools::CommonOptions& common, tools::Console& console) {
    const tools::TeamConsole voice(console, *common.team);
    if (scans.list) return scans.print_list(*voice);
    settings.seed = common.seed;
    validate(settings);
    const TrainingScans found = find_scans(*common.team, *voice);
    tools::require_same_inputs(*common.team, found.digest());
    const Model<> model = train(found, common, console, *voice);
    if (common.team->leads()) save_model(training.out(), model);
    voice->say("Wrote ", training.out().string());
    report_fit(found, runner_on(common.device, model), common, console);
  }

 private:
  TrainingScans find_scans(const Team& team, tools::Console& console) const {
    std::vector<Source> sources = find_sources(scans.inputs, console), held = find_sources(validation, console);
    for (const auto* some : {&sources, &held}) training.check(tools::ResultPaths(files_of(*some)), team);
    scans.check_series(sources, held);
    std::optional<std::vector<Source>> held_out;
    if (!validation.empty()) held_out = scans.choose(std::move(held), console);
    return {scans, scans.choose(std::move(sources), console), held_out, memory_mib, settings.seed, console};
  }

  Model<> train(const TrainingScans& found, const tools::CommonOptions& common, tools::Console& console,
                const tools::Console& voice) const {
    TrainingSet data = found.set();
    voice.say("Scans: ", data.training.size(), " to train on, ", data.validation.size(), " held out",
              found.streams() ? "; slices are read as they are needed" : "");
    data.report = [&](const Finding& finding) {
      if (!finding.is_error) return console.warn(finding.message);
      console.attempt([&] { fail(finding.message, ". Other slices take the place of those that cannot be used."); });
    };
    const Settings same{{"channels", text(settings.channels)},
                        {"depth", text(settings.depth)},
                        {"dropout", text(std::setprecision(15), settings.dropout)},
                        {"batch", text(settings.batch)},
                        {"axis", scans.axis ? text(*scans.axis) : "not set"},
                        {"training scans", text(data.training.size())},
                        {"validation scans", text(data.validation.size())},
                        {"scans fit in --memory", found.streams() ? "no" : "yes"},
                        {"checksum of the data", found.digest()}};
    std::optional<Model<>> model;
    training.run(common, voice, same, [&](const TrainOptions& run) {
      model =
          tools::with_device(common.device, [&]<class B>() { return copy_to<Cpu>(train_on<B>(data, settings, run)); });
    });
    return std::move(*model);
  }

  static void report_fit(const TrainingScans& found, const Runner& runner, const tools::CommonOptions& common,
                         tools::Console& console) {
    Index held = 0;
    for (const TrainingScans::Entry& entry : found.entries()) {
      if (!entry.held || !common.team->takes(held++) || console.quiet) continue;
      console.attempt([&] {
        const double error = runner.relative_error(read_scan(entry.slices.file), common.threads);
        console.say(entry.name, " (held out): ", fit_text(error));
      });
    }
  }
};

}  // namespace mcdrop::mri::tool
