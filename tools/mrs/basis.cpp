#include <string>
#include <vector>

#include "common/results/folder.hpp"
#include "mcdrop/mrs/basis/simulation.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mrs/commands.hpp"
#include "mrs/options.hpp"
#include "mrs/supplied.hpp"

namespace mcdrop::mrs::tool {

class BasisCommand {
 public:
  explicit BasisCommand(tools::Tool& tool) {
    const tools::Command command =
        tool.command("basis", "Simulate the metabolites and write them as an LCModel basis.",
                     "mcdrop-mrs basis --mhz 297.2 --te 20 --sequence steam --out steam.BASIS",
                     [this](const auto&, const auto& console) { run(console); });
    command.option("--out", out_, "The basis to write").value_name("X.BASIS").required();
    add_force(command, force_);
    command.option("--first-echo", options_.first_echo_ms,
                   "PRESS's TE1 in ms (default: 14, or 12 with --ideal-pulses)");
    command.flag("--ideal-pulses", ideal_, "Instantaneous pulses and the 17 metabolites, as `train` simulates them");
    command.option("--mixing-time", options_.mixing_ms, "STEAM's TM in ms").show_default();
    add_compounds(command, added_);
    add_acquisition(command, supplied_, "Acquisition (default: 127.74 MHz, 30 ms, press)");
  }

 private:
  void run(const tools::Console& console) {
    tools::require_writable(out_);
    tools::ResultsFolder folder(absolute(out_).parent_path(), {.tool = "basis", .force = force_});
    const tools::Claim claim{.name = out_.filename(), .files = {out_.filename()}};
    folder.check(claim);
    const Acquisition chosen = or_defaults(supplied_);
    options_.mhz = *chosen.mhz;
    options_.te_ms = *chosen.te_ms;
    options_.sequence = *chosen.sequence;
    while (options_.bandwidth_hz < 12 * options_.mhz) {  // Cover 12 ppm, and keep the duration.
      options_.bandwidth_hz *= 2;
      options_.points *= 2;
    }
    if (!ideal_) {
      const BasisOptions typical = implementations(options_).front();
      options_.refocusing = typical.refocusing;
      options_.first_echo_ms = typical.first_echo_ms;
    }
    // Free choline is left out: in a brain, other programs would take it for GPC and PC.
    std::vector<std::string_view> names(
        built_in_names.begin(), ideal_ ? built_in_names.begin() + metabolite_names.size() : built_in_names.end());
    std::erase(names, "Cho");
    std::ranges::copy(optional_names(added_), std::back_inserter(names));
    const Basis basis = simulate_basis(options_, names);
    folder.claim(claim);
    write_basis(out_, basis);
    console.say("Wrote ", out_.string(), ": ", basis.metabolites.size(), " metabolites, ", title_of(options_.sequence),
                ", TE ", options_.te_ms, " ms, ", options_.mhz, " MHz");
  }

  std::filesystem::path out_;
  bool force_ = false, ideal_ = false;
  Acquisition supplied_;
  BasisOptions options_;
  std::vector<std::string> added_;
};

void add_basis(tools::Tool& tool) { tool.keep<BasisCommand>(tool); }

}  // namespace mcdrop::mrs::tool
