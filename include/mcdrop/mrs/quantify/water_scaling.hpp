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

/// What each metabolite, and the water, is corrected for: nothing, its published T1 and T2, or its T2 alone.
enum class Relaxation { none, literature, t2 };

inline constexpr std::array<std::string_view, 3> relaxation_names{"none", "literature", "t2"};
constexpr std::string_view name_of(Relaxation relaxation) { return relaxation_names[static_cast<int>(relaxation)]; }

/// What is assumed about the voxel. The first three are LCModel's WCONC, ATTH2O and ATTMET.
struct WaterScaling {
  double water_mm = 35880;                         ///< That of white matter. It is not used with `tissue`.
  std::optional<double> water_attenuation{};       ///< The share of the water's signal that relaxation leaves.
  std::optional<double> metabolite_attenuation{};  ///< The same for all metabolites, in place of their own.
  std::optional<TissueFractions> tissue{};
  std::optional<Relaxation> relaxation{};  ///< See `relaxation_for`.
};

/// The scaling's own setting, or the default. An attenuation that is given by hand turns the published values off. A
/// scan that states no repetition time is corrected for T2 alone, unless it has tissue fractions: CSF's T1 is too long
/// to ignore.
inline Relaxation relaxation_for(const WaterScaling& scaling, bool states_tr) {
  if (scaling.relaxation) return *scaling.relaxation;
  if (scaling.water_attenuation || scaling.metabolite_attenuation) return Relaxation::none;
  return states_tr || scaling.tissue ? Relaxation::literature : Relaxation::t2;
}

void validate(const WaterScaling& scaling);

/// The water's signal at t = 0. It throws unless the signal decays as one strong line does.
double water_amplitude(const Fid& water);

/// The full width at half maximum of the water's line, in absorption once its phase is taken out.
double water_linewidth_hz(const Fid& water);

/// The concentration of water that the scan sees, in mM of the volume that holds metabolites.
///
/// With tissue fractions f this is Σ fᵢ Wᵢ Rᵢ / (1 − f_CSF), where W is a compartment's water and R its attenuation:
/// the correction of Gasparovic et al. (2006), per litre of tissue. Without them the voxel is taken as white matter,
/// whose attenuation under `Relaxation::none` is LCModel's 0.7 at TE 30 ms and 3 T, and follows its T2 elsewhere.
double visible_water_mm(const Acquisition& water, const WaterScaling& scaling);

/// Turns the amplitude of a `Basis` signal in a spectrum into mM, but for each metabolite's own relaxation. It throws
/// for a water scan of another voxel, field or sequence, or of another echo time that `scaling` does not allow for.
double millimolar_per_unit(const Acquisition& spectrum, const Fid& water, const WaterScaling& scaling = {});

/// The water scan that goes with a spectrum on the scale of `Basis`, under the default `WaterScaling`.
Fid simulate_water(const Acquisition& acquisition, Index points);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/quantify/water_scaling_impl.hpp"
#endif
