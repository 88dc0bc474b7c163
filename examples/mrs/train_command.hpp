#pragma once

#include <string>
#include <vector>

#include "mcdrop/mrs/model_file.hpp"
#include "mcdrop/mrs/training.hpp"
#include "mrs/basis_source.hpp"
#include "mrs/replacing.hpp"
#include "report/html.hpp"
#include "report/progress.hpp"
#include "report/tool.hpp"

namespace mcdrop::mrs::tool {

class TrainCommand {
 public:
  explicit TrainCommand(report::Tool& tool) {
    CLI::App& command =
        tool.command("train", "Train a model on simulated spectra of one field, sequence and echo time.",
                     "mcdrop-mrs train --mhz 297.2 --te 20 --sequence steam --out steam.safetensors",
                     [this](const auto& common, const auto& console) { run(common, console); });
    command.add_option("--out", out_, "The model to write")->type_name("MODEL.safetensors")->required();
    replacing_.add_option(command);
    const auto add_count = [&command](const std::string& flag, Index& count, const std::string& help) {
      command.add_option(flag, count, help)->check(count_between(1, 10'000'000))->capture_default_str();
    };
    add_count("--epochs", settings_.epochs, "Epochs");
    add_count("--spectra", settings_.spectra, "Training spectra per epoch");
    add_count("--validation-spectra", settings_.validation_spectra, "Spectra that validate each epoch");
    command.add_flag_callback(
        "--fixed-set", [this] { settings_.fresh = false; }, "Use the same spectra in every epoch, as the paper does");
    add_simulation(command, settings_.simulation);
    const auto leave_out = [this](const std::vector<std::string>& names) {
      for (const std::string& name : names) settings_.simulation.left_out.push_back(macromolecule_source_named(name));
    };
    command
        .add_option_function<std::vector<std::string>>("--leave-out-macromolecules", leave_out,
                                                       "Keep these macromolecule shapes out of training")
        ->check(one_of(macromolecule_source_names));
    basis_.add_options(command);
  }

 private:
  void run(const report::CommonOptions& common, const report::Console& console) {
    basis_.result_paths().claim(out_);
    replacing_.check(out_, "validation_spectra");  // A setting in every model's metadata.
    const BasisSet bases = basis_.load(console);
    settings_.seed = common.seed;

    report::ProgressBar bar(console, "Training");
    const auto show = [&](const Progress& at) {
      const std::string status =
          text("epoch ", at.epoch + 1, " of ", at.epochs, ", loss ", report::decimals(at.loss, 4));
      bar.update(at.epoch * at.steps + at.step, at.epochs * at.steps, status);
      if (!at.validation_loss) return;
      bar.clear();
      console.say(status, ", validation loss ", report::decimals(*at.validation_loss, 4));
    };
    const Model model = train_model(bases, settings_, {.threads = common.threads, .progress = show});

    report::make_folder_for(out_);
    save_model(out_, model);
    console.say("Wrote ", out_, ": model ", model.hash, " for ", describe(model.info.coverage));
  }

  std::string out_;
  Replacing replacing_;
  TrainingSettings settings_;
  BasisSource basis_;
};

}  // namespace mcdrop::mrs::tool
