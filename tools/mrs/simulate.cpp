#include <filesystem>
#include <iomanip>
#include <string>

#include "common/csv.hpp"
#include "common/progress.hpp"
#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "mcdrop/mrs/quantify/water_scaling.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"
#include "mrs/basis_source.hpp"
#include "mrs/commands.hpp"
#include "mrs/replacing.hpp"

namespace mcdrop::mrs::tool {

class SimulateCommand {
 public:
  explicit SimulateCommand(tools::Tool& tool) {
    const tools::Command command =
        tool.command("simulate", "Write simulated spectra, a water scan and their true concentrations.",
                     "mcdrop-mrs simulate --count 20 --prior healthy --out spectra",
                     [this](const auto& common, const auto& console) { run(common, console); });
    command.option("--out", out_, "The folder for simNNNN.RAW, water.H2O and truth.csv").value_name("DIR").required();
    replacing_.add_option(command);
    command.option("--count", count_, "Spectra").between(1, 1'000'000).show_default();
    add_simulation(command, options_);
    basis_.add_options(command);
  }

 private:
  static std::string name(Index i) { return text("sim", std::setfill('0'), std::setw(4), i); }

  void run(const tools::CommonOptions& common, const tools::Console& console) const {
    const std::filesystem::path folder = out_;
    tools::ResultPaths paths = basis_.result_paths();
    const auto truth_path = paths.claim(folder / "truth.csv"), water_path = paths.claim(folder / "water.H2O");
    constexpr std::string_view simulated = "ID = 'mcdrop'";
    replacing_.check(truth_path, "unit,snr,diseased");
    replacing_.check(water_path, simulated);
    for (Index i = 0; i < count_; ++i) replacing_.check(folder / (name(i) + ".RAW"), simulated);
    if (exists(folder / (name(count_) + ".RAW"))) {
      fail<FileError>(out_, ": it holds more simulated spectra than this run would replace; choose another --out");
    }
    const Simulator simulate(basis_.load(console), options_);

    tools::make_folder_for(truth_path);
    tools::ProgressBar progress(console, "Simulating");
    std::string truth = tools::csv_row("file", "metabolite", "concentration", "unit", "snr", "diseased");
    for (Index i = 0; i < count_; ++i) {
      const Simulated spectrum = simulate(Random(common.seed).fork(i));
      write_raw(folder / (name(i) + ".RAW"), spectrum.fid);
      if (i == 0) write_raw(water_path, simulate_water(spectrum.fid.acquisition, spectrum.fid.samples.size()));
      for (Index k = 0; k < spectrum.concentrations.size(); ++k) {
        truth += tools::csv_row(name(i), simulate.names()[k], spectrum.concentrations[k], "mM", spectrum.snr,
                                spectrum.diseased);
      }
      progress.update(i + 1, count_);
    }
    write_file(truth_path, truth);
    progress.clear();
    console.say("Wrote ", count_, count_ == 1 ? " spectrum" : " spectra", ", water.H2O and truth.csv in ", out_);
  }

  std::string out_;
  Replacing replacing_;
  Index count_ = 10;
  SimulationOptions options_;
  BasisSource basis_;
};

void add_simulate(tools::Tool& tool) { tool.keep<SimulateCommand>(tool); }

}  // namespace mcdrop::mrs::tool
