#pragma once

#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "mcdrop/mri/mri.hpp"
#include "mri/run.hpp"
#include "mri/scans.hpp"
#include "report/html.hpp"
#include "report/progress.hpp"
#include "report/results.hpp"
#include "report/tool.hpp"

namespace mcdrop::mri::tool {

/// mcdrop-mri train
class TrainCommand {
 public:
  std::vector<std::string> inputs, validation;
  std::string out;
  TrainSettings settings;

  void operator()(const report::CommonOptions& common, report::Console& console) {
    settings.seed = common.seed;
    validate(settings);
    const auto [data, validation_names] = read_data(console);
    if (data.validation.empty()) {
      console.warn("there is no validation: it takes a second scan. Training on every slice of this one.");
    }
    const Model<> model = train_with_progress(data, common.threads, console);
    report::make_folder_for(out);
    save_model(out, model);
    console.say("Wrote ", out);
    for (std::size_t i = 0; i < data.validation.size(); ++i) {
      const double error = relative_error(reconstruct(model, data.validation[i], common.threads), data.validation[i]);
      console.say(validation_names[i], " (held out): ", fit_text(error));
    }
  }

 private:
  struct NamedScans {
    std::vector<Scan> scans;
    std::vector<std::string> names;
  };

  /// Reports the scans that cannot serve, and gives the rest.
  static NamedScans read_all(const std::vector<report::Input>& files, report::Console& console) {
    NamedScans all;
    for (const report::Input& file : files) {
      console.attempt([&] {
        Scan scan = read_scan(file, console);
        if (varying_planes(scan).empty()) fail<FileError>(file.path.string(), ": every slice is constant");
        all.scans.push_back(std::move(scan));
        all.names.push_back(file.name);
      });
    }
    return all;
  }

  void check_out(const std::vector<report::Input>& files) const {
    report::ResultPaths(files).claim(out);
    if (std::filesystem::exists(out) && !out.ends_with(".safetensors")) {
      fail<FileError>(out, ": exists and is not named as a model; choose an --out that ends in .safetensors");
    }
  }

  /// The scans, and the names of those that are held out.
  std::pair<TrainingData, std::vector<std::string>> read_data(report::Console& console) const {
    std::vector<report::Input> files = list_scans(inputs, console);
    const std::vector<report::Input> validation_files = list_scans(validation, console);
    check_out(files);
    check_out(validation_files);
    for (const report::Input& held : validation_files) {
      std::error_code missing;
      std::erase_if(files, [&](const report::Input& file) { return equivalent(file.path, held.path, missing); });
    }

    NamedScans training = read_all(files, console);
    NamedScans held = read_all(validation_files, console);
    if (training.scans.empty()) fail("there is no scan to train on");
    if (!held.scans.empty()) return {{std::move(training.scans), std::move(held.scans)}, held.names};
    const std::vector<Index> chosen = held_out(std::ssize(training.scans), settings.seed);
    for (const Index i : chosen) held.names.push_back(training.names[i]);
    return {split(std::move(training.scans), chosen), held.names};
  }

  Model<> train_with_progress(const TrainingData& data, int threads, const report::Console& console) const {
    console.say("Scans: ", data.training.size(), " to train on, ", data.validation.size(), " held out");
    report::ProgressBar bar(console, "training");
    return train_model(data, settings, threads, [&](const Progress& now) {
      const std::string status =
          text("epoch ", now.epoch + 1, " of ", now.epochs, ": loss ", report::decimals(now.loss, 4));
      bar.update(now.epoch * now.steps + now.step, now.epochs * now.steps, status);
      if (now.step < now.steps) return;
      bar.clear();
      console.say(status, now.validation_loss ? ", validation " + report::decimals(*now.validation_loss, 4) : "");
    });
  }
};

}  // namespace mcdrop::mri::tool
