#include <Eigen/Core>

#include "mrs/commands.hpp"

int main(int argc, char** argv) {
  using namespace mcdrop::mrs::tool;
  Eigen::setNbThreads(1);  // Its matrices here are small, and its own threads would not obey --threads.
  mcdrop::tools::Tool tool("mcdrop-mrs", "Quantify brain metabolites in proton MR spectra, with their uncertainty.",
                           "mcdrop-mrs quantify scan.SDAT --water ref.SDAT --out results");
  for (const auto add : {add_quantify, add_train, add_tune, add_evaluate, add_reproduce, add_simulate, add_basis})
    add(tool);
  return tool.run(argc, argv);
}
