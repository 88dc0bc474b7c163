// mcdrop-mri: trains the Bayesian auto-encoder, and maps scans with it.

#include "mcdrop/io/isolated.hpp"
#include "mri/commands.hpp"

int main(int argc, char** argv) {
  using namespace mcdrop::mri::tool;
  mcdrop::tools::Tool tool("mcdrop-mri",
                           "Monte Carlo dropout maps of MRI scans. This is research software, not a medical device.",
                           mcdrop::text(train_example, "\n  ", map_example));
  mcdrop::isolate_decoders();
  add_train_command(tool);
  add_map_command(tool);
  return tool.run(argc, argv);
}
