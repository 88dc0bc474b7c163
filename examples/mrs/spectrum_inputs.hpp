#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "mcdrop/mrs/formats/read.hpp"
#include "report/inputs.hpp"

namespace mcdrop::mrs::tool {

/// The spectra that INPUT arguments stand for. A Philips pair counts once, and a water scan is not a spectrum.
inline std::vector<report::Input> list_spectra(std::vector<std::string> arguments, const std::string& water,
                                               report::Console& console) {
  const auto has = [](const std::filesystem::path& path, const std::string& extension) {
    return report::without_extension(path, {extension}).has_value();
  };
  const auto data_file = [&](const std::filesystem::path& path) {
    return has(path, ".spar") ? formats::file_beside(path, ".SDAT").value_or(path) : path;
  };
  const auto is_water = [&](const std::filesystem::path& path) {
    std::error_code missing;
    return equivalent(path, data_file(water), missing);
  };

  for (std::string& argument : arguments) argument = data_file(argument);
  std::erase_if(arguments, is_water);
  if (arguments.empty()) fail<ArgumentError>(water, ": this is given as both the spectrum and its water scan");

  report::InputRules rules{.extensions = {}, .pass_over = [&](const std::filesystem::path& path) {
                             return has(path, ".h2o") || has(path, ".spar") || is_water(path);
                           }};
  for (const FidFormat& format : fid_formats) rules.extensions.emplace_back(format.extension);
  return report::list_inputs(arguments, rules, console);
}

}  // namespace mcdrop::mrs::tool
