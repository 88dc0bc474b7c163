#pragma once

#include <filesystem>
#include <iomanip>
#include <optional>
#include <string>
#include <utility>

#include "common/progress.hpp"
#include "common/results.hpp"
#include "mcdrop/mri/mri.hpp"
#include "mri/checksum.hpp"
#include "mri/masks.hpp"
#include "mri/page.hpp"
#include "mri/record.hpp"
#include "mri/runner.hpp"
#include "mri/scan_choice.hpp"
#include "mri/table.hpp"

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
  ScanMapper(const MapArguments& arguments, const Runner& loaded, const tools::DeviceChoice& device,
             const MaskFiles& tissue)
      : MapArguments(arguments),
        runner_(loaded),
        tissue_masks_(tissue),
        run_{.first_slice = options.slices ? options.slices->begin : 0,
             .passes = options.sampling.passes,
             .dropout = *options.sampling.dropout,
             .masks = masks,
             .seed = options.sampling.seed,
             .training = loaded.training},
        settings_(text(MCDROP_VERSION, " model ", checksum(read_file(model)), " passes ", run_.passes, " dropout ",
                       std::setprecision(15), run_.dropout, ' ', masks, " seed ", run_.seed, " bins ", options.bins,
                       " slices ", slices_suffix(), " axis ", scans.axis.value_or(2), " mask ", !mask.empty(), " tf32 ",
                       device.tf32)) {}

  /// What all scans share.
  const MapDescription& run() const { return run_; }
  const std::string& settings() const { return settings_; }

  Results results_of(const InputScan& source) const { return {out, source.name + slices_suffix()}; }

  /// A scan that has been read and checked, with its slices along the third axis.
  struct Job {
    const InputScan* source;
    Scan scan;
    std::optional<Scan> mask;
    std::string provenance;  ///< The description in the maps' headers.
    Record record;
  };

  /// None if the scan is already done.
  std::optional<Job> prepare(const InputScan& source, const tools::Console& console) const {
    Scan scan = read_whole(scans.open(source, console), console);
    std::optional<Scan> tissue =
        naming(source.path, [&] { return tissue_masks_.read(source, scan, scans.axis, console); });
    const std::string voxels = checksum(scan), provenance = text(signature, voxels);
    const Record record{.settings = settings_,
                        .input = source.identity(),
                        .content = text(voxels, ' ', checksum(scan.voxels.shape(), scan.volumes, scan.geometry), ' ',
                                        source.slice_axis(scans.axis), ' ', tissue ? checksum(*tissue) : "")};
    if (!force && is_done(results_of(source), record, provenance, console)) return std::nullopt;

    const int axis = source.slice_axis(scans.axis);
    if (tissue) tissue = slices_along(axis, std::move(*tissue));
    Job job{&source, slices_along(axis, std::move(scan)), std::move(tissue), provenance, record};
    naming(source.path, [&] {
      checked_shape(source.path, job.scan.extents());
      if (options.slices) validate(*options.slices, job.scan);
    });
    return job;
  }

  /// Takes the job's scan and mask. Every member of `team` must call it.
  Maps map(Job& job, const Team& team, const tools::Console& console) const {
    tools::ProgressBar bar(console, job.source->name);
    MapOptions own = options;
    own.mask = std::move(job.mask);
    own.team = &team;
    own.sampling.progress = [&](Index done, Index total) { bar.update(done, total); };
    return naming(job.source->path, [&] { return runner_.map(std::move(job.scan), own); });
  }

  void finish(Job job, Maps maps, const tools::Console& console) const {
    MapDescription run = run_;
    run.name = job.source->name + slices_suffix();
    run.missing = maps.image.missing;
    if (check_fit) {
      run.relative_error = runner_.relative_error(maps.image, options.sampling.threads);
      job.record.fit = fit_text(*run.relative_error);
      console.say(run.name, ": ", job.record.fit);
    }
    job.record.extents = maps.image.extents();
    job.record.summary = summary_of(maps);
    job.record.thumbnail = thumbnail(maps.image);
    const Results results = results_of(*job.source);
    write(results, std::move(maps), run, job);
    console.say("Wrote ", results.page.string(), ", with its table and maps");
  }

 private:
  std::string slices_suffix() const {
    return options.slices ? text('_', options.slices->begin, '-', options.slices->end) : "";
  }

  /// Whether the results are those that `wanted` would give. If not, they may be replaced, or this throws: another
  /// scan's results, and the user's own files of those names, stay.
  bool is_done(const Results& results, const Record& wanted, const std::string& provenance,
               const tools::Console& console) const {
    const std::optional<Record> old = results.read_record();
    if (old && old->settings == wanted.settings && old->content == wanted.content && !(check_fit && old->fit.empty())) {
      console.say("Skipped ", results.page.string(), ": already done with this model and these settings",
                  check_fit ? "; " + old->fit : "");
      return true;
    }
    if (old && old->input == wanted.input) return false;
    for (const std::filesystem::path& map : {results.mean, results.sd}) {
      if (exists(map) && description_of(map) != provenance) {
        fail_on(map, "exists and is not a map of this scan; choose another --out, or add --force");
      }
    }
    for (const std::filesystem::path& file : {results.table, results.page}) {
      if (exists(file) && !exists(results.sd)) {
        fail_on(file, "exists and has no map of this scan beside it; choose another --out, or add --force");
      }
    }
    return false;
  }

  /// No file takes its name until all four are written, and the record comes last.
  void write(const Results& results, Maps maps, const MapDescription& run, const Job& job) const {
    const int axis = job.source->slice_axis(scans.axis);
    tools::make_folder_for(results.page);
    PendingFile mean(results.mean), sd(results.sd), table(results.table), page(results.page);
    table.write(figures_table(maps, run.first_slice));
    page.write(render_page(maps, run));
    write_nifti(mean, restore_axes(axis, std::move(maps.mean)), job.provenance);
    write_nifti(sd, restore_axes(axis, std::move(maps.sd)), job.provenance);
    remove(results.record);
    for (PendingFile* file : {&mean, &sd, &table, &page}) file->commit();
    results.write_record(job.record);
  }

  Runner runner_;
  const MaskFiles& tissue_masks_;
  MapDescription run_;
  std::string settings_;
};

}  // namespace mcdrop::mri::tool
