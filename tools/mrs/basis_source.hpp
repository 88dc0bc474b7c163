#pragma once

#include <string>

#include "common/results/paths.hpp"
#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"
#include "mrs/options.hpp"
#include "mrs/supplied.hpp"

namespace mcdrop::mrs::tool {

/// The basis that `train` and `simulate` work from: the user's file, or the built-in one.
struct BasisSource {
  std::string file;
  Acquisition supplied;
  std::optional<double> longest_te_ms;

  /// Returns the option --basis.
  tools::Option add_options(const tools::Command command) {
    const tools::Option own =
        command.option("--basis", file, "An LCModel basis (default: the built-in one)").value_name("X.BASIS");
    add_acquisition(command, supplied, "Acquisition (default: what the basis states, or 127.74 MHz, 30 ms, press)");
    return own;
  }

  /// A guard that keeps results from replacing the basis.
  tools::ResultPaths result_paths() const {
    tools::ResultPaths paths;
    if (!file.empty()) paths.protect(file);
    return paths;
  }

  BasisSet load(const tools::Console& console) const {
    if (file.empty()) {
      const Acquisition chosen = or_defaults(supplied);
      validate(Acquisition{.te_ms = longest_te_ms});
      if (longest_te_ms) return built_in_basis_set(*chosen.mhz, {*chosen.te_ms, *longest_te_ms});
      return built_in_basis_set(*chosen.mhz, *chosen.te_ms, *chosen.sequence);
    }
    const Basis basis = asking_for_settings([&] { return read_basis(file, supplied); });
    BasisSet set = asking_for_settings([&] { return naming(file, [&] { return basis_set(basis); }); });

    warn_of_unused(supplied, basis.acquisition, file, console);
    if (!basis.acquisition.sequence) console.warn(file, ": the sequence is not named, and is taken as PRESS");
    std::string missing;
    for (const std::string_view name : metabolite_names) missing += basis.find(name) == nullptr ? text(' ', name) : "";
    if (!missing.empty()) console.warn(file, ": the basis lacks", missing);
    return set;
  }
};

inline void add_simulation(const tools::Command command, SimulationOptions& options) {
  add_choice<Prior>(command, "--prior", options.prior, prior_names,
                    "What the simulated brains are like (default: clinical)");
  add_snr(command, options.snr);
}

}  // namespace mcdrop::mrs::tool
