#pragma once

#include <cmath>
#include <complex>

#include "mcdrop/mrs/prepare/alignment.hpp"
#include "mcdrop/mrs/prepare/eddy_currents.hpp"
#include "mcdrop/mrs/prepare/preprocessing.hpp"
#include "mcdrop/mrs/prepare/water_removal.hpp"
#include "mcdrop/mrs/signal/resample.hpp"

namespace mcdrop::mrs {

namespace detail {

inline Signal resampled_water(const Fid& water, const Grid& grid) try {
  return resample(water, grid);
} catch (const ArgumentError& error) {
  fail<ArgumentError>("its water scan: ", error.what());
}

inline Signal detrended(Signal values) {
  const Eigen::VectorXd ramp = Eigen::VectorXd::LinSpaced(values.size(), -1, 1).normalized();
  values.array() -= values.mean();
  return values - ramp.dot(values) * ramp;
}

}  // namespace detail

MCDROP_DEFINITION Preprocessor::Preprocessor(const BasisSet& bases)
    : grid_(bases.grid),
      aligner_(std::make_shared<Aligner>(bases)),
      remove_water_(std::make_shared<WaterRemoval>(grid_)) {}

MCDROP_DEFINITION Preprocessed Preprocessor::operator()(const Signal& fid) const {
  const double shift_ppm = aligner_->frequency(fid.head(grid_.points)).shift_ppm;
  const Signal aligned = grid_.shifted(fid, -shift_ppm);
  const Signal dry = (*remove_water_)(aligned);
  const double phase = aligner_->phase(dry.head(grid_.points));
  Preprocessed result{dry * std::polar(1.0, -phase), shift_ppm, phase};
  result.unaligned = fid;
  result.recorded = recorded_points(fid.head(grid_.points));
  result.water = std::sqrt((aligned - dry).cwiseAbs2().maxCoeff());

  // Receivers and bandwidths differ in the first samples, which set the spectrum's offset and slope.
  const Signal window = detail::detrended(grid_.window(result.fid.head(grid_.points)));
  // The scale comes from above the lipids, so that they do not shrink the metabolites.
  const Index upper = grid_.bin(1.8) - grid_.bin(grid_.window_ppm);
  result.scale = detail::detrended(window.head(upper)).norm() / std::sqrt(upper);
  result.input = (stacked(window) / result.scale).cast<float>();
  return result;
}

MCDROP_DEFINITION Preprocessed Preprocessor::operator()(const Fid& spectrum, const std::optional<Fid>& water,
                                                        bool eddy_correction,
                                                        const std::optional<Fid>& eddy_water) const {
  Signal as_read(spectrum.on.size() > 0 ? 2 * grid_.points : grid_.points);
  as_read.head(grid_.points) = resample(spectrum, grid_);
  if (spectrum.on.size() > 0) as_read.tail(grid_.points) = resample({spectrum.on, spectrum.acquisition}, grid_);
  const Signal water_scan = water ? detail::resampled_water(*water, grid_) : Signal();
  if (water && eddy_correction) {
    const Signal reference = eddy_water ? detail::resampled_water(*eddy_water, grid_) : water_scan;
    as_read =
        per_signal(as_read, grid_.points, [&](const Signal& fid) { return correct_eddy_currents(fid, reference); });
  }
  const Signal mirror = as_read.conjugate();
  const double energy = aligner_->frequency(as_read.head(grid_.points)).least_energy,
               mirror_energy = aligner_->frequency(mirror.head(grid_.points)).least_energy;
  const bool mirrored = mirror_energy > 1.5 * energy;
  Preprocessed result = (*this)(mirrored ? mirror : as_read);
  result.water_scan = water_scan;
  result.mirrored = mirrored;
  result.recorded = recorded_points(spectrum, grid_);
  return result;
}

}  // namespace mcdrop::mrs
