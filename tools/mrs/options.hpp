#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/progress.hpp"
#include "mcdrop/mrs/quantify/intervals.hpp"
#include "mcdrop/mrs/signal/fid.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"

/// Options that several commands share.
namespace mcdrop::mrs::tool {

inline CLI::Validator count_between(Index least, Index greatest) { return CLI::Range(least, greatest).description(""); }

/// An unset shell variable must not pass for an option that was left out.
inline CLI::Validator not_empty() {
  return {[](const std::string& value) { return std::string(value.empty() ? "expected a file, got nothing" : ""); },
          ""};
}

inline CLI::Validator one_of(const auto& names) {
  return CLI::IsMember(std::vector<std::string>(names.begin(), names.end()));
}

/// An option whose values are `names`, in the order of the enumerators of `Enum`.
template <class Enum>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, auto& choice, const auto& names,
                        const std::string& help) {
  const auto choose = [&choice, &names](const std::string& name) {
    choice = static_cast<Enum>(*index_of(names, name));
  };
  return command.add_option_function<std::string>(flag, choose, help)->check(one_of(names));
}

/// --mhz, --te and --sequence, under the heading `group`.
inline void add_acquisition(CLI::App& command, Acquisition& acquisition, const std::string& group) {
  command.add_option("--mhz", acquisition.mhz, "Spectrometer frequency in MHz")->group(group);
  command.add_option("--te", acquisition.te_ms, "Echo time in ms")->group(group);
  add_choice<Localisation>(command, "--sequence", acquisition.sequence, localisation_names, "Localisation")
      ->group(group);
}

inline CLI::Option* add_snr(CLI::App& command, std::optional<Range>& snr) {
  const auto set = [&snr](const std::pair<double, double>& range) {
    if (!is_within(range.first, 1, range.second) || range.second > 1e6) {
      throw CLI::ValidationError("--snr", "expected 1 <= LOW <= HIGH <= 1e6");
    }
    snr = Range{range.first, range.second};
  };
  return command.add_option_function<std::pair<double, double>>("--snr", set, "Range of SNR (default: the prior's)")
      ->delimiter(',')
      ->type_name("LOW,HIGH");
}

inline void add_count(CLI::App& command, const std::string& flag, Index& count, const std::string& help) {
  command.add_option(flag, count, help)->check(count_between(1, 10'000'000))->capture_default_str();
}

inline void add_estimator(CLI::App& command, Estimator& estimator) {
  add_choice<Estimator>(command, "--estimator", estimator, estimator_names,
                        "The network refined by a fit (default), or alone as Lee and Kim published it");
}

/// For an option `progress` of the library.
inline auto shown_on(tools::ProgressBar& bar) {
  return [&bar](Index done, Index total) { bar.update(done, total); };
}

inline void add_passes(CLI::App& command, Index& passes) {
  command.add_option("--passes", passes, "Monte Carlo passes")->check(count_between(2, 10'000))->capture_default_str();
}

}  // namespace mcdrop::mrs::tool
