#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/mri/mri.hpp"
#include "mri/run.hpp"
#include "mri/training_scans.hpp"
#include "report/html.hpp"
#include "report/progress.hpp"
#include "report/results.hpp"
#include "report/tool.hpp"

namespace mcdrop::mri::tool {

/// mcdrop-mri train
class TrainCommand {
 public:
  ScanChoice scans;
  std::vector<std::string> validation;
  std::string out;
  TrainSettings settings;
  Index memory_mib = 256;

  void operator()(const report::CommonOptions& common, report::Console& console) {
    if (scans.list) return scans.print_list(console);
    settings.seed = common.seed;
    validate(settings);
    const TrainingScans data = find_data(console);
    const Model<> model = train_with_progress(data, common.threads, console);
    report::make_folder_for(out);
    save_model(out, model);
    console.say("Wrote ", out);
    for (const TrainingScans::Entry& entry : data.entries()) {
      if (!entry.held) continue;
      console.attempt([&] {
        const Scan scan = read_scan(entry.slices.file);
        console.say(entry.name,
                    " (held out): ", fit_text(relative_error(reconstruct(model, scan, common.threads), scan)));
      });
    }
  }

 private:
  void check_out(const std::vector<Source>& sources) const {
    report::ResultPaths(files_of(sources)).claim(out);
    if (std::filesystem::exists(out) && !out.ends_with(".safetensors")) {
      fail<FileError>(out, ": exists and is not named as a model; choose an --out that ends in .safetensors");
    }
  }

  TrainingScans find_data(report::Console& console) const {
    const auto chosen = [&](const std::vector<std::string>& arguments) {
      if (arguments.empty()) return std::vector<Source>();
      std::vector<Source> sources = find_sources(arguments, console);
      check_out(sources);
      return scans.choose(std::move(sources), console);
    };
    return {scans, chosen(scans.inputs), chosen(validation), memory_mib, settings.seed, console};
  }

  Model<> train_with_progress(const TrainingScans& scans, int threads, report::Console& console) const {
    TrainingSet data = scans.set();
    console.say("Scans: ", data.training.size(), " to train on, ", data.validation.size(), " held out",
                scans.streams() ? "; slices are read as they are needed" : "");
    report::ProgressBar bar(console, "training");
    std::mutex speaking;
    data.report = [&](const Finding& finding) {
      const std::scoped_lock lock(speaking);
      bar.clear();
      if (!finding.is_error) return console.warn(finding.message);
      console.attempt([&] { fail(finding.message, ". Other slices take the place of those that cannot be used."); });
    };
    const auto progress = [&](const Progress& now) {
      const std::scoped_lock lock(speaking);
      const std::string status =
          text("epoch ", now.epoch + 1, " of ", now.epochs, ": loss ", report::decimals(now.loss, 4));
      bar.update(now.epoch * now.steps + now.step, now.epochs * now.steps, status);
      if (now.step < now.steps) return;
      bar.clear();
      console.say(status, now.validation_loss ? ", validation " + report::decimals(*now.validation_loss, 4) : "");
    };
    return train_on(data, settings, {.threads = threads, .progress = progress});
  }
};

}  // namespace mcdrop::mri::tool
