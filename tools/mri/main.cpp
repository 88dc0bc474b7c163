// mcdrop-mri: trains the Bayesian auto-encoder, and maps scans with it.

#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "common/tool.hpp"
#include "mri/map_command.hpp"
#include "mri/train_command.hpp"

namespace {

using namespace mcdrop;
using namespace mcdrop::mri::tool;

const std::string train_example = "mcdrop-mri train scans/ --out model.safetensors";
const std::string map_example = "mcdrop-mri map scan.nii.gz --model model.safetensors --out maps/";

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

/// `--list` needs none of the `required` options.
void add_scan_choice(CLI::App& app, ScanChoice& scans, const std::vector<CLI::Option*>& required) {
  app.add_option("INPUT", scans.inputs, "NIfTI, Analyze, DICOM, fastMRI .h5 or .npy files, or folders of them")
      ->required();
  for (CLI::Option* option : required) option->required();
  const auto list = [&scans, required] {
    scans.list = true;
    for (CLI::Option* option : required) option->required(false);
  };
  app.add_flag_callback("--list", list, "Only list the scans among the inputs, with their names");
  app.add_option("--series", scans.series, "Take only these DICOM series: numbers, names or descriptions, with commas")
      ->allow_extra_args(false);
  app.add_option("--axis", scans.axis, "The voxel axis along which the slices lie (default: 2, the third)")
      ->check(CLI::Range(0, 2).description(""))
      ->type_name("0|1|2");
}

void add_train(tools::Tool& tool, TrainCommand& train) {
  CLI::App& app =
      tool.command("train", "Train a model to reproduce the slices of some scans", train_example, std::ref(train));
  train.training.add_options(app);
  add_scan_choice(app, train.scans, {app.get_option("--out")});
  app.add_option("--validation", train.validation, "Scans to validate on (default: a tenth of the patients)");
  app.option_defaults()->always_capture_default();
  app.add_option("--epochs", train.settings.epochs, "Times to go through the slices");
  app.add_option("--dropout", train.settings.dropout, "Share of channels dropped while training");
  app.add_option("--channels", train.settings.channels, "Channels of the U-Net's first level");
  app.add_option("--depth", train.settings.depth, "Levels of the U-Net");
  app.add_option("--batch", train.settings.batch, "Slices in one step");
  app.add_option("--learning-rate", train.settings.learning_rate, "Adam's largest step size");
  app.add_option("--memory", train.memory_mib, "MiB of scans to keep in memory; more are read as they are needed")
      ->check(CLI::Range(0, 1 << 24).description(""));
}

void add_map(tools::Tool& tool, MapArguments& map) {
  CLI::App& app = tool.command("map", "Write each scan's mean and SD maps, a table and a page", map_example,
                               [&](const auto& common, auto& console) { map_command(map, common, console); });
  add_scan_choice(app, map.scans,
                  {app.add_option("--model", map.model, "A model from train, or a PyTorch state dict as safetensors"),
                   app.add_option("--out", map.out, "The folder for the results")});
  app.add_option("--mask", map.mask, "Where the tissue is: one scan for all, or a folder with NAME_mask for each");
  app.add_option_function<std::string>(
         "--slices", [&](const std::string& value) { map.options.slices = parse_slices(value); },
         "Map only these slices, counted from 0 and without B")
      ->type_name("A:B");
  app.add_flag("--check-fit", map.check_fit, "Also report the relative error of one pass with dropout off");
  app.add_flag("--force", map.force, "Map again what is done, and replace other files of the results' names");
  app.option_defaults()->always_capture_default();
  app.add_option("--passes", map.options.sampling.passes, "Passes through the network for each slice");
  app.add_option("--dropout", *map.options.sampling.dropout, "Share of channels dropped in each pass");
  app.add_option("--masks", map.masks, "Orthogonal masks need fewer passes; independent ones are the paper's")
      ->check(CLI::IsMember({"orthogonal", "independent"}));
  app.add_option("--bins", map.options.bins, "Bins along each axis of the joint histogram");
}

}  // namespace

int main(int argc, char** argv) {
  tools::Tool tool("mcdrop-mri",
                   "Monte Carlo dropout maps of MRI scans. This is research software, not a medical device.",
                   train_example + "\n  " + map_example);
  TrainCommand train;
  MapArguments map;
  add_train(tool, train);
  add_map(tool, map);
  return tool.run(argc, argv);
}
