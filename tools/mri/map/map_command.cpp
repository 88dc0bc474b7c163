// mcdrop-mri map

#include <algorithm>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/device.hpp"
#include "common/teamwork.hpp"
#include "mri/commands.hpp"
#include "mri/map/scan_mapper.hpp"

namespace mcdrop::mri::tool {
namespace {

void map_alone(ScanMapper& mapper, const InputScan& source, tools::Console& console) {
  mapper.attempt(source, console, [&] {
    std::optional<ScanMapper::Job> job = mapper.prepare(source, console);
    if (!job) return;
    Maps maps = mapper.map(*job, alone, console);
    mapper.finish(std::move(*job), std::move(maps), console);
  });
}

/// Each member reads the scan and samples some of its slices. They go on only if all are ready.
void map_together(ScanMapper& mapper, const InputScan& source, const Team& team, tools::Console& voice) {
  std::optional<ScanMapper::Job> job;
  std::string refusal;
  try {
    job = naming(source.path, [&] { return mapper.prepare(source, voice); });
  } catch (const std::exception& error) {
    refusal = error.what();
  }
  refusal = std::ranges::max(team.gather(refusal));
  if (!refusal.empty()) return mapper.attempt(source, voice, [&] { fail(refusal); });
  if (team.total(job ? 0 : 1) > 0) return;
  tools::require_same_inputs(team, job->claim.content + job->entry.details);
  Maps maps = naming(source.path, [&] { return mapper.map(*job, team, voice); });
  if (team.leads()) mapper.attempt(source, voice, [&] { mapper.finish(std::move(*job), std::move(maps), voice); });
}

void map_command(MapArguments arguments, const tools::CommonOptions& common, tools::Console& console) {
  const Team& team = *common.team;
  const tools::TeamConsole voice(console, team);
  if (arguments.scans.list) return arguments.scans.print_list(*voice);
  PredictOptions& sampling = arguments.options.sampling;
  sampling.masks = arguments.masks == "orthogonal" ? Masks::orthogonal : Masks::independent;
  sampling.precision = tools::precision_of(common.device);
  sampling.seed = common.seed;
  sampling.threads = common.threads;
  validate(arguments.options);
  const Runner model = load_runner(arguments.model, common.device);
  if (sampling.passes < 2 * model.members) {
    fail<ArgumentError>("--passes: expected at least 2 for each of the model's ", model.members, " members, got ",
                        sampling.passes);
  }
  if (!model.training) voice->warn(arguments.model, ": the weights carry no record of how they were trained");

  const MaskFiles masks(arguments.mask, *voice);
  std::vector<InputScan> sources = find_scans(arguments.scans.inputs, *voice);
  tools::ResultPaths inputs;
  inputs.protect(arguments.model);
  protect(sources, inputs);
  protect(masks.sources(), inputs);
  std::erase_if(sources, [&](const InputScan& source) { return masks.includes(source); });
  arguments.scans.check_series(sources);
  sources = arguments.scans.choose(std::move(sources), *voice);
  ScanMapper mapper(arguments, model, common.device, masks, sources, std::move(inputs));
  std::string names;
  for (const InputScan& source : sources) names += source.name + '/';
  tools::require_same_inputs(team, checksum(names));

  // Dealing out whole scans also shares the reading and writing, but with few scans it is uneven, so slices are dealt
  // out instead.
  const bool by_slices = team.size() > 1 && std::ssize(sources) < std::min(4 * team.size(), 16);
  for (Index i = 0; i < std::ssize(sources); ++i) {
    if (by_slices) {
      map_together(mapper, sources[i], team, *voice);
    } else if (team.takes(i)) {
      map_alone(mapper, sources[i], console);
    }
  }
  team.total(0);  // Waits for the others' records.
  if (team.leads()) mapper.write_index(console);
}

SliceRange parse_slices(const std::string& value) {
  const auto ends = split(value, ':');
  const auto end = [&](int i) { return ends.size() == 2 ? parse_number<Index>(ends[i]).value_or(-1) : -1; };
  if (end(0) < 0 || end(0) >= end(1)) fail<ArgumentError>("expected A:B with 0 <= A < B, such as 20:24, got ", value);
  return {end(0), end(1)};
}

}  // namespace

void add_map_command(tools::Tool& tool) {
  MapArguments& map = tool.keep<MapArguments>();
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
  command.flag("--check-fit", map.check_fit, "Print the relative error of each scan with dropout off");
  command.flag("--force", map.force, "Map again what is done, and replace other files of the results' names");
  command.option("--passes", map.options.sampling.passes, "Passes through the network for each slice").show_default();
  command.option("--dropout", *map.options.sampling.dropout, "Share of channels dropped in each pass").show_default();
  command.option("--masks", map.masks, "Orthogonal masks need fewer passes; independent ones are the paper's")
      .one_of({"orthogonal", "independent"})
      .show_default();
  command.option("--bins", map.options.bins, "Bins along each axis of the joint histogram").show_default();
}

}  // namespace mcdrop::mri::tool
