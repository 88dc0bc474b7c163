#pragma once

#include <array>
#include <string_view>

namespace mcdrop::mrs {

struct MinorSinglet {
  std::string_view name;
  double ppm, protons;
};

/// Compounds that brains hold besides the 17, and that would pass for them if they were not allowed for.
/// Shifts are from Govindaraju, Young and Maudsley (2000).
inline constexpr auto minor_singlets =
    std::to_array<MinorSinglet>({{"Gly", 3.548, 2}, {"sI", 3.34, 6}, {"Ace", 1.904, 3}});

}  // namespace mcdrop::mrs
