#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/basis.hpp"
#include "mcdrop/mrs/basis/pulse.hpp"
#include "mcdrop/mrs/basis/spin_systems.hpp"

namespace mcdrop::mrs {

struct BasisOptions {
  double mhz = 127.74;
  double te_ms = 30;
  Localisation sequence = Localisation::press;
  double bandwidth_hz = 2000;
  Index points = 4096;
  double linewidth_hz = 1;
  /// PRESS's TE1, by default 12 ms or half of a shorter TE. In LASER and semi-LASER it is how long each spin echo but
  /// the last is at most, and by default all are equal.
  std::optional<double> first_echo_ms{};
  double mixing_ms = 10;  ///< STEAM's TM.
  Pulse refocusing{};     ///< It is shortened where the echo has no room for it. STEAM has none.
  /// The two pulses that make PRESS into MEGA-PRESS, and their chemical shift. They too are shortened to fit.
  std::optional<Pulse> editing{};
  double editing_ppm = 1.9;

  Acquisition acquisition() const {
    return {.mhz = mhz, .bandwidth_hz = bandwidth_hz, .te_ms = te_ms, .sequence = sequence, .nucleus = "1H"};
  }
};

/// The signal of 1 mM of a molecule, on the scale of `Basis`. Nothing relaxes before the echo.
Signal simulate_molecule(const Molecule& molecule, const BasisOptions& options);

/// The signals of some of `brain_molecules` and `optional_compounds`: by default, the 17 metabolites of Lee and Kim.
Basis simulate_basis(const BasisOptions& options = {}, std::span<const std::string_view> names = metabolite_names);

/// The pulses and timings with which scanners run a sequence, in the place of those of `options`, whose first echo is
/// kept if it has one. The first is the most typical. Headers state none of this, so the fit blends their bases.
std::vector<BasisOptions> implementations(BasisOptions options, bool mixing_time_known = true);

/// The same for the ON condition of MEGA-PRESS for GABA.
std::vector<BasisOptions> edited_implementations(BasisOptions options);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/basis/simulation_impl.hpp"
#endif
