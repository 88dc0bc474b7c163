#include <filesystem>
#include <iomanip>
#include <string>

#include "common/progress.hpp"
#include "common/results/csv.hpp"
#include "common/results/folder.hpp"
#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "mcdrop/mrs/quantify/water_scaling.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"
#include "mrs/basis_source.hpp"
#include "mrs/commands.hpp"

namespace mcdrop::mrs::tool {

class SimulateCommand {
 public:
  explicit SimulateCommand(tools::Tool& tool) {
    const tools::Command command =
        tool.command("simulate", "Write simulated spectra, a water scan and their true concentrations.",
                     "mcdrop-mrs simulate --count 20 --prior healthy --out spectra",
                     [this](const auto& common, const auto& console) { run(common, console); });
    command.option("--out", out_, "The folder for simNNNN.RAW, water.H2O and truth.csv").value_name("DIR").required();
    add_force(command, force_);
    command.option("--count", count_, "Spectra").between(1, 1'000'000).show_default();
    add_simulation(command, options_);
    basis_.add_options(command);
  }

 private:
  static std::string name(Index i) { return text("sim", std::setfill('0'), std::setw(4), i); }

  void run(const tools::CommonOptions& common, const tools::Console& console) const {
    const std::filesystem::path folder = out_;
    tools::ResultsFolder results(folder, {.tool = "simulate", .force = force_, .inputs = basis_.result_paths()});
    tools::Claim claim{.name = "simulated", .files = {"truth.csv", "water.H2O"}};
    for (Index i = 0; i < count_; ++i) claim.files.push_back(name(i) + ".RAW");
    results.check(claim);
    if (exists(folder / (name(count_) + ".RAW"))) {
      fail<FileError>(out_, ": it holds more simulated spectra than this run would replace; choose another --out");
    }
    // A set of bases covers a range of scanners, but these spectra and their one water scan are from a single one.
    BasisSet bases = basis_.load(console);
    const double mhz = basis_.file.empty() ? *or_defaults(basis_.supplied).mhz : bases.variants.front().mhz;
    bases.keep_nearest(mhz);
    for (GridBasis& variant : bases.variants) variant.mhz = mhz;
    const Simulator simulate(bases, options_);

    results.claim(claim);
    tools::ProgressBar progress(console, "Simulating");
    std::string truth = tools::csv_row("file", "metabolite", "concentration", "unit", "snr", "diseased");
    for (Index i = 0; i < count_; ++i) {
      const Simulated spectrum = simulate.relaxed(Random(common.seed).fork(i));
      write_raw(folder / (name(i) + ".RAW"), spectrum.fid);
      if (i == 0)
        write_raw(folder / "water.H2O", simulate_water(spectrum.fid.acquisition, spectrum.fid.samples.size()));
      for (Index k = 0; k < spectrum.concentrations.size(); ++k) {
        truth += tools::csv_row(name(i), simulate.names()[k], spectrum.concentrations[k], "mM", spectrum.snr,
                                spectrum.diseased);
      }
      progress.update(i + 1, count_);
    }
    write_file(folder / "truth.csv", truth);
    progress.clear();
    console.say("Wrote ", count_, count_ == 1 ? " spectrum" : " spectra", ", water.H2O and truth.csv in ", out_);
  }

  std::string out_;
  bool force_ = false;
  Index count_ = 10;
  SimulationOptions options_;
  BasisSource basis_;
};

void add_simulate(tools::Tool& tool) { tool.keep<SimulateCommand>(tool); }

}  // namespace mcdrop::mrs::tool
