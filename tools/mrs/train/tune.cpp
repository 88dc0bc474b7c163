#include <iomanip>
#include <string>

#include "common/pages/html.hpp"
#include "mcdrop/mrs/network/tuning.hpp"
#include "mrs/commands.hpp"
#include "mrs/train/training.hpp"

namespace mcdrop::mrs::tool {

class TuneCommand {
 public:
  explicit TuneCommand(tools::Tool& tool) {
    const tools::Command command = tool.command(
        "tune", "Search for the network's depth, width, kernel, dropout and learning rate, then train with the best.",
        "mcdrop-mrs tune --trials 12 --out tuned.safetensors",
        [this](const auto& common, const auto& console) { run(common, console); });
    command.option("--trials", options_.trials, "Short trainings to try").between(1, 1000).show_default();
    add_count(command, "--trial-spectra", options_.spectra, "Spectra in each trial, but no more than --spectra");
    training_.add_options(command);
  }

 private:
  static std::string describe(const TuningTrial& trial) {
    const ResNetOptions& net = trial.settings.architecture;
    return text(std::setprecision(3), "depth ", net.blocks.size(), ", width ", net.stem.channels, ", kernel ",
                net.kernel, ", dropout ", net.dropout, ", learning rate ", trial.settings.learning_rate, ": error ",
                tools::decimals(trial.error_percent, 2), " %");
  }

  void run(const tools::CommonOptions& common, const tools::Console& console) {
    const BasisSet bases = training_.prepare(common, console);
    tools::ProgressBar bar(console, "Tuning");
    Index done = 0;
    options_.spectra = std::min(options_.spectra, training_.settings.spectra);
    options_.run = {.threads = common.threads, .team = common.team};
    options_.report = [&](const TuningTrial& trial) {
      if (!common.team->leads()) return;
      bar.clear();
      console.say("Trial ", ++done, ": ", describe(trial));
      bar.update(done, options_.trials);
    };
    const TuningTrial best = tools::with_device(
        common.device, [&]<class B>() { return tune<B>(bases, training_.settings, options_).front(); });
    bar.clear();
    if (common.team->leads()) console.say("Best: ", describe(best));
    training_.settings = best.settings;
    training_.run(bases, common, console);
  }

  TuneOptions options_;
  Training training_;
};

void add_tune(tools::Tool& tool) { tool.keep<TuneCommand>(tool); }

}  // namespace mcdrop::mrs::tool
