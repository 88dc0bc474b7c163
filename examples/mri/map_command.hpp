#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/mri/mri.hpp"
#include "mri/checksum.hpp"
#include "mri/index.hpp"
#include "mri/masks.hpp"
#include "mri/page.hpp"
#include "mri/record.hpp"
#include "mri/scan_choice.hpp"
#include "mri/table.hpp"
#include "report/progress.hpp"
#include "report/results.hpp"
#include "report/tool.hpp"

namespace mcdrop::mri::tool {

struct MapArguments {
  ScanChoice scans;
  std::string model, out, mask, masks = "orthogonal";
  MapOptions options;
  bool check_fit = false, force = false;
};

/// One run of `mcdrop-mri map`.
class MapCommand : MapArguments {
 public:
  static void run(MapArguments arguments, const report::CommonOptions& common, report::Console& console) {
    if (arguments.scans.list) return arguments.scans.print_list(console);
    PredictOptions& sampling = arguments.options.sampling;
    sampling.masks = arguments.masks == "orthogonal" ? Masks::orthogonal : Masks::independent;
    sampling.seed = common.seed;
    sampling.threads = common.threads;
    validate(arguments.options);
    MapCommand(arguments, console).map_all();
  }

 private:
  MapCommand(const MapArguments& arguments, report::Console& console)
      : MapArguments(arguments),
        console_(console),
        model_(load_model(model)),
        tissue_masks_(mask, console),
        run_{.first_slice = options.slices ? options.slices->begin : 0,
             .passes = options.sampling.passes,
             .dropout = *options.sampling.dropout,
             .masks = masks,
             .seed = options.sampling.seed,
             .training = model_.training},
        settings_(text(MCDROP_VERSION, " model ", checksum(read_file(model)), " passes ", run_.passes, " dropout ",
                       std::setprecision(17), run_.dropout, ' ', masks, " seed ", run_.seed, " bins ", options.bins,
                       " slices ", slices_suffix(), " axis ", scans.axis.value_or(-1), " mask ", !mask.empty())) {}

  void map_all() {
    if (!model_.training) console_.warn(model, ": the weights carry no record of how they were trained");
    std::vector<Source> sources = find_sources(scans.inputs, console_);
    report::ResultPaths paths(files_of(sources));
    for (const report::Input& file : files_of(tissue_masks_.sources())) paths.protect(file.path);
    paths.protect(model);
    std::erase_if(sources, [&](const Source& source) { return tissue_masks_.includes(source); });
    sources = scans.choose(std::move(sources), console_);

    for (const Source& source : sources) console_.attempt([&] { map_one(source, paths); });
    if (sources.size() > 1) write_index();
  }

  std::string slices_suffix() const {
    return options.slices ? text('_', options.slices->begin, '-', options.slices->end) : "";
  }

  void map_one(const Source& source, report::ResultPaths& paths) const {
    Run run = run_;
    run.name = source.name + slices_suffix();
    const Results results(out, run.name);
    for (const std::filesystem::path& file : results.files()) paths.claim(file);

    const int axis = source.slice_axis(scans.axis);
    Scan scan = read_whole(scans.open(source, console_), console_);
    const std::optional<Scan> tissue = mask_for(source, scan);
    const std::string provenance = text(signature, checksum(scan));
    Record record{.settings = settings_,
                  .input = checksum(canonical(source.path).string()),
                  .content = text(checksum(scan), ' ', checksum(scan.voxels.shape(), scan.volumes, scan.geometry), ' ',
                                  tissue ? checksum(*tissue) : "")};
    if (!force && is_done(results, record, provenance)) return;

    run.missing = scan.missing;
    MapOptions own = options;
    if (tissue) own.mask = slices_along(axis, *tissue);
    Maps maps = map_with_progress(source, slices_along(axis, std::move(scan)), std::move(own));
    if (check_fit) {
      run.relative_error = relative_error(reconstruct(model_, maps.image, options.sampling.threads), maps.image);
      console_.say(run.name, ": ", record.fit = fit_text(*run.relative_error));
    }
    record.extents = maps.image.extents();
    record.summary = summary_of(maps);
    record.thumbnail = thumbnail(maps.image);
    write(results, std::move(maps), run, axis, provenance);
    results.write_record(record);
    console_.say("Wrote ", results.page.string(), ", with its table and maps");
  }

  std::optional<Scan> mask_for(const Source& source, const Scan& scan) const {
    const Source* tissue = tissue_masks_.of(source);
    if (tissue == nullptr) return std::nullopt;
    try {
      return mask_on(scan, read_scan(tissue->open(scans.axis)));
    } catch (const ShapeError& error) {
      fail<FileError>(source.path.string(), ": --mask ", tissue->path.string(), ": ", error.what());
    }
  }

  /// Whether the results are those that `wanted` would give. If not, they may be replaced, or this throws: another
  /// scan's results, and the user's own files of those names, stay.
  bool is_done(const Results& results, const Record& wanted, const std::string& provenance) const {
    const std::optional<Record> old = results.read_record();
    if (old && old->settings == wanted.settings && old->content == wanted.content && !(check_fit && old->fit.empty())) {
      console_.say("Skipped ", results.page.string(), ": already done with this model and these settings",
                   check_fit ? "; " + old->fit : "");
      return true;
    }
    if (old && old->input == wanted.input) return false;
    for (const std::filesystem::path& map : {results.mean, results.sd}) {
      if (exists(map) && description_of(map) != provenance) {
        fail<FileError>(map.string(), ": exists and is not a map of this scan; choose another --out, or add --force");
      }
    }
    for (const std::filesystem::path& file : {results.table, results.page}) {
      if (exists(file) && !exists(results.sd) && !exists(results.mean)) {
        fail<FileError>(file.string(),
                        ": exists and has no map of this scan beside it; choose another --out, or add --force");
      }
    }
    return false;
  }

  Maps map_with_progress(const Source& source, Scan scan, MapOptions watched) const try {
    report::ProgressBar bar(console_, source.name);
    watched.sampling.progress = [&](Index done, Index total) { bar.update(done, total); };
    return map_scan(model_, std::move(scan), watched);
  } catch (const Error& error) {
    fail<FileError>(source.path.string(), ": ", error.what());
  }

  /// No file takes its name until all four are written.
  static void write(const Results& results, Maps maps, const Run& run, int axis, const std::string& provenance) {
    report::make_folder_for(results.page);
    PendingFile mean(results.mean), sd(results.sd), table(results.table), page(results.page);
    table.write(figures_table(maps, run.first_slice));
    page.write(render_page(maps, run));
    write_nifti(mean, restore_axes(axis, std::move(maps.mean)), provenance);
    write_nifti(sd, restore_axes(axis, std::move(maps.sd)), provenance);
    remove(results.record);
    for (PendingFile* file : {&mean, &sd, &table, &page}) file->commit();
  }

  void write_index() const {
    const auto records = records_in(out, settings_);
    if (records.empty()) return;
    const ScanIndex index(records);
    const std::string path = ScanIndex::path_in(out).string();
    write_file(path + ".csv", index.table());
    write_file(path + ".html", index.page(run_));
    console_.say("Wrote ", path, ".html and .csv, which compare ", counted(std::ssize(records), "scan"));
  }

  report::Console& console_;
  Model<> model_;
  TissueMasks tissue_masks_;
  Run run_;  ///< What all scans share.
  std::string settings_;
};

}  // namespace mcdrop::mri::tool
