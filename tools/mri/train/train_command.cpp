// mcdrop-mri train

#include <iomanip>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/teamwork.hpp"
#include "common/training.hpp"
#include "mri/commands.hpp"
#include "mri/description.hpp"
#include "mri/runner.hpp"
#include "mri/train/training_scans.hpp"

namespace mcdrop::mri::tool {

namespace {

class TrainCommand {
 public:
  ScanChoice scans;
  std::vector<std::string> validation;
  Hyperparameters settings;
  Index memory_mib = 256;
  tools::TrainingRun training;

  void operator()(const tools::CommonOptions& common, tools::Console& console) {
    const tools::TeamConsole voice(console, *common.team);
    if (scans.list) return scans.print_list(*voice);
    settings.seed = common.seed;
    validate(settings);
    const TrainingScans found = training_scans(common, *voice);
    tools::require_same_inputs(*common.team, found.digest());
    const Runner model = train(found, common, console, *voice);
    if (common.team->leads()) model.save(training.out());
    voice->say("Wrote ", training.out().string());
    report_fit(found, model, common, console);
  }

 private:
  TrainingScans training_scans(const tools::CommonOptions& common, tools::Console& console) const {
    std::vector<InputScan> sources = find_scans(scans.inputs, console), held = find_scans(validation, console);
    tools::ResultPaths inputs;
    for (const auto* some : {&sources, &held}) protect(*some, inputs);
    training.check(inputs, common);
    scans.check_series(sources, held);
    std::optional<std::vector<InputScan>> held_out;
    if (!validation.empty()) held_out = scans.choose(std::move(held), console);
    return {scans, scans.choose(std::move(sources), console), held_out, memory_mib, settings.seed, console};
  }

  Runner train(const TrainingScans& found, const tools::CommonOptions& common, tools::Console& console,
               const tools::Console& voice) const {
    TrainingSet data = found.set();
    voice.say("Scans: ", data.training.size(), " to train on, ", data.validation.size(), " held out",
              found.streams() ? "; slices are read as they are needed" : "");
    data.report = [&](const ReadProblem& problem) {
      if (!problem.is_error) return console.warn(problem.message);
      console.attempt([&] { fail(problem.message, ". Other slices take the place of those that cannot be used."); });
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
    Settings later;
    if (found.streams()) later["checksum of all the data"] = found.whole_digest(*common.team, voice);
    Runner model;
    training.run(
        common, voice, same, [&](const TrainOptions& run) { model = train_runner(data, settings, run, common.device); },
        later);
    return model;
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

}  // namespace

void add_train_command(tools::Tool& tool) {
  TrainCommand& train = tool.keep<TrainCommand>();
  const tools::Command command =
      tool.command("train", "Train a model to reproduce the slices of some scans", train_example, std::ref(train));
  train.training.add_options(command);
  add_scan_choice(command, train.scans, {command["--out"]});
  command.option("--validation", train.validation, "Scans to validate on (default: a tenth of the patients)");
  command.option("--epochs", train.settings.epochs, "Times to go through the slices").show_default();
  command.option("--dropout", train.settings.dropout, "Share of channels dropped while training").show_default();
  command.option("--channels", train.settings.channels, "Channels of the U-Net's first level").show_default();
  command.option("--depth", train.settings.depth, "Times that the U-Net halves the image").show_default();
  command.option("--members", train.settings.members, "Networks to train from different first weights, as one ensemble")
      .show_default();
  command.option("--batch", train.settings.batch, "Slices in one step").show_default();
  command.option("--learning-rate", train.settings.learning_rate, "Adam's largest step size").show_default();
  command.option("--memory", train.memory_mib, "MiB of scans to keep in memory; more are read as they are needed")
      .between(0, 1 << 24)
      .show_default();
}

}  // namespace mcdrop::mri::tool
