#include <CLI/CLI.hpp>
#include <Eigen/Core>

#include "common/device.hpp"
#include "common/html.hpp"
#include "mrs/basis_command.hpp"
#include "mrs/calibrate_command.hpp"
#include "mrs/evaluate_command.hpp"
#include "mrs/quantify_command.hpp"
#include "mrs/simulate_command.hpp"
#include "mrs/train_command.hpp"
#include "mrs/tune_command.hpp"

int main(int argc, char** argv) {
  using namespace mcdrop::mrs::tool;
  Eigen::setNbThreads(1);  // Its matrices here are small, and its own threads would not obey --threads.
  mcdrop::tools::Tool tool("mcdrop-mrs", "Quantify brain metabolites in proton MR spectra, with their uncertainty.",
                           "mcdrop-mrs quantify scan.SDAT --water ref.SDAT --out results");
  QuantifyCommand quantify(tool);
  TrainCommand train(tool);
  TuneCommand tune(tool);
  CalibrateCommand calibrate(tool);
  EvaluateCommand evaluate(tool);
  SimulateCommand simulate(tool);
  BasisCommand basis(tool);
  return tool.run(argc, argv);
}
