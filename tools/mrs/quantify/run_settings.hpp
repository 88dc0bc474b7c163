#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "mcdrop/mrs/study/own_signals.hpp"
#include "mrs/quantify/arguments.hpp"
#include "mrs/quantify/table_settings.hpp"
#include "mrs/supplied.hpp"

namespace mcdrop::mrs::tool {

/// What all the inputs of one run of `quantify` share.
struct RunSettings {
  QuantifyArguments& arguments;
  std::optional<OwnSignals> own{};
  TableSettings table{};
  bool millimolar = false;  ///< Whether the study has water scans.
  bool has_one_input = false;
  std::set<std::string> namesakes{};  ///< The names that several inputs would take.

  tools::Claim claim_of(const SpectrumInput& input) const {
    const std::filesystem::path& file = input.entry.spectrum.front();
    if (namesakes.contains(input.name)) fail_on(file, "another input is also named ", input.name, "; rename one");
    return {input.name, file};
  }

  /// The options for one input, but for its water scans. It throws if the input does not suit the table.
  QuantifyOptions options_for(const Acquisition& acquisition, bool has_water,
                              const std::optional<TissueFractions>& tissue) {
    QuantifyOptions options = arguments.options;
    options.scaling.relaxation = table.relaxation;
    if (tissue && !arguments.study.without_water) options.scaling.tissue = tissue;
    if (!has_water && (millimolar || options.scaling.tissue)) {
      fail<FileError>("it has no water scan, and ",
                      millimolar ? "one table cannot mix its ratios with the others' mM" : "tissue fractions need one",
                      "; give it one, quantify it with another --out, or add --no-water for ratios throughout");
    }
    if (table.tissue && !options.scaling.tissue) {
      fail<FileError>(
          "it has no tissue fractions, and one table cannot mix its mM with the others'; give it some, or quantify "
          "it with another --out");
    }
    own->give(options, acquisition);
    options.network = arguments.models.find(acquisition);
    if (options.network != nullptr && !options.network->bases.built_in) options.basis = &options.network->bases;
    return options;
  }
};

}  // namespace mcdrop::mrs::tool
