#pragma once

#include <optional>
#include <vector>

namespace mcdrop {

/// What differs between calls of one network. There is no train or eval switch on a layer.
struct Pass {
  std::optional<double> dropout{};  ///< Overrides the rate of every dropout call.
  bool batch_statistics = false;    ///< Batch norm uses the batch's statistics, not its running ones.
  /// rates[i] overrides the rate of the i-th dropout call. Calls past its end follow `dropout` or their own rate.
  std::vector<double> rates{};
  double rate_factor = 1;  ///< A factor on the odds of the rates that are not overridden.

  bool operator==(const Pass&) const = default;
};

}  // namespace mcdrop
