#pragma once

#include <string>

#include "mcdrop/train/history.hpp"

namespace mcdrop::tools {

/// A training's losses as CSV, with a row for each point of the curve and for each epoch's end.
std::string loss_table(const History& history);

/// The same as a page, under the name of the model's file.
std::string loss_page(const std::string& model, const History& history);

}  // namespace mcdrop::tools
