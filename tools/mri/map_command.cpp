// mcdrop-mri map

#include <algorithm>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/teamwork.hpp"
#include "mri/commands.hpp"
#include "mri/index.hpp"
#include "mri/scan_mapper.hpp"

namespace mcdrop::mri::tool {
namespace {

/// The chosen scans, without those whose results would replace an input or one another.
std::vector<InputScan> scans_to_map(const MapArguments& arguments, const ScanMapper& mapper, const MaskFiles& masks,
                                    tools::Console& console) {
  std::vector<InputScan> sources = find_sources(arguments.scans.inputs, console), claimed;
  tools::ResultPaths paths(files_of(sources));
  for (const tools::Input& file : files_of(masks.sources())) paths.protect(file.path);
  paths.protect(arguments.model);
  std::erase_if(sources, [&](const InputScan& source) { return masks.includes(source); });
  arguments.scans.check_series(sources);
  for (InputScan& source : arguments.scans.choose(std::move(sources), console)) {
    console.attempt([&] {
      for (const std::filesystem::path& file : mapper.results_of(source).files()) paths.claim(file);
      claimed.push_back(std::move(source));
    });
  }
  return claimed;
}

void map_alone(const ScanMapper& mapper, const InputScan& source, tools::Console& console) {
  console.attempt([&] {
    std::optional<ScanMapper::Job> job = mapper.prepare(source, console);
    if (!job) return;
    Maps maps = mapper.map(*job, alone, console);
    mapper.finish(std::move(*job), std::move(maps), console);
  });
}

/// Each member reads the scan and samples some of its slices. They go on only if all are ready.
void map_together(const ScanMapper& mapper, const InputScan& source, const Team& team, tools::Console& voice) {
  std::optional<ScanMapper::Job> job;
  std::string refusal;
  try {
    job = mapper.prepare(source, voice);
  } catch (const std::exception& error) {
    refusal = error.what();
  }
  refusal = std::ranges::max(team.gather(refusal));
  if (!refusal.empty()) return voice.attempt([&] { fail(refusal); });
  if (team.total(job ? 0 : 1) > 0) return;
  tools::require_same_inputs(team, job->record.content);
  Maps maps = mapper.map(*job, team, voice);
  if (team.leads()) voice.attempt([&] { mapper.finish(std::move(*job), std::move(maps), voice); });
}

/// A run on several scans makes the index one of its own settings. A run on one keeps an index up to date, whatever
/// settings that is of. DIR/.mcdrop/index holds them, and on the next lines their description.
void write_index(const std::filesystem::path& folder, const ScanMapper& mapper, bool several,
                 const tools::Console& console) {
  const std::filesystem::path subject = Results(folder, "").record.replace_filename("index");
  const std::string path = ScanIndex::path_in(folder).string();
  if (!several && !(exists(subject) && std::filesystem::exists(path + ".html"))) return;
  const std::string about = several ? text(mapper.settings(), '\n', describe(mapper.run())) : read_file(subject);
  const auto records = records_in(folder, about.substr(0, about.find('\n')));
  if (several && records.empty()) return;
  const ScanIndex index(records);
  write_file(subject, about);
  write_file(path + ".csv", index.table());
  write_file(path + ".html", index.page(about.substr(about.find('\n') + 1)));
  console.say("Wrote ", path, ".html and .csv, which compare ", counted(std::ssize(records), "scan"));
}

void map_command(MapArguments arguments, const tools::CommonOptions& common, tools::Console& console) {
  const Team& team = *common.team;
  const tools::TeamConsole voice(console, team);
  if (arguments.scans.list) return arguments.scans.print_list(*voice);
  PredictOptions& sampling = arguments.options.sampling;
  sampling.masks = arguments.masks == "orthogonal" ? Masks::orthogonal : Masks::independent;
  sampling.seed = common.seed;
  sampling.threads = common.threads;
  validate(arguments.options);
  const Runner model = load_runner(arguments.model, common.device);
  if (!model.training) voice->warn(arguments.model, ": the weights carry no record of how they were trained");

  const MaskFiles masks(arguments.mask, *voice);
  const ScanMapper mapper(arguments, model, common.device, masks);
  const std::vector<InputScan> sources = scans_to_map(arguments, mapper, masks, *voice);
  std::string names;
  for (const InputScan& source : sources) names += source.name + '/';
  tools::require_same_inputs(team, checksum(names));

  // Whole scans also share out the reading and writing, but a few of them divide unevenly.
  const bool by_slices = team.size() > 1 && std::ssize(sources) < std::min(4 * team.size(), 16);
  for (Index i = 0; i < std::ssize(sources); ++i) {
    if (by_slices) {
      map_together(mapper, sources[i], team, *voice);
    } else if (team.takes(i)) {
      map_alone(mapper, sources[i], console);
    }
  }
  team.total(0);  // Waits for the others' records.
  if (team.leads()) write_index(arguments.out, mapper, sources.size() > 1, console);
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
  command.flag("--check-fit", map.check_fit, "Also report the relative error of one pass with dropout off");
  command.flag("--force", map.force, "Map again what is done, and replace other files of the results' names");
  command.option("--passes", map.options.sampling.passes, "Passes through the network for each slice").show_default();
  command.option("--dropout", *map.options.sampling.dropout, "Share of channels dropped in each pass").show_default();
  command.option("--masks", map.masks, "Orthogonal masks need fewer passes; independent ones are the paper's")
      .one_of({"orthogonal", "independent"})
      .show_default();
  command.option("--bins", map.options.bins, "Bins along each axis of the joint histogram").show_default();
}

}  // namespace mcdrop::mri::tool
