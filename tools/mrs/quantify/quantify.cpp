#include <algorithm>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "common/progress.hpp"
#include "common/teamwork.hpp"
#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/io/bids.hpp"
#include "mcdrop/io/imaging/nifti.hpp"
#include "mcdrop/mrs/study/grid_mask.hpp"
#include "mrs/commands.hpp"
#include "mrs/grid/grid_page.hpp"
#include "mrs/quantify/arguments.hpp"
#include "mrs/quantify/facts.hpp"
#include "mrs/quantify/spectrum_page.hpp"
#include "mrs/quantify/table_settings.hpp"
#include "mrs/spectrum_inputs.hpp"
#include "mrs/supplied.hpp"

namespace mcdrop::mrs::tool {

/// One run of `quantify`. The members of a team share out the spectra, and each stores its own results.
class QuantifyRun {
 public:
  QuantifyRun(QuantifyArguments& arguments, const tools::CommonOptions& common, tools::Console& console)
      : arguments_(arguments), team_(*common.team), console_(console) {
    const tools::TeamConsole voice(console, team_);
    inputs_ = name_spectra(find_study({arguments.inputs.begin(), arguments.inputs.end()}, arguments.study), *voice);
    std::string names;
    for (const SpectrumInput& input : inputs_) names += text(input.name, '/', input.water_name, '/');
    tools::require_same_inputs(team_, digest(names));
    if (inputs_.empty()) return;
    check_options(*voice);

    tools::ResultsFolder folder(arguments.out, folder_rules(common.device));
    folder.require_free("results.csv");
    table_ = settle_table(folder, inputs_, arguments.options.scaling, millimolar_, *voice);
    team_.gather("");  // No member may store a result while another still reads the folder's settings.
    const cpu::ThreadLimit limit(common.threads);
    const auto grids = std::ranges::stable_partition(inputs_, [](const auto& input) { return !input.entry.is_grid; });
    const std::size_t spectra = inputs_.size() - grids.size();
    tools::ProgressBar bar(*voice, "Quantifying");
    if (spectra > 0) quantify_share(spectra, folder, bar);
    bar.clear();
    for (std::size_t i = spectra; i < inputs_.size(); ++i) {  // Each grid has all threads to itself.
      const bool failed_before = std::exchange(console.failed, false);
      if (team_.takes(i)) console.attempt([&] { quantify_grid(inputs_[i], folder); });
      const std::scoped_lock lock(mutex_);
      if (console.failed) failed_.push_back(inputs_[i].name);
      console.failed |= failed_before;
    }
    share_failures();
    if (!team_.leads()) return;
    if (const auto written = folder.finish(); !written.empty())
      console.say("Wrote ", written[0].string(), " and ", written[1].string());
  }

 private:
  void check_options(const tools::Console& console) {
    const auto any = [this](const auto& has) { return std::ranges::any_of(inputs_, has, &SpectrumInput::entry); };
    millimolar_ = any([](const StudyEntry& entry) { return !entry.water.empty() || !entry.doubt.empty(); });
    for (const tools::Option& option : arguments_.water_options) {
      if (!millimolar_ && option.given())
        fail<ArgumentError>(option.name(), " needs a water scan, and no input has one; give --water");
    }
    if (arguments_.water_mm.given() &&
        any([](const StudyEntry& entry) { return entry.tissue || !entry.tissue_maps.empty(); })) {
      fail<ArgumentError>("--water-mm does not go with the tissue fractions in the list; leave out one or the other");
    }
    if (!arguments_.study.mask.empty() && !any([](const StudyEntry& entry) { return entry.is_grid; }))
      fail<ArgumentError>("--mask needs a grid of voxels in NIfTI-MRS, and no input is one");
    if (inputs_.size() > 1 && !arguments_.study.water.empty()) {
      console.warn(arguments_.study.water.string(),
                   ": this one water scan scales all spectra that no list gives their own, ",
                   "which is right only if they share its voxel");
    }
    const Columns own = row_of(inputs_.front(), "", {}, {});
    for (const std::string& name : arguments_.study.keep) {
      if (std::ranges::count(own, name, &Columns::value_type::first) > 1) {
        fail<ArgumentError>("--keep: results.csv has a column ", name, " already; rename yours, or name it once");
      }
    }
  }

  tools::FolderRules folder_rules(const tools::DeviceChoice& device) {
    tools::FolderRules rules{.tool = "quantify", .force = arguments_.force, .kind = millimolar_ ? "mM" : "ratios"};
    for (const std::string& argument : arguments_.inputs) rules.inputs.protect(argument);
    for (const auto& [entry, name, water_name] : inputs_) {
      if (!rules.names.insert(name).second) namesakes_.insert(name);
      for (const auto& files : {entry.spectrum, entry.water, entry.eddy_water, entry.tissue_maps}) {
        for (const auto& file : files) rules.inputs.protect(file);
      }
      if (!entry.anatomy.empty()) rules.inputs.protect(entry.anatomy);
      if (!entry.mask.empty()) rules.inputs.protect(entry.mask);
    }
    arguments_.models.prepare(rules.inputs, device);
    arguments_.own.prepare(rules.inputs, arguments_.study.supplied);
    rules.inputs.check(arguments_.out / "results.csv");
    rules.inherit = [this] { return inherit_results(arguments_.out); };
    rules.summarise = [this](const std::vector<tools::Record>& records, const tools::ResultsFolder& folder) {
      const std::scoped_lock lock(mutex_);
      return tools::Summaries{
          {"results.csv", results_table(records)},
          {folder.is_free("index.html") ? "index.html" : "study-index.html", study_page(records, failed_)}};
    };
    return rules;
  }

  /// Quantifies those of the first `count` inputs that this member takes, each on one thread. Their messages appear in
  /// the order of the inputs.
  void quantify_share(std::size_t count, tools::ResultsFolder& folder, tools::ProgressBar& bar) {
    std::vector<std::optional<std::pair<std::string, std::string>>> messages(count);
    std::atomic<std::size_t> next = 0;
    std::size_t shown = 0;
    cpu::run_workers(static_cast<int>(std::min<std::size_t>(cpu::threads(), count)), [&](int) {
      for (std::size_t i = next++; i < count; i = next++) {
        std::ostringstream output, errors;
        tools::Console own{.program = console_.program, .output = &output, .errors = &errors, .quiet = console_.quiet};
        if (team_.takes(i)) own.attempt([&] { quantify_one(inputs_[i], folder, own); });

        const std::scoped_lock lock(mutex_);
        if (own.failed) failed_.push_back(inputs_[i].name);
        console_.failed |= own.failed;
        bar.clear();
        for (messages[i].emplace(errors.str(), output.str()); shown < messages.size() && messages[shown]; ++shown) {
          *console_.errors << messages[shown]->first << std::flush;
          *console_.output << messages[shown]->second << std::flush;
        }
        if (count > 1) bar.update(static_cast<Index>(shown), static_cast<Index>(count));
      }
    });
  }

  /// The leader's index names every member's failures. This also waits until all members have stored their results.
  void share_failures() {
    std::string own;
    for (const std::string& name : failed_) own += name + '/';
    const std::vector<std::string> all = team_.gather(own);
    const std::scoped_lock lock(mutex_);
    for (const std::string& names : all) {
      for (const std::string_view name : split(names, '/')) failed_.emplace_back(name);
    }
  }

  void quantify_one(const SpectrumInput& input, tools::ResultsFolder& folder, const tools::Console& console) {
    const StudyEntry& entry = input.entry;
    const std::string file = entry.spectrum.front().string();
    tools::Claim claim = claim_of(input);
    const auto explained = [&](const auto& work) { return asking_for_settings([&] { return naming(file, work); }); };
    const Measurement scans = explained([&] {
      try {
        return read_measurement(entry, arguments_.study.supplied);
      } catch (const Error&) {
        // A wrong option or another file's fault leaves a spectrum's earlier result as good as it was.
        if (is_damaged(entry.spectrum)) folder.withdraw(claim);
        throw;
      }
    });
    const Fid& spectrum = scans.spectrum;
    warn_of_unused(arguments_.study.supplied, spectrum.acquisition, file, console);

    // The letter keeps a spreadsheet from reading the hash as a number.
    claim.content = 's' + digest(bytes_of(std::span(spectrum.samples.data(), spectrum.samples.size())));
    const bool placed = !entry.tissue_maps.empty() || !entry.anatomy.empty();
    claim.files = {input.name + ".html"};
    if (arguments_.curves) claim.files.push_back(input.name + ".curves.csv");
    if (placed) claim.files.push_back(input.name + ".voxel.nii.gz");
    folder.check(claim);

    std::vector<PlacedImage> images;
    std::string setting, fitting;
    const Quantification result = explained([&] {
      if (placed) required_voxel(spectrum.acquisition);
      const auto tissue = find_tissue(entry, spectrum.acquisition, images);
      QuantifyOptions options = options_for(spectrum.acquisition, scans.water.has_value(), tissue);
      options.water = scans.water;
      options.eddy_water = scans.eddy_water;
      Quantification found =
          arguments_.models.is_given() ? quantify(*options.network, spectrum, options) : quantify(spectrum, options);
      fitting = describe_fitting(found, options);
      setting = "Estimated by " + fitting + '.';
      if (const Model* model = options.network) {
        setting += text(" The network is model ", model->hash, " for ", describe(model->info.coverage), "; ",
                        options.passes, " passes, seed ", options.seed, '.');
      }
      found.notes.insert(found.notes.begin(), scans.notes.begin(), scans.notes.end());
      return found;
    });
    for (const std::string& note : result.notes) console.warn(file, ": ", note);

    std::vector<Columns> rows;
    rows.reserve(result.estimates.size());
    for (const Estimate& estimate : result.estimates) rows.push_back(row_of(input, claim.content, result, estimate));
    const Kept kept{table_of(rows), reported_facts(scans, result, fitting, !entry.tissue_maps.empty())};
    folder.store(claim, encode(kept), [&](std::size_t i, PendingFile& out) {
      if (i == 0)
        return out.write(
            spectrum_page(input.name, result, describe_scans(scans) + setting, input.water_name, images, scans.drift));
      if (i == 1 && arguments_.curves) return out.write(curves_table(result));
      imaging::write_nifti(out, images.front().mask_of(*spectrum.acquisition.voxel), "mcdrop: the voxel of a spectrum");
    });
    console.say("Wrote ", (folder.path() / claim.files[0]).string(), ": SNR ", tools::decimals(result.quality.snr, 0),
                ", linewidth ", tools::decimals(result.quality.linewidth_hz, 1), " Hz",
                entry.water.empty() ? "" : ", water " + entry.water.front().string());
    if (inputs_.size() == 1) console.say(estimates_text(result));
  }

  void quantify_grid(const SpectrumInput& input, tools::ResultsFolder& folder) {
    const StudyEntry& entry = input.entry;
    const std::string file = entry.spectrum.front().string(), subfolder = input.name + ".maps/";
    tools::Claim claim = claim_of(input);
    if (!entry.doubt.empty()) fail_on(file, entry.doubt);
    if (!entry.anatomy.empty() || !entry.eddy_water.empty() || arguments_.curves)
      console_.warn(file, ": a grid makes no use of --t1, --curves or a second water scan");
    const VoxelGrid grid = asking_for_settings([&] { return read_grid(file, arguments_.study.supplied); });
    const Acquisition acquisition = grid.voxel(0).acquisition;
    warn_of_unused(arguments_.study.supplied, acquisition, file, console_);
    claim.content = 'g' + grid.content;
    claim.files = {input.name + ".html", subfolder + "state.nii.gz", subfolder + "tCr_concentration.nii.gz"};
    folder.check(claim);

    MapOptions options;
    const Maps maps = asking_for_settings([&] { return naming(file, [&] { return map_grid(input, grid, options); }); });
    for (const std::string& note : maps.notes) console_.warn(file, ": ", note);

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
    console_.say("Wrote ", (folder.path() / claim.files[0]).string(), " and ", (folder.path() / subfolder).string(),
                 ": ", maps.count(VoxelState::fitted), " of ", grid.size(), " voxels have results",
                 entry.water.empty() ? "" : ", water " + entry.water.front().string());
  }

  /// Fills in the options from the entry's other files, and runs the fit.
  Maps map_grid(const SpectrumInput& input, const VoxelGrid& grid, MapOptions& options) {
    const StudyEntry& entry = input.entry;
    const Acquisition acquisition = grid.voxel(0).acquisition;
    if (!entry.water.empty() && !is_grid(entry.water.front()))
      fail_on(entry.water.front(), "a grid needs a water scan of each of its voxels, in NIfTI-MRS; or add --no-water");
    if (!entry.water.empty()) options.water = read_grid(entry.water.front(), acquisition);
    if (!entry.mask.empty()) options.mask = read_mask(entry.mask, grid);
    const bool from_maps = !entry.tissue_maps.empty() && !arguments_.study.without_water;
    options.fit =
        options_for(acquisition, options.water.has_value(), from_maps ? TissueFractions{0, 1, 0} : entry.tissue);
    if (arguments_.models.is_given()) check_covered(options.fit.network->info.coverage, acquisition);
    if (from_maps) {
      options.tissue = [images = std::vector<PlacedImage>(entry.tissue_maps.begin(), entry.tissue_maps.end())](
                           const VoxelBox& box) { return tissue_in(box, images); };
    }
    tools::ProgressBar bar(console_, input.name);
    options.progress = shown_on(bar);
    return quantify(grid, options);
  }

  tools::Claim claim_of(const SpectrumInput& input) const {
    const std::filesystem::path& file = input.entry.spectrum.front();
    if (namesakes_.contains(input.name)) fail_on(file, "another input is also named ", input.name, "; rename one");
    return {input.name, file};
  }

  /// The options for one input, but for its water scans. It throws if the input does not suit the table.
  QuantifyOptions options_for(const Acquisition& acquisition, bool has_water,
                              const std::optional<TissueFractions>& tissue) {
    QuantifyOptions options = arguments_.options;
    options.scaling.relaxation = table_.relaxation;
    if (tissue && !arguments_.study.without_water) options.scaling.tissue = tissue;
    if (!has_water && (millimolar_ || options.scaling.tissue)) {
      fail<FileError>("it has no water scan, and ",
                      millimolar_ ? "one table cannot mix its ratios with the others' mM" : "tissue fractions need one",
                      "; give it one, quantify it with another --out, or add --no-water for ratios throughout");
    }
    if (table_.tissue && !options.scaling.tissue) {
      fail<FileError>(
          "it has no tissue fractions, and one table cannot mix its mM with the others'; give it some, or quantify "
          "it with another --out");
    }
    arguments_.own.give(options, acquisition);
    options.network = arguments_.models.find(acquisition);
    if (options.network != nullptr && !options.network->bases.built_in) options.basis = &options.network->bases;
    return options;
  }

  bool is_damaged(const RecordingFiles& spectrum) const try {
    read_measurement({spectrum}, arguments_.study.supplied);
    return false;
  } catch (const AcquisitionError&) {
    return false;
  } catch (const Error&) {
    return true;
  }

  /// The entry's tissue fractions, if it has any. `images` gets those to show its voxel on.
  static std::optional<TissueFractions> find_tissue(const StudyEntry& entry, const Acquisition& scan,
                                                    std::vector<PlacedImage>& images) {
    for (const auto& map : entry.tissue_maps) images.emplace_back(map);
    const auto tissue = images.empty() ? entry.tissue : tissue_in(*scan.voxel, images);
    if (entry.anatomy.empty()) return tissue;
    images.clear();
    images.emplace_back(entry.anatomy).mean_in(*scan.voxel);  // This refuses a scan that does not hold the voxel.
    return tissue;
  }

  /// A list's own subject and session take the place of those in the path.
  static Columns row_of(const SpectrumInput& input, const std::string& content, const Quantification& result,
                        const Estimate& estimate) {
    const std::filesystem::path& file = input.entry.spectrum.front();
    Columns row{{"file", input.name},
                {"spectrum", content},
                {"water", input.water_name},
                {"subject", bids_entity(file, "sub")},
                {"session", bids_entity(file, "ses")}};
    std::ranges::move(columns_of(result, estimate), std::back_inserter(row));
    for (const auto& [name, value] : input.entry.details) {
      (name == "subject" ? row[3] : name == "session" ? row[4] : row.emplace_back()) = {name, value};
    }
    return row;
  }

  static std::string describe_fitting(const Quantification& result, const QuantifyOptions& options) {
    if (result.estimator == Estimator::published)
      return "a Bayesian ResNet with Monte Carlo dropout (Lee and Kim), with model " + result.model;
    constexpr const char* edited =
        ". The ON and OFF conditions were fitted together, with simulated editing pulses. GABA+ is GABA plus the "
        "co-edited "
        "macromolecules (Gaussian lines of 14 Hz at 3.0 and 0.915 ppm, tied 2 : 3), counted as the GABA that gives "
        "their area "
        "at 3 ppm. It is a concentration that allows for the efficiency of the editing, as in Osprey, and not a ratio "
        "of "
        "peak areas, as in Gannet";
    const bool measured =
        options.macromolecules.size() > 0 || (options.basis != nullptr && options.basis->macromolecules.size() > 0);
    std::string basis = options.basis != nullptr ? "a supplied basis" : "a basis simulated for the sequence";
    for (const std::string_view name : optional_names(options.added)) basis += text(", ", find_optional(name)->title);
    return text("a Bayesian linear-combination fit from 0.2 to 4.2 ppm, with ", basis, ", ",
                measured ? "measured" : "published", " macromolecules and a prior from the literature",
                result.acquisition.editing == Editing::gaba ? edited : "");
  }

  static std::string describe_scans(const Measurement& scans) {
    const Fid& spectrum = scans.spectrum;
    std::string words =
        text(spectrum.samples.size(), " points, ", spectrum.bandwidth_hz(), " Hz wide, at ", spectrum.mhz(), " MHz. ");
    for (const std::string& step : scans.steps) words += step + ' ';
    return words;
  }

  QuantifyArguments& arguments_;
  const Team& team_;
  tools::Console& console_;
  std::vector<SpectrumInput> inputs_;
  std::set<std::string> namesakes_;
  TableSettings table_{};
  bool millimolar_ = false;  ///< Whether the study has water scans.
  std::mutex mutex_;         ///< Guards the console and `failed_`.
  std::vector<std::string> failed_;
};

void add_quantify(tools::Tool& tool) {
  auto& arguments = tool.keep<QuantifyArguments>();
  arguments.add_options(tool.command("quantify", "Quantify spectra: a page for each, one table and an index.",
                                     "mcdrop-mrs quantify scan.SDAT --water ref.SDAT --out results",
                                     [&](const tools::CommonOptions& common, tools::Console& console) {
                                       arguments.complete(common);
                                       const QuantifyRun run(arguments, common, console);
                                     }));
}

}  // namespace mcdrop::mrs::tool
