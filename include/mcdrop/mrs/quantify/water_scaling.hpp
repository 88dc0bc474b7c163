#pragma once

// From amplitudes to mM, by the signal of the voxel's own water.

#include <array>
#include <optional>
#include <string_view>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

inline constexpr double water_protons = 2;

/// The shares of a voxel's volume, which add up to 1.
struct TissueFractions {
  double grey, white, csf;
};

/// Whether each metabolite, and the water, is corrected for its published T1 and T2.
enum class Relaxation { none, literature };

inline constexpr std::array<std::string_view, 2> relaxation_names{"none", "literature"};

/// What is assumed about the voxel. The first three are LCModel's WCONC, ATTH2O and ATTMET.
struct WaterScaling {
  double water_mm = 35880;                         ///< That of white matter. It is not used with `tissue`.
  std::optional<double> water_attenuation{};       ///< The share of the water's signal that relaxation leaves.
  std::optional<double> metabolite_attenuation{};  ///< The same for all metabolites, in place of their own.
  std::optional<TissueFractions> tissue{};
  std::optional<Relaxation> relaxation{};

  /// By default, tissue fractions bring the published values with them, unless an attenuation is given by hand.
  bool uses_literature() const {
    return relaxation ? relaxation == Relaxation::literature : tissue && !water_attenuation && !metabolite_attenuation;
  }
};

void validate(const WaterScaling& scaling);

/// The water's signal at t = 0. It throws unless the signal decays as one strong line does.
double water_amplitude(const Fid& water);

/// The full width at half maximum of the water's line, in absorption once its phase is taken out.
double water_linewidth_hz(const Fid& water);

/// The concentration of water that the scan sees, in mM of the volume that holds metabolites.
///
/// With tissue fractions f this is Σ fᵢ Wᵢ Rᵢ / (1 − f_CSF), where W is a compartment's water and R its attenuation:
/// the correction of Gasparovic et al. (2006), per litre of tissue. Without them the voxel is taken as white matter,
/// whose attenuation is by default LCModel's 0.7 at TE 30 ms and 3 T, and follows its T2 elsewhere.
double visible_water_mm(const Acquisition& water, const WaterScaling& scaling);

/// Turns the amplitude of a `Basis` signal in a spectrum into mM, but for each metabolite's own relaxation. It throws
/// for a water scan of another voxel, field or sequence, or of another echo time that `scaling` does not allow for.
double millimolar_per_unit(const Acquisition& spectrum, const Fid& water, const WaterScaling& scaling = {});

/// The water scan that goes with a spectrum on the scale of `Basis`, under the default `WaterScaling`.
Fid simulate_water(const Acquisition& acquisition, Index points);

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/quantify/water_scaling_impl.hpp"
#endif
