// mcdrop-mri: trains the Bayesian auto-encoder, and maps scans with it.

#include <functional>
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
  const auto ends = split(value, ':');
  const auto end = [&](int i) { return ends.size() == 2 ? parse_number<Index>(ends[i]).value_or(-1) : -1; };
  if (end(0) < 0 || end(0) >= end(1)) fail<ArgumentError>("expected A:B with 0 <= A < B, such as 20:24, got ", value);
  return {end(0), end(1)};
}

/// `--list` needs none of the `required` options.
void add_scan_choice(tools::Command command, ScanChoice& scans, const std::vector<tools::Option>& required) {
  command.option("INPUT", scans.inputs, "NIfTI, Analyze, DICOM, fastMRI .h5 or .npy files, or folders of them")
      .required();
  for (const tools::Option option : required) option.required();
  const auto list = [&scans, required] {
    scans.list = true;
    for (const tools::Option option : required) option.required(false);
  };
  command.flag("--list", list, "Only list the scans among the inputs, with their names");
  command.option("--series", scans.series, "Take only these DICOM series: numbers, names or descriptions, with commas")
      .one_word();
  command.option("--axis", scans.axis, "The voxel axis along which the slices lie (default: 2, the third)")
      .between(0, 2)
      .value_name("0|1|2");
}

void add_train(tools::Tool& tool, TrainCommand& train) {
  const tools::Command command =
      tool.command("train", "Train a model to reproduce the slices of some scans", train_example, std::ref(train));
  train.training.add_options(command);
  add_scan_choice(command, train.scans, {command["--out"]});
  command.option("--validation", train.validation, "Scans to validate on (default: a tenth of the patients)");
  command.option("--epochs", train.settings.epochs, "Times to go through the slices").show_default();
  command.option("--dropout", train.settings.dropout, "Share of channels dropped while training").show_default();
  command.option("--channels", train.settings.channels, "Channels of the U-Net's first level").show_default();
  command.option("--depth", train.settings.depth, "Levels of the U-Net").show_default();
  command.option("--batch", train.settings.batch, "Slices in one step").show_default();
  command.option("--learning-rate", train.settings.learning_rate, "Adam's largest step size").show_default();
  command.option("--memory", train.memory_mib, "MiB of scans to keep in memory; more are read as they are needed")
      .between(0, 1 << 24)
      .show_default();
}

void add_map(tools::Tool& tool, MapArguments& map) {
  const tools::Command command =
      tool.command("map", "Write each scan's mean and SD maps, a table and a page", map_example,
                   [&](const auto& common, auto& console) { map_command(map, common, console); });
  add_scan_choice(command, map.scans,
                  {command.option("--model", map.model, "A model from train, or a PyTorch state dict as safetensors"),
                   command.option("--out", map.out, "The folder for the results")});
  command.option("--mask", map.mask, "Where the tissue is: one scan for all, or a folder with NAME_mask for each");
  command
      .parsed(
          "--slices", [&](const std::string& value) { map.options.slices = parse_slices(value); },
          "Map only these slices, counted from 0 and without B")
      .value_name("A:B");
  command.flag("--check-fit", map.check_fit, "Also report the relative error of one pass with dropout off");
  command.flag("--force", map.force, "Map again what is done, and replace other files of the results' names");
  command.option("--passes", map.options.sampling.passes, "Passes through the network for each slice").show_default();
  command.option("--dropout", *map.options.sampling.dropout, "Share of channels dropped in each pass").show_default();
  command.option("--masks", map.masks, "Orthogonal masks need fewer passes; independent ones are the paper's")
      .one_of({"orthogonal", "independent"})
      .show_default();
  command.option("--bins", map.options.bins, "Bins along each axis of the joint histogram").show_default();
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
