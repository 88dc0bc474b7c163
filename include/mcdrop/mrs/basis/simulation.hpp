#pragma once

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/basis.hpp"
#include "mcdrop/mrs/basis/spin_systems.hpp"

namespace mcdrop::mrs {

struct BasisOptions {
  double mhz = 127.74;
  double te_ms = 30;
  Localisation sequence = Localisation::press;
  double bandwidth_hz = 2000;
  Index points = 4096;
  double linewidth_hz = 1;
  double first_echo_ms = 12;  ///< PRESS's TE1, or half of TE if that is less.
  double mixing_ms = 10;      ///< STEAM's TM.

  Acquisition acquisition() const {
    return {.mhz = mhz, .bandwidth_hz = bandwidth_hz, .te_ms = te_ms, .sequence = sequence, .nucleus = "1H"};
  }
};

/// The signal of 1 mM of a molecule, on the scale of `Basis`. Pulses are instantaneous and nothing relaxes before the
/// echo.
Signal simulate_molecule(const Molecule& molecule, const BasisOptions& options);

/// The 17 metabolites under an ideal sequence.
Basis simulate_basis(const BasisOptions& options = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/basis/simulation_impl.hpp"
#endif
