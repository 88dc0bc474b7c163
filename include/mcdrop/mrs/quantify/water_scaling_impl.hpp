#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/quantify/water_scaling.hpp"
#include "mcdrop/mrs/signal/quality.hpp"

namespace mcdrop::mrs {

MCDROP_DEFINITION void validate(const WaterScaling& scaling) {
  if (!is_within(scaling.water_mm, 1000, 60000)) {
    fail<ArgumentError>("water scaling: expected 1000 to 60000 mM of water, got ", scaling.water_mm);
  }
  for (const double attenuation : {scaling.water_attenuation.value_or(1), scaling.metabolite_attenuation.value_or(1)}) {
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

/// A receiver's filter spoils the first points, so the logarithm of the magnitude from 2 to 16 ms is extrapolated by a
/// parabola, which is exact for a Voigt line.
MCDROP_DEFINITION double water_amplitude(const Fid& water) {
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

/// The magnitude is the signal without its phase. It is cut where it sinks into the noise, which would add a spike.
MCDROP_DEFINITION double water_linewidth_hz(const Fid& water) {
  const Grid grid{.points = 2048, .span_ppm = water.bandwidth_hz() / water.mhz()};
  const double faint = 0.005 * water_amplitude(water);
  Signal magnitude = Signal::Zero(grid.points);
  for (Index n = 0; n < std::min(grid.points, water.samples.size()); ++n) {
    if (n > 0.01 * water.bandwidth_hz() && std::abs(water.samples[n]) < faint) break;
    magnitude[n] = std::abs(water.samples[n]);
  }
  return linewidth_ppm(magnitude, grid) * water.mhz();
}

MCDROP_DEFINITION double visible_water_mm(const Acquisition& water, const WaterScaling& scaling) {
  validate(scaling);
  const auto stated = [&](auto field) { return required(water, field, "water scan's "); };
  const auto attenuation = [&](Compartment compartment) {
    if (scaling.water_attenuation) return *scaling.water_attenuation;
    const RelaxationTimes times = water_relaxation(compartment, stated(&Acquisition::mhz));
    const double te_ms = stated(&Acquisition::te_ms);
    const Relaxation relaxation = relaxation_for(scaling, water.tr_ms.has_value());
    if (relaxation == Relaxation::t2) return times.attenuation(te_ms);
    if (scaling.tissue || relaxation == Relaxation::literature)
      return times.attenuation(te_ms, stated(&Acquisition::tr_ms));
    return std::pow(0.7, te_ms / 30 * water_relaxation(compartment, 125).t2_ms / times.t2_ms);
  };
  if (!scaling.tissue) return scaling.water_mm * attenuation(Compartment::white);
  const auto [grey, white, csf] = *scaling.tissue;  // The water contents are those of Ernst et al. (1993).
  return (grey * 43300 * attenuation(Compartment::grey) + white * 36080 * attenuation(Compartment::white) +
          csf * 53840 * attenuation(Compartment::csf)) /
         (grey + white);
}

namespace detail {

inline void check_same_voxel(const Acquisition& water, const Acquisition& spectrum, const WaterScaling& scaling) {
  if (const auto apart = distance_mm(water.voxel, spectrum.voxel); apart > same_voxel_mm) {
    const double centres = (water.voxel->centre - spectrum.voxel->centre).norm();
    fail<ArgumentError>("the water scan is of another voxel: ",
                        centres > same_voxel_mm ? text("the two lie ", std::lround(centres), " mm apart")
                                                : "the two differ in size or angle");
  }
  if (water.mhz && spectrum.mhz && std::abs(*water.mhz / *spectrum.mhz - 1) > 0.005) {
    fail<ArgumentError>("the water scan is at ", *water.mhz, " MHz, but the spectrum at ", *spectrum.mhz, " MHz");
  }
  if (water.sequence && spectrum.sequence && water.sequence != spectrum.sequence) {
    fail<ArgumentError>("the water scan is ", title_of(*water.sequence), ", but the spectrum ",
                        title_of(*spectrum.sequence));
  }
  if (water.te_ms && spectrum.te_ms && std::abs(*water.te_ms - *spectrum.te_ms) >= 1 && !scaling.water_attenuation &&
      relaxation_for(scaling, true) == Relaxation::none) {
    fail<ArgumentError>("the water scan has TE ", *water.te_ms, " ms, but the spectrum ", *spectrum.te_ms,
                        " ms; if it is the right scan, give the water's attenuation");
  }
}

/// The factor by which reading has scaled a spectrum and not its water scan. Both are of one voxel, so TRAMP and VOLUME
/// count only where both files state them. Converters write a VOLUME of 1 when they know none.
inline double one_sided_scale(const Acquisition& spectrum, const Acquisition& water) {
  const RawScale own = spectrum.raw_scale.value_or(RawScale{}), other = water.raw_scale.value_or(RawScale{});
  return (spectrum.raw_scale && water.raw_scale ? 1 : own.tramp / other.tramp) *
         (own.volume != 1 && other.volume != 1 ? 1 : other.volume / own.volume);
}

}  // namespace detail

MCDROP_DEFINITION double millimolar_per_unit(const Acquisition& spectrum, const Fid& water,
                                             const WaterScaling& scaling) {
  detail::check_same_voxel(water.acquisition, spectrum, scaling);
  const double per_proton =
      water_amplitude(water) / water_protons * detail::one_sided_scale(spectrum, water.acquisition);
  return visible_water_mm(water.acquisition.completed_by(spectrum), scaling) / per_proton /
         scaling.metabolite_attenuation.value_or(1);
}

MCDROP_DEFINITION Fid simulate_water(const Acquisition& acquisition, Index points) {
  constexpr double linewidth_hz = 6;
  const Signal line = lorentzian(0, linewidth_hz, points, required(acquisition, &Acquisition::bandwidth_hz));
  return {water_protons * visible_water_mm(acquisition, {}) * line, acquisition};
}

}  // namespace mcdrop::mrs
