#include "mrs/commands.hpp"
#include "mrs/train/training.hpp"

namespace mcdrop::mrs::tool {

class TrainCommand {
 public:
  explicit TrainCommand(tools::Tool& tool) {
    training_.add_options(tool.command("train",
                                       "Train a model on simulated spectra of one field, sequence and echo time.",
                                       "mcdrop-mrs train --mhz 297.2 --te 20 --sequence steam --out steam.safetensors",
                                       [this](const auto& common, const auto& console) {
                                         training_.run(training_.prepare(common, console), common, console);
                                       }));
  }

 private:
  Training training_;
};

void add_train(tools::Tool& tool) { tool.keep<TrainCommand>(tool); }

}  // namespace mcdrop::mrs::tool
