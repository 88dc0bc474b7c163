#pragma once

#include "common/tool.hpp"

/// Each command has a source file of its own, with its options and its work.
namespace mcdrop::mrs::tool {

void add_quantify(tools::Tool& tool);
void add_train(tools::Tool& tool);
void add_tune(tools::Tool& tool);
void add_evaluate(tools::Tool& tool);
void add_reproduce(tools::Tool& tool);
void add_simulate(tools::Tool& tool);
void add_basis(tools::Tool& tool);

}  // namespace mcdrop::mrs::tool
