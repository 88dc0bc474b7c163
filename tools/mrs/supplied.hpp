#pragma once

#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "common/console.hpp"
#include "mcdrop/mrs/basis/simulation.hpp"
#include "mcdrop/mrs/signal/fid.hpp"

/// The settings of an acquisition that a user gives on the command line.
namespace mcdrop::mrs::tool {

/// The supplied settings, with those of 3 T PRESS at TE 30 ms in place of any that are missing.
inline Acquisition or_defaults(const Acquisition& supplied) {
  validate(supplied);
  return supplied.completed_by(BasisOptions().acquisition());
}

/// Runs `work`. If it fails for want of a setting, the error also names the option that supplies it.
auto asking_for_settings(const auto& work) {
  static constexpr std::array<std::string_view, acquisition_settings.size()> flags{
      "--mhz", "--bandwidth", "--te", "--tr", "--mixing-time", "--first-echo"};
  try {
    return work();
  } catch (const AcquisitionError& error) {
    std::string advice;
    for (const std::size_t i : error.settings) advice += text(advice.empty() ? "; give " : " and ", flags[i]);
    fail<ArgumentError>(error.what(), advice);
  }
}

/// Options only fill gaps, since one call may read files of several kinds. Says so where a file disagrees with them.
inline void warn_of_unused(const Acquisition& supplied, const Acquisition& used, std::string_view file,
                           const tools::Console& console) {
  const auto warn = [&](std::string_view what, const auto& stated, const auto& given) {
    console.warn(file, ": the file states its ", what, " as ", stated, ", so the ", given,
                 " that was given is not used");
  };
  for (const AcquisitionSetting& setting : acquisition_settings) {
    const auto &given = supplied.*setting.field, &stated = used.*setting.field;
    if (given && stated && std::abs(*given / *stated - 1) > 0.005) {
      warn(setting.name, text(*stated, ' ', setting.unit), *given);
    }
  }
  if (supplied.sequence && used.sequence && supplied.sequence != used.sequence) {
    warn("sequence", title_of(*used.sequence), title_of(*supplied.sequence));
  }
}

}  // namespace mcdrop::mrs::tool
