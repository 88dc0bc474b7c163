#pragma once

#include <filesystem>
#include <iomanip>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/progress.hpp"
#include "common/results/folder.hpp"
#include "mri/checksum.hpp"
#include "mri/map/index.hpp"
#include "mri/map/masks.hpp"
#include "mri/map/migration.hpp"
#include "mri/map/page.hpp"
#include "mri/map/table.hpp"
#include "mri/runner.hpp"
#include "mri/scan_choice.hpp"

namespace mcdrop::mri::tool {

struct MapArguments {
  ScanChoice scans;
  std::string model, out, mask, masks = "orthogonal";
  MapOptions options;
  bool check_fit = false, force = false;
};

/// Takes one scan after another to its results, in three steps: `prepare`, `map` and `finish`.
class ScanMapper : MapArguments {
 public:
  /// `sources` are the scans to map, and `inputs` all the files that no result may replace.
  ScanMapper(const MapArguments& arguments, Runner runner, const tools::DeviceChoice& device,
             const MaskFiles& mask_files, const std::vector<InputScan>& sources, tools::ResultPaths inputs)
      : MapArguments(arguments),
        runner_(std::move(runner)),
        mask_files_(mask_files),
        run_{.first_slice = options.slices ? options.slices->begin : 0,
             .passes = options.sampling.passes,
             .dropout = *options.sampling.dropout,
             .masks = masks,
             .seed = options.sampling.seed,
             .bins = options.bins,
             .members = runner_.members,
             .training = runner_.training},
        // Earlier releases' records hold this text too, and their scans stay in the index only while it is the same.
        settings_(text("model ", checksum(read_file(model)), " passes ", run_.passes, " dropout ",
                       std::setprecision(15), run_.dropout, ' ', masks, " seed ", run_.seed, " bins ", options.bins,
                       " slices ", slices_suffix(), " axis ", scans.axis.value_or(2), " mask ", !mask.empty(), " tf32 ",
                       device.tf32)),
        folder_(out, rules_for(sources, std::move(inputs))) {}

  /// A scan that has been read and checked, with its slices along the third axis.
  struct Job {
    const InputScan* source;
    Scan scan;
    std::optional<Scan> mask;
    std::string provenance;  ///< The description in the maps' headers.
    tools::Claim claim;
    IndexEntry entry;
  };

  /// Gives nothing if the scan is already done.
  std::optional<Job> prepare(const InputScan& source, const tools::Console& console) {
    Scan scan = read_whole(scans.open(source, console), console);
    std::optional<Scan> tissue = mask_files_.read(source, scan, scans.axis, console);
    const int axis = source.slice_axis(scans.axis);
    const std::string voxels = checksum(scan), provenance = text(signature, voxels);
    tools::Claim claim = claim_of(source);
    claim.content = text(voxels, ' ', checksum(scan.voxels.shape(), scan.volumes, scan.geometry), slices_suffix());
    claim.recognised = description_of(folder_.path() / claim.files[0]) == provenance &&
                       description_of(folder_.path() / claim.files[1]) == provenance;
    const IndexEntry entry{settings_, describe(run_),
                           text(MCDROP_VERSION, ' ', name_of(options.sampling.precision), " axis ", axis, " mask ",
                                tissue ? checksum(*tissue) : "")};

    const auto done = folder_.reuse(claim, [&](const std::string& payload) {
      const IndexEntry old = decode_entry(payload);
      return old.settings == entry.settings && old.details == entry.details;
    });
    if (done) {
      console.say("Skipped ", page_of(claim), ": already done with this model and these settings",
                  check_fit ? "; " + fit_text(decode_entry(*done).summary.relative_error) : "");
      return std::nullopt;
    }
    folder_.check(claim);

    if (tissue) tissue = slices_along(axis, std::move(*tissue));
    Job job{&source, slices_along(axis, std::move(scan)), std::move(tissue), provenance, std::move(claim), entry};
    checked_shape(source.path, job.scan.extents());
    if (options.slices) validate(*options.slices, job.scan);
    return job;
  }

  /// Takes the job's scan and mask. Every member of `team` must call it.
  Maps map(Job& job, const Team& team, const tools::Console& console) const {
    tools::ProgressBar bar(console, job.source->name);
    MapOptions own = options;
    own.mask = std::move(job.mask);
    own.team = &team;
    own.sampling.progress = [&](Index done, Index total) { bar.update(done, total); };
    return runner_.map(std::move(job.scan), own);
  }

  void finish(Job job, Maps maps, const tools::Console& console) {
    MapDescription run = run_;
    run.name = job.claim.name;
    run.missing = maps.image.missing;
    job.entry.extents = maps.image.extents();
    job.entry.summary = summary_of(maps);
    job.entry.precision = run.precision = name_of(maps.precision);
    run.relative_error = job.entry.summary.relative_error;
    if (check_fit) console.say(run.name, ": ", fit_text(*run.relative_error));
    job.entry.thumbnail = thumbnail(maps.image);
    const std::string texts[] = {figures_table(maps, run.first_slice), render_page(maps, run)};
    maps.image = {};  // Frees memory for the copy that `restore_axes` makes.
    folder_.store(job.claim, encode(job.entry), [&](std::size_t i, PendingFile& file) {
      if (i >= 2) return file.write(texts[i - 2]);
      write_nifti(file, restore_axes(job.source->slice_axis(scans.axis), std::move(i == 0 ? maps.mean : maps.sd)),
                  job.provenance);
    });
    console.say("Wrote ", page_of(job.claim), ", with its table and maps");
  }

  /// Runs `work` on a scan. If it fails, the error names the scan, and earlier results of the scan leave the index.
  void attempt(const InputScan& source, tools::Console& console, const auto& work) {
    console.attempt([&] {
      try {
        naming(source.path, work);
      } catch (const Error&) {
        folder_.withdraw(claim_of(source));
        throw;
      }
    });
  }

  void write_index(const tools::Console& console) {
    const std::vector<std::filesystem::path> index = folder_.finish();
    if (!index.empty()) console.say("Wrote ", index.back().string(), " and .csv, which compare the scans");
  }

 private:
  tools::FolderRules rules_for(const std::vector<InputScan>& sources, tools::ResultPaths inputs) const {
    tools::FolderRules rules{.tool = "map", .force = force, .follow_changes = true, .inputs = std::move(inputs)};
    for (const InputScan& source : sources) rules.names.insert(source.name + slices_suffix());
    rules.inherit = [this] { return inherit_results(out); };
    rules.summarise = [this, several = sources.size() > 1](const auto& records, const auto& folder) {
      return index_of(records, folder, settings_, several);
    };
    return rules;
  }

  tools::Claim claim_of(const InputScan& source) const {
    const std::string name = source.name + slices_suffix();
    return {name, source.path, (source.series ? source.series->identity() : "") + slices_suffix(), "",
            result_files(name)};
  }

  std::string page_of(const tools::Claim& claim) const { return folder_.path() / claim.files.back(); }

  std::string slices_suffix() const {
    return options.slices ? text('_', options.slices->begin, '-', options.slices->end) : "";
  }

  Runner runner_;
  const MaskFiles& mask_files_;
  MapDescription run_;
  std::string settings_;
  tools::ResultsFolder folder_;
};

}  // namespace mcdrop::mri::tool
