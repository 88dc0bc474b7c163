#pragma once

#include <optional>

namespace mcdrop {

/// What differs between calls of one network. There is no train or eval switch on a layer.
struct Pass {
  std::optional<double> dropout{};  ///< In place of every dropout's own rate.
  bool batch_statistics = false;    ///< Batch norm uses the batch's statistics, not its running ones.
};

}  // namespace mcdrop
