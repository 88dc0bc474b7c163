#pragma once

#include <cmath>
#include <complex>
#include <optional>

#include "mcdrop/mrs/prepare/alignment.hpp"
#include "mcdrop/mrs/prepare/eddy_currents.hpp"
#include "mcdrop/mrs/prepare/water_removal.hpp"

namespace mcdrop::mrs {

[[noreturn]] inline void refuse_water_scan() {
  fail<ArgumentError>("the water is not suppressed: is this the water scan, and not the spectrum?");
}

struct Preprocessed {
  Signal fid;  ///< On the grid and on frequency, in phase and without water, in the input's units.
  double shift_ppm = 0;
  double phase = 0;         ///< In radians.
  bool mirrored = false;    ///< Whether the input had the opposite sign convention.
  Eigen::VectorXf input{};  ///< For the network: the window's real part, then its imaginary part, over `scale`.
  double scale = 0;
  double water = 0;    ///< The amplitude of the water that was removed.
  Index recorded = 0;  ///< How many samples of `fid` were measured. The rest are padding.
};

/// Everything between a signal and the network, for simulated and measured spectra alike.
class Preprocessor {
 public:
  explicit Preprocessor(const BasisSet& bases) : grid_(bases.grid), aligner_(bases), remove_water_(bases.grid) {}

  /// A signal that is on the grid already.
  Preprocessed operator()(const Signal& fid) const {
    const double shift_ppm = aligner_.frequency(fid).shift_ppm;
    const Signal aligned = grid_.shifted(fid, -shift_ppm);
    const Signal dry = remove_water_(aligned);
    const double phase = aligner_.phase(dry);
    Preprocessed result{dry * std::polar(1.0, -phase), shift_ppm, phase};
    result.recorded = recorded_points(fid);
    result.water = std::sqrt((aligned - dry).cwiseAbs2().maxCoeff());

    // Receivers and bandwidths differ in the first samples, which set the spectrum's offset and slope.
    const Signal window = detrended(grid_.window(result.fid));
    // The scale comes from above the lipids, so that they do not shrink the metabolites.
    const Index upper = grid_.bin(1.8) - grid_.bin(grid_.window_ppm);
    result.scale = detrended(window.head(upper)).norm() / std::sqrt(upper);
    result.input = (stacked(window) / result.scale).cast<float>();
    return result;
  }

  /// A measurement at any sampling, with its water scan if there is one.
  Preprocessed operator()(const Fid& spectrum, const std::optional<Fid>& water) const {
    Signal as_read = resample(spectrum, grid_);
    if (water) as_read = correct_eddy_currents(as_read, resampled_water(*water));
    const Signal mirror = as_read.conjugate();
    const double energy = aligner_.frequency(as_read).least_energy,
                 mirror_energy = aligner_.frequency(mirror).least_energy;
    // Water alone gives the alignment nothing to hold on to. A brain under its whole water comes to about 200.
    if (as_read.cwiseAbs().maxCoeff() > 300 * std::sqrt(std::max(energy, mirror_energy))) refuse_water_scan();
    const bool mirrored = mirror_energy > 1.5 * energy;
    Preprocessed result = (*this)(mirrored ? mirror : as_read);
    result.mirrored = mirrored;
    result.recorded = recorded_points(spectrum, grid_);
    return result;
  }

  Signal remove_water(const Signal& fid) const { return remove_water_(fid); }

 private:
  Signal resampled_water(const Fid& water) const try {
    return resample(water, grid_);
  } catch (const ArgumentError& error) {
    fail<ArgumentError>("its water scan: ", error.what());
  }

  static Signal detrended(Signal values) {
    const Eigen::VectorXd ramp = Eigen::VectorXd::LinSpaced(values.size(), -1, 1).normalized();
    values.array() -= values.mean();
    return values - ramp.dot(values) * ramp;
  }

  Grid grid_;
  Aligner aligner_;
  WaterRemoval remove_water_;
};

}  // namespace mcdrop::mrs
