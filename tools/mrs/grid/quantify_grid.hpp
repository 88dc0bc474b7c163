#pragma once

#include <string>

#include "common/progress.hpp"
#include "mcdrop/mrs/study/grid_inputs.hpp"
#include "mrs/grid/grid_page.hpp"
#include "mrs/quantify/facts.hpp"
#include "mrs/quantify/run_settings.hpp"

namespace mcdrop::mrs::tool {

/// Quantifies a grid of voxels, and stores its page and its maps.
inline void quantify_grid(const SpectrumInput& input, RunSettings& run, tools::ResultsFolder& folder,
                          const tools::Console& console) {
  const StudyEntry& entry = input.entry;
  const std::string file = entry.spectrum.front().string(), subfolder = input.name + ".maps/";
  tools::Claim claim = run.claim_of(input);
  if (!entry.doubt.empty()) fail_on(file, entry.doubt);
  if (!entry.anatomy.empty() || !entry.eddy_water.empty() || run.arguments.curves)
    console.warn(file, ": a grid makes no use of --t1, --curves or a second water scan");
  const VoxelGrid grid = asking_for_settings([&] { return read_grid(file, run.arguments.study.supplied); });
  const Acquisition acquisition = grid.voxel(0).acquisition;
  warn_of_unused(run.arguments.study.supplied, acquisition, file, console);
  claim.content = 'g' + grid.content;
  claim.files = {input.name + ".html", subfolder + "state.nii.gz", subfolder + "tCr_concentration.nii.gz"};
  folder.check(claim);

  MapOptions options;
  const Maps maps = asking_for_settings([&] {
    return naming(file, [&] {
      options = read_map_options(entry, grid);
      const bool from_maps = !entry.tissue_maps.empty() && !run.arguments.study.without_water;
      options.fit =
          run.options_for(acquisition, options.water.has_value(), from_maps ? TissueFractions{0, 1, 0} : entry.tissue);
      if (run.arguments.models.is_given()) check_covered(options.fit.network->info.coverage, acquisition);
      tools::ProgressBar bar(console, input.name);
      options.progress = shown_on(bar);
      return quantify(grid, options);
    });
  });
  for (const std::string& note : maps.notes) console.warn(file, ": ", note);

  const std::string fitting = describe_fitting(maps.example, options.fit);
  Kept kept{"file\n", Kept{table_of({row_of(input, claim.content, maps.example, {})}),
                           reported_facts(maps.scans, maps.example, fitting, !entry.tissue_maps.empty())}
                          .all_facts()};
  kept.facts["grid"] = describe(grid.extents);
  for (const char* name : {"snr", "linewidth_hz", "residual", "gm", "wm", "csf"})
    kept.facts[name] = maps.values.contains(name) ? text(median_over_fitted(maps, name)) : "";
  kept.facts.erase("water_linewidth_hz");

  claim.files.resize(1);
  for (const auto& [key, values] : maps.values) claim.files.push_back(subfolder + key + ".nii.gz");
  const std::string setting =
      text(describe_scans(maps.scans), "Estimated by ", fitting, ". The maps give ", kept.facts["scaling"], '.');
  folder.store(claim, encode(kept), [&](std::size_t i, PendingFile& out) {
    if (i == 0) return write_grid_page(out, input.name, grid, maps, setting);
    const auto& [key, values] = *std::next(maps.values.begin(), static_cast<Index>(i) - 1);
    const auto [width, height, slices] = grid.extents;
    imaging::write_nifti(out, {Tensor<float>({slices, 1, height, width}, std::span(values)), 1, grid.geometry},
                         "mcdrop: " + key);
  });
  console.say("Wrote ", (folder.path() / claim.files[0]).string(), " and ", (folder.path() / subfolder).string(), ": ",
              maps.count(VoxelState::fitted), " of ", grid.size(), " voxels have results",
              entry.water.empty() ? "" : ", water " + entry.water.front().string());
}

}  // namespace mcdrop::mrs::tool
