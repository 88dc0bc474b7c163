#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/device.hpp"
#include "common/training.hpp"
#include "mcdrop/mrs/quantify/training.hpp"
#include "mrs/basis_source.hpp"

namespace mcdrop::mrs::tool {

/// What `train` and `tune` share: their options, and the training that ends in a model file.
class Training {
 public:
  TrainingRecipe settings;

  void add_options(const tools::Command command) {
    run_.add_options(command);
    add_count(command, "--epochs", settings.epochs, "Epochs");
    add_count(command, "--spectra", settings.spectra, "Training spectra per epoch");
    add_count(command, "--validation-spectra", settings.validation_spectra, "Spectra that validate each epoch");
    command.option("--batch", settings.batch, "Spectra in a step, for each MPI process")
        .between(2, 8192)
        .show_default();
    command.flag(
        "--fixed-set", [this] { settings.fresh = false; }, "Use the same spectra in every epoch, as the paper does");
    add_simulation(command, settings.simulation);
    const auto leave_out = [this](const std::string& name) {
      settings.simulation.left_out.push_back(macromolecule_source_named(name));
    };
    one_of(command.parsed("--leave-out-macromolecules", leave_out, "Keep these macromolecule shapes out of training"),
           macromolecule_source_names);
    const tools::Option own = basis_.add_options(command);
    command
        .option("--longest-te", basis_.longest_te_ms,
                "Cover every sequence, and every echo time from --te to this, with shaped pulses")
        .excludes(own);
  }

  /// Fails now if the model cannot be written, and gives the bases.
  BasisSet prepare(const tools::CommonOptions& common, const tools::Console& console) {
    run_.check(basis_.result_paths(), common);
    settings.seed = common.seed;
    return basis_.load(console);
  }

  void run(const BasisSet& bases, const tools::CommonOptions& common, const tools::Console& console) const {
    std::optional<TrainedNetwork> network;
    run_.run(common, console, identity_of(bases, settings), [&](const TrainOptions& run) {
      network = tools::with_device(common.device, [&]<class B>() { return train_network<B>(bases, settings, run); });
    });
    if (!common.team->leads()) return;

    const Model model = complete_model(bases, settings, std::move(*network));
    save_model(run_.out(), model);
    console.say("Wrote ", run_.out().string(), ": model ", model.hash, " for ", describe(model.info.coverage));
  }

 private:
  tools::TrainingRun run_;
  BasisSource basis_;
};

}  // namespace mcdrop::mrs::tool
