#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

inline constexpr double water_protons = 2;

/// The shares of a voxel's volume, which add up to 1.
struct TissueFractions {
  double grey, white, csf;
};

/// What is assumed about the water in the voxel. The first three are LCModel's WCONC, ATTH2O and ATTMET.
struct WaterScaling {
  double water_mm = 35880;                    ///< That of white matter. Not used with `tissue`.
  std::optional<double> water_attenuation{};  ///< The share that relaxation leaves. By default, from TE and TR.
  double metabolite_attenuation = 1;
  std::optional<TissueFractions> tissue{};
};

inline void validate(const WaterScaling& scaling) {
  if (!is_within(scaling.water_mm, 1000, 60000)) {
    fail<ArgumentError>("water scaling: expected 1000 to 60000 mM of water, got ", scaling.water_mm);
  }
  for (const double attenuation : {scaling.water_attenuation.value_or(1), scaling.metabolite_attenuation}) {
    if (!is_within(attenuation, 0.001, 1)) {
      fail<ArgumentError>("water scaling: expected an attenuation from 0.001 to 1, got ", attenuation);
    }
  }
  if (!scaling.tissue) return;
  const auto [grey, white, csf] = *scaling.tissue;
  if (!is_within(grey + white + csf, 0.98, 1.02) || std::min({grey, white, csf}) < 0 || grey + white == 0) {
    fail<ArgumentError>("water scaling: expected fractions of grey matter, white matter and CSF that add up to 1, ",
                        "with some tissue, got ", grey, ", ", white, " and ", csf);
  }
}

/// The water's signal at t = 0. A receiver's filter spoils the first points, so the logarithm of the magnitude from
/// 2 to 16 ms is extrapolated by a parabola, which is exact for a Voigt line.
inline double water_amplitude(const Fid& water) {
  const Index first = std::lround(0.002 * water.bandwidth_hz());
  const Index count = std::max(std::lround(0.014 * water.bandwidth_hz()), 4L);
  if (water.samples.size() < first + count) {
    fail<ArgumentError>("expected a water scan of at least ", first + count, " points, got ", water.samples.size());
  }
  const Eigen::ArrayXd time = Eigen::ArrayXd::LinSpaced(count, first, first + count - 1) / count;
  Eigen::MatrixX3d powers(count, 3);
  powers << Eigen::ArrayXd::Ones(count), time, time.square();
  const Eigen::VectorXd logarithm = water.samples.segment(first, count).array().abs().log();
  const Eigen::Vector3d parabola = (powers.transpose() * powers).ldlt().solve(powers.transpose() * logarithm);
  const double misfit = (powers * parabola - logarithm).norm() / std::sqrt(count);
  if (!(misfit < 0.05)) {
    fail<ArgumentError>("the water scan does not decay as one strong line does: is its water suppressed?");
  }
  return std::exp(parabola[0]);
}

namespace detail {

struct Compartment {
  double water_mm, t1_ms, t2_ms;
};

/// Grey matter, white matter and CSF at 3 T, with the values that Osprey and Gannet use: water contents from Ernst
/// et al. 1993; relaxation times from Wansapura et al. 1999, and for CSF from Lu et al. 2005 and Piechnik et al. 2009.
inline constexpr std::array<Compartment, 3> compartments{{{43300, 1331, 110}, {36080, 832, 79.2}, {53840, 3817, 503}}};

inline double attenuation(const Compartment& compartment, const Acquisition& water) {
  const double mhz = required(water, &Acquisition::mhz, "water scan's ");
  if (!is_within(mhz, 120, 130)) {
    fail<ArgumentError>("water scaling: the tissues' relaxation times are those at 3 T, so at ", mhz,
                        " MHz the water's attenuation must be given");
  }
  return std::exp(-required(water, &Acquisition::te_ms, "water scan's ") / compartment.t2_ms) *
         (1 - std::exp(-required(water, &Acquisition::tr_ms, "water scan's ") / compartment.t1_ms));
}

}  // namespace detail

/// The concentration of water that the scan sees, in mM of the volume that holds metabolites.
///
/// With tissue fractions f this is Σ fᵢ waterᵢ Rᵢ / (1 − f_CSF), where R = exp(−TE/T2) (1 − exp(−TR/T1)): the
/// correction of Gasparovic et al. (2006), per litre of tissue. Without, it is LCModel's white matter, 0.7 at TE 30 ms.
inline double visible_water_mm(const Acquisition& water, const WaterScaling& scaling) {
  validate(scaling);
  const auto& given = scaling.water_attenuation;
  if (!scaling.tissue) {
    return scaling.water_mm *
           (given ? *given : std::pow(0.7, required(water, &Acquisition::te_ms, "water scan's ") / 30));
  }
  const auto visible = [&](const detail::Compartment& compartment) {
    return compartment.water_mm * (given ? *given : detail::attenuation(compartment, water));
  };
  const auto [grey, white, csf] = *scaling.tissue;
  const auto& [in_grey, in_white, in_csf] = detail::compartments;
  return (grey * visible(in_grey) + white * visible(in_white) + csf * visible(in_csf)) / (grey + white);
}

/// Throws for a water scan of another field or sequence, or of another echo time unless its attenuation is given.
inline void check_same_acquisition(const Acquisition& water, const Acquisition& spectrum, const WaterScaling& scaling) {
  if (water.mhz && spectrum.mhz && std::abs(*water.mhz / *spectrum.mhz - 1) > 0.005) {
    fail<ArgumentError>("the water scan is at ", *water.mhz, " MHz, but the spectrum at ", *spectrum.mhz, " MHz");
  }
  if (water.sequence && spectrum.sequence && water.sequence != spectrum.sequence) {
    fail<ArgumentError>("the water scan is ", title_of(*water.sequence), ", but the spectrum ",
                        title_of(*spectrum.sequence));
  }
  if (water.te_ms && spectrum.te_ms && std::abs(*water.te_ms - *spectrum.te_ms) >= 1 && !scaling.water_attenuation) {
    fail<ArgumentError>("the water scan has TE ", *water.te_ms, " ms, but the spectrum ", *spectrum.te_ms,
                        " ms; if it is the right scan, give the water's attenuation");
  }
}

/// Turns the amplitude of a `Basis` signal in a spectrum, in the units that it shares with the water scan, into mM.
inline double millimolar_per_unit(const Fid& water, const WaterScaling& scaling = {}) {
  return visible_water_mm(water.acquisition, scaling) / (water_amplitude(water) / water_protons) /
         scaling.metabolite_attenuation;
}

/// The water scan that goes with a spectrum on the scale of `Basis`, under the default `WaterScaling`.
inline Fid simulate_water(const Acquisition& acquisition, Index points) {
  constexpr double linewidth_hz = 6;
  const Signal line = lorentzian(0, linewidth_hz, points, required(acquisition, &Acquisition::bandwidth_hz));
  return {water_protons * visible_water_mm(acquisition, {}) * line, acquisition};
}

}  // namespace mcdrop::mrs
