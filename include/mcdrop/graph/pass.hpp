#pragma once

#include <optional>
#include <vector>

namespace mcdrop {

/// What differs between calls of one network. There is no train or eval switch on a layer.
struct Pass {
  std::optional<double> dropout{};  ///< In place of every dropout's own rate.
  bool batch_statistics = false;    ///< Batch norm uses the batch's statistics, not its running ones.
  /// In place of that and of their own, for the first so many dropouts in the order of their calls.
  std::vector<double> rates{};
};

}  // namespace mcdrop
