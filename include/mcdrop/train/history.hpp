#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

struct EpochLoss {
  double training;
  std::optional<double> validation;  ///< The validation loss, with dropout off.
};

/// The mean over examples, of losses that are means over batches.
struct MeanLoss {
  double sum = 0, examples = 0;

  void add(double loss, Index count) {
    sum += loss * static_cast<double>(count);
    examples += static_cast<double>(count);
  }

  std::optional<double> value() const { return examples > 0 ? std::optional(sum / examples) : std::nullopt; }
};

/// How far a training has come, and its losses on the way.
struct History {
  Index steps_per_epoch = 1;
  Index steps_per_point = 1;  ///< How many steps each point of the curve averages.
  Index steps = 0;            ///< The steps done so far, over all epochs.
  std::vector<EpochLoss> epochs{};
  std::vector<double> curve{};  ///< The training loss, in finer stretches than epochs.
  MeanLoss this_epoch{}, this_point{};

  void add_step(double loss, Index examples) {
    this_epoch.add(loss, examples);
    this_point.add(loss, examples);
    if (++steps % steps_per_point == 0) curve.push_back(*std::exchange(this_point, {}).value());
  }

  void end_epoch(std::optional<double> validation) {
    epochs.push_back({*std::exchange(this_epoch, {}).value(), validation});
  }
};

}  // namespace mcdrop
