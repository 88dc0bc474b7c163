#pragma once

#include <optional>
#include <string>

#include "common/progress.hpp"
#include "common/tool.hpp"
#include "mcdrop/io/text.hpp"
#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/quantify/result.hpp"
#include "mcdrop/mrs/signal/fid.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"

/// Options that several commands share.
namespace mcdrop::mrs::tool {

tools::Option one_of(const tools::Option option, const auto& names) {
  return option.one_of({names.begin(), names.end()});
}

/// An option whose values are `names`, in the order of the enumerators of `Enum`.
template <class Enum>
tools::Option add_choice(const tools::Command command, const std::string& flag, auto& choice, const auto& names,
                         const std::string& help) {
  const auto choose = [&choice, &names](const std::string& name) {
    choice = static_cast<Enum>(*index_of(names, name));
  };
  return one_of(command.parsed(flag, choose, help), names);
}

/// --mhz, --te and --sequence, under the heading `group`.
inline void add_acquisition(const tools::Command command, Acquisition& acquisition, const std::string& group) {
  command.option("--mhz", acquisition.mhz, "Spectrometer frequency in MHz").group(group);
  command.option("--te", acquisition.te_ms, "Echo time in ms").group(group);
  add_choice<Localisation>(command, "--sequence", acquisition.sequence, localisation_names, "Localisation")
      .group(group);
}

inline void add_compounds(const tools::Command command, std::vector<std::string>& compounds) {
  std::string help = "More compounds, of";
  for (const auto& [title, molecule] : optional_compounds()) help += text(' ', molecule.name, ',');
  help.pop_back();
  const auto set = [&compounds](const std::string& names) {
    for (const std::string_view name : split(names, ',')) compounds.emplace_back(trimmed(name));
    optional_names(compounds);
  };
  command.parsed("--add", set, help).value_name("NAME,...");
}

inline tools::Option add_snr(const tools::Command command, std::optional<Range>& snr) {
  const auto set = [&snr](const std::string& value) {
    const auto ends = split(value, ',');
    const auto end = [&](int i) { return ends.size() == 2 ? parse_number(trimmed(ends[i])).value_or(0) : 0; };
    if (!is_within(end(0), 1, end(1)) || end(1) > 1e6) fail<ArgumentError>("expected 1 <= LOW <= HIGH <= 1e6");
    snr = Range{end(0), end(1)};
  };
  return command.parsed("--snr", set, "Range of SNR (default: the prior's)").value_name("LOW,HIGH");
}

inline void add_count(const tools::Command command, const std::string& flag, Index& count, const std::string& help) {
  command.option(flag, count, help).between(1, 10'000'000).show_default();
}

inline void add_estimator(const tools::Command command, Estimator& estimator) {
  add_choice<Estimator>(command, "--estimator", estimator, estimator_names,
                        "The fit (default), or the network alone as Lee and Kim published it");
}

/// A callback for the library's `progress` options that updates `bar`.
inline auto shown_on(tools::ProgressBar& bar) {
  return [&bar](Index done, Index total) { bar.update(done, total); };
}

inline void add_force(const tools::Command command, bool& force) {
  command.flag("--force", force, "Replace files and results that are in the way");
}

inline void add_passes(const tools::Command command, Index& passes) {
  command.option("--passes", passes, "Monte Carlo passes").between(2, 10'000).show_default();
}

}  // namespace mcdrop::mrs::tool
