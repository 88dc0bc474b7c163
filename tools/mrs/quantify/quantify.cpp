#include <algorithm>
#include <filesystem>
#include <mutex>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "common/progress.hpp"
#include "common/teamwork.hpp"
#include "mcdrop/backend/cpu/side_by_side.hpp"
#include "mcdrop/backend/cpu/threads.hpp"
#include "mrs/commands.hpp"
#include "mrs/grid/quantify_grid.hpp"
#include "mrs/quantify/quantify_voxel.hpp"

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
    settings_.has_one_input = inputs_.size() == 1;
    check_options(*voice);

    tools::ResultsFolder folder(arguments.out, folder_rules(common.device));
    folder.require_free("results.csv");
    settings_.table = settle_table(folder, inputs_, arguments.options.scaling, settings_.millimolar, *voice);
    team_.gather("");  // No member may store a result while another still reads the folder's settings.
    const cpu::ThreadLimit limit(common.threads);
    const auto grids = std::ranges::stable_partition(inputs_, [](const auto& input) { return !input.entry.is_grid; });
    const std::size_t spectra = inputs_.size() - grids.size();
    tools::ProgressBar bar(*voice, "Quantifying");
    if (spectra > 0) quantify_share(spectra, folder, bar);
    bar.clear();
    for (std::size_t i = spectra; i < inputs_.size(); ++i) {  // Each grid has all threads to itself.
      const bool failed_before = std::exchange(console.failed, false);
      if (team_.takes(i)) console.attempt([&] { quantify_grid(inputs_[i], settings_, folder, console); });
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
    settings_.millimolar = any([](const StudyEntry& entry) { return !entry.water.empty() || !entry.doubt.empty(); });
    for (const tools::Option& option : arguments_.water_options) {
      if (!settings_.millimolar && option.given())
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
    tools::FolderRules rules{
        .tool = "quantify", .force = arguments_.force, .kind = settings_.millimolar ? "mM" : "ratios"};
    for (const std::string& argument : arguments_.inputs) rules.inputs.protect(argument);
    for (const auto& [entry, name, water_name] : inputs_) {
      if (!rules.names.insert(name).second) settings_.namesakes.insert(name);
      for (const auto& files : {entry.spectrum, entry.water, entry.eddy_water, entry.tissue_maps}) {
        for (const auto& file : files) rules.inputs.protect(file);
      }
      if (!entry.anatomy.empty()) rules.inputs.protect(entry.anatomy);
      if (!entry.mask.empty()) rules.inputs.protect(entry.mask);
    }
    arguments_.models.prepare(rules.inputs, device);
    for (const std::string& file : {arguments_.basis, arguments_.macromolecules}) {
      if (!file.empty()) rules.inputs.protect(file);
    }
    asking_for_settings(
        [&] { settings_.own.emplace(arguments_.basis, arguments_.macromolecules, arguments_.study.supplied); });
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
    std::size_t shown = 0;
    const auto quantify_one = [&](std::size_t i) {
      std::ostringstream output, errors;
      tools::Console own{.program = console_.program, .output = &output, .errors = &errors, .quiet = console_.quiet};
      if (team_.takes(i)) own.attempt([&] { quantify_voxel(inputs_[i], settings_, folder, own); });

      const std::scoped_lock lock(mutex_);
      if (own.failed) failed_.push_back(inputs_[i].name);
      console_.failed |= own.failed;
      bar.clear();
      for (messages[i].emplace(errors.str(), output.str()); shown < messages.size() && messages[shown]; ++shown) {
        *console_.errors << messages[shown]->first << std::flush;
        *console_.output << messages[shown]->second << std::flush;
      }
      if (count > 1) bar.update(static_cast<Index>(shown), static_cast<Index>(count));
    };
    quantify_one(0);  // The first has all threads, since it simulates a basis that the others would wait for.
    side_by_side(static_cast<Index>(count) - 1, [&](Index i) { quantify_one(i + 1); });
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

  QuantifyArguments& arguments_;
  const Team& team_;
  tools::Console& console_;
  std::vector<SpectrumInput> inputs_;
  RunSettings settings_{arguments_};
  std::mutex mutex_;  ///< Guards the console and `failed_`.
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
