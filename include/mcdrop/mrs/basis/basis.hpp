#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// The metabolites of Lee and Kim's method, by their canonical names.
inline constexpr std::array<std::string_view, 17> metabolite_names{"Ala",  "Asp", "Cr",  "GABA", "Glc", "Gln",
                                                                   "Glu",  "GPC", "GSH", "Lac",  "mI",  "NAA",
                                                                   "NAAG", "PC",  "PCr", "PE",   "Tau"};

/// Those, and the four more that the fit reports where it needs no model.
inline constexpr auto built_in_names = [] {
  std::array<std::string_view, 21> names{"Asc", "Cho", "Gly", "sI"};
  std::ranges::copy(metabolite_names, names.begin() + 4);
  std::ranges::rotate(names, names.begin() + 4);
  return names;
}();

/// The macromolecules that MEGA-PRESS edits along with GABA. Their unit is the GABA that gives their area at 3 ppm.
inline constexpr std::string_view coedited_name = "MM3co";

struct BasisSignal {
  std::string name;
  Signal samples;
};

/// What each compound alone would give under one acquisition. All signals have the same length.
///
/// Scale: a metabolite's signal is that of 1 mM, in units where an uncoupled proton at 1 mM starts at 1. So creatine
/// starts at 5, and water at twice its concentration. Creatine's methyl line lies at 3.027 ppm, in absorption.
struct Basis {
  Acquisition acquisition;
  double linewidth_hz = 0;  ///< The Lorentzian FWHM that the metabolites' lines already have.
  std::vector<BasisSignal> metabolites{};
  std::vector<BasisSignal> macromolecules{};  ///< With lipids, if any. Their scale has no meaning.

  double mhz() const { return required(acquisition, &Acquisition::mhz, "basis's "); }
  double bandwidth_hz() const { return required(acquisition, &Acquisition::bandwidth_hz, "basis's "); }
  Index points() const { return metabolites.empty() ? 0 : metabolites.front().samples.size(); }

  /// The metabolite's signal, or null if the basis lacks it.
  const Signal* find(std::string_view name) const {
    const auto found = std::ranges::find(metabolites, name, &BasisSignal::name);
    return found == metabolites.end() ? nullptr : &found->samples;
  }

  const Signal& at(std::string_view name) const {
    const Signal* samples = find(name);
    if (samples == nullptr) fail<ArgumentError>("the basis has no ", name);
    return *samples;
  }
};

}  // namespace mcdrop::mrs
