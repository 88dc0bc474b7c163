// mcdrop-mri: trains the Bayesian auto-encoder, and maps scans with it.

#include <functional>
#include <sstream>
#include <string>

#include "mri/map_command.hpp"
#include "mri/train_command.hpp"
#include "report/tool.hpp"

namespace {

using namespace mcdrop;
using namespace mcdrop::mri::tool;

const std::string train_example = "mcdrop-mri train scans/ --out model.safetensors";
const std::string map_example = "mcdrop-mri map scan.nii.gz --model model.safetensors --out maps/";
const std::string input_help = "NIfTI scans, or folders of them";

mri::SliceRange parse_slices(const std::string& value) {
  std::istringstream stream(value);
  mri::SliceRange range{};
  char colon = 0;
  stream >> range.begin >> colon >> range.end;
  if (stream.fail() || !stream.eof() || colon != ':' || range.begin < 0 || range.begin >= range.end) {
    throw CLI::ValidationError("--slices", "expected A:B with 0 <= A < B, such as 20:24, got " + value);
  }
  return range;
}

void add_train(report::Tool& tool, TrainCommand& train) {
  CLI::App& app =
      tool.command("train", "Train a model to reproduce the slices of some scans", train_example, std::ref(train));
  app.add_option("INPUT", train.inputs, input_help)->required();
  app.add_option("--out", train.out, "The model to write, MODEL.safetensors")->required();
  app.add_option("--validation", train.validation, "Scans to validate on (default: a tenth of the inputs)");
  app.option_defaults()->always_capture_default();
  app.add_option("--epochs", train.settings.epochs, "Times to go through the slices");
  app.add_option("--dropout", train.settings.dropout, "Share of channels dropped while training");
  app.add_option("--channels", train.settings.channels, "Channels of the U-Net's first level");
  app.add_option("--depth", train.settings.depth, "Levels of the U-Net");
  app.add_option("--batch", train.settings.batch, "Slices in one step");
  app.add_option("--learning-rate", train.settings.learning_rate, "Adam's largest step size");
}

void add_map(report::Tool& tool, MapCommand& map) {
  CLI::App& app =
      tool.command("map", "Write each scan's mean and SD maps, a table and a page", map_example, std::ref(map));
  app.add_option("INPUT", map.inputs, input_help)->required();
  app.add_option("--model", map.model, "A model from train, or a PyTorch state dict as safetensors")->required();
  app.add_option("--out", map.out, "The folder for the results")->required();
  app.add_option_function<std::string>(
         "--slices", [&](const std::string& value) { map.options.slices = parse_slices(value); },
         "Map only these slices, counted from 0 and without B")
      ->type_name("A:B");
  app.add_flag("--check-fit", map.check_fit, "Also report the relative error of one pass with dropout off");
  app.add_flag("--force", map.force, "Replace files of the same name that are not this scan's results");
  app.option_defaults()->always_capture_default();
  app.add_option("--passes", map.options.sampling.passes, "Passes through the network for each slice");
  app.add_option("--dropout", *map.options.sampling.dropout, "Share of channels dropped in each pass");
  app.add_option("--masks", map.masks, "Orthogonal masks need fewer passes; independent ones are the paper's")
      ->check(CLI::IsMember({"orthogonal", "independent"}));
  app.add_option("--bins", map.options.bins, "Bins along each axis of the joint histogram");
}

}  // namespace

int main(int argc, char** argv) {
  report::Tool tool("mcdrop-mri",
                    "Monte Carlo dropout maps of MRI scans. This is research software, not a medical device.",
                    train_example + "\n  " + map_example);
  TrainCommand train;
  MapCommand map;
  add_train(tool, train);
  add_map(tool, map);
  return tool.run(argc, argv);
}
