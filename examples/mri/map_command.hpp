#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/mri/mri.hpp"
#include "mri/page.hpp"
#include "mri/scans.hpp"
#include "mri/table.hpp"
#include "report/progress.hpp"
#include "report/results.hpp"
#include "report/tool.hpp"

namespace mcdrop::mri::tool {

/// mcdrop-mri map
class MapCommand {
 public:
  std::vector<std::string> inputs;
  std::string model, out, masks = "orthogonal";
  MapOptions options;
  bool check_fit = false, force = false;

  void operator()(const report::CommonOptions& common, report::Console& console) {
    options.sampling.masks = masks == "orthogonal" ? Masks::orthogonal : Masks::independent;
    options.sampling.seed = common.seed;
    options.sampling.threads = common.threads;
    validate(options);
    const Model<> loaded = load_model(model);
    if (!loaded.training) console.warn(model, ": the weights carry no record of how they were trained");

    const std::vector<report::Input> files = list_scans(inputs, console);
    report::ResultPaths paths(files);
    paths.protect(model);
    for (const report::Input& file : files) console.attempt([&] { map_file(file, loaded, paths, console); });
  }

 private:
  struct Results {
    std::filesystem::path mean, sd, table, page;
  };

  void map_file(const report::Input& file, const Model<>& loaded, report::ResultPaths& paths,
                const report::Console& console) const {
    Scan scan = read_scan(file, console);
    const std::string source = provenance(scan);
    Run run{.name = options.slices ? text(file.name, '_', options.slices->begin, '-', options.slices->end) : file.name,
            .first_slice = options.slices ? options.slices->begin : 0,
            .passes = options.sampling.passes,
            .dropout = *options.sampling.dropout,
            .masks = masks,
            .seed = options.sampling.seed,
            .training = loaded.training,
            .missing = scan.missing};
    const Results results = claim(run.name, source, paths);

    const Maps maps = map_with_progress(file, loaded, std::move(scan), console);
    if (check_fit) {
      run.relative_error = relative_error(reconstruct(loaded, maps.image, options.sampling.threads), maps.image);
      console.say(run.name, ": ", fit_text(*run.relative_error));
    }
    write(results, maps, run, source);
    console.say("Wrote ", results.page.string(), ", with its table and maps");
  }

  /// Mapping a scan again replaces its results, but another scan's, and the user's own files of those names, stay.
  Results claim(const std::string& name, const std::string& source, report::ResultPaths& paths) const {
    const auto path = [&](const char* ending) { return paths.claim(std::filesystem::path(out) / (name + ending)); };
    Results results{path("_mean.nii.gz"), path("_sd.nii.gz"), path(".csv"), path(".html")};
    for (const std::filesystem::path& map : {results.mean, results.sd}) {
      if (!force && exists(map) && description_of(map) != source) {
        fail<FileError>(map.string(), ": exists and is not a map of this scan; choose another --out, or add --force");
      }
    }
    for (const std::filesystem::path& file : {results.table, results.page}) {
      if (!force && exists(file) && !exists(results.sd)) {
        fail<FileError>(file.string(),
                        ": exists and has no map of this scan beside it; choose another --out, or add --force");
      }
    }
    return results;
  }

  Maps map_with_progress(const report::Input& file, const Model<>& loaded, Scan scan,
                         const report::Console& console) const try {
    report::ProgressBar bar(console, file.name);
    MapOptions watched = options;
    watched.sampling.progress = [&](Index done, Index total) { bar.update(done, total); };
    return map_scan(loaded, std::move(scan), watched);
  } catch (const Error& error) {
    fail<FileError>(file.path.string(), ": ", error.what());
  }

  /// No file takes its name until all four are written.
  static void write(const Results& results, const Maps& maps, const Run& run, const std::string& source) {
    report::make_folder_for(results.page);
    PendingFile mean(results.mean), sd(results.sd), table(results.table), page(results.page);
    write_nifti(mean, maps.mean, source);
    write_nifti(sd, maps.sd, source);
    table.write(figures_table(maps, run.first_slice));
    page.write(render_page(maps, run));
    for (PendingFile* file : {&mean, &sd, &table, &page}) file->commit();
  }
};

}  // namespace mcdrop::mri::tool
