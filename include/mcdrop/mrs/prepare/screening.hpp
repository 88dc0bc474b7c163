#pragma once

// Quick looks at what the voxels of a grid hold, before any is fitted.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "mcdrop/core/random.hpp"
#include "mcdrop/mrs/prepare/coils.hpp"
#include "mcdrop/mrs/prepare/transients.hpp"
#include "mcdrop/mrs/signal/quality.hpp"
#include "mcdrop/mrs/signal/resample.hpp"
#include "mcdrop/mrs/signal/voxel_grid.hpp"

namespace mcdrop::mrs::detail {

/// All of a voxel's signals as one, whatever they are. It serves to tell whether the voxel holds anything.
inline Fid plain_mean(const Recording& recording) {
  Fid mean{{}, recording.acquisition};
  mean.acquisition.editing.reset();
  const Signal weights = recording.coils > 1 ? coil_weights(recording, recording) : Signal::Ones(1);
  mean.samples = average_transients(combine_coils(recording, weights), mean.bandwidth_hz(), mean.mhz()).samples;
  return mean;
}

/// Whether any narrow line between 1.7 and 3.5 ppm stands 6 SDs above the noise, on either side of the water. That is
/// far quicker than a fit, and hardly ever passes air.
inline bool shows_lines(const Fid& spectrum) {
  const Grid grid;
  const Signal fid = resample(spectrum, grid);
  const Index recorded = recorded_points(spectrum, grid);
  const Eigen::ArrayXd seconds = grid.times() * hz_at_3t;
  const Eigen::ArrayXd filter = (1 - (-(seconds / 0.015).square()).exp()) * (-seconds / 0.06).exp();
  return std::ranges::any_of(std::array{fid, Signal(fid.conjugate())}, [&](const Signal& side) {
    const Signal lines = grid.spectrum(filter * side.array())(Eigen::seq(grid.bin(3.5), grid.bin(1.7)));
    return lines.cwiseAbs().maxCoeff() > 6 * noise_sd(side, grid, recorded) * std::sqrt(filter.square().mean());
  });
}

/// The number of the voxel with the median `water_dominance`, in a sample of those that show water or other lines. Each
/// counts once however strong it is, so neither air nor a region where the water's suppression failed decides.
inline Index typical_voxel(const VoxelGrid& grid) {
  constexpr std::size_t enough = 63;
  const auto holds_signal = [](const auto& samples) { return samples.allFinite() && !samples.isZero(0); };
  std::vector<std::pair<double, Index>> sample;
  for (const Index number : Random(0).permutation(grid.size())) {
    const Recording recording = grid.voxel(number);
    if (!holds_signal(recording.signals)) continue;
    const Fid mean = plain_mean(recording);
    if (!holds_signal(mean.samples)) continue;
    const double dominance = water_dominance(mean);
    if (dominance > least_water_dominance || shows_lines(mean)) sample.emplace_back(dominance, number);
    if (sample.size() == enough) break;
  }
  std::ranges::sort(sample);
  return sample.empty() ? 0 : sample[(sample.size() - 1) / 2].second;
}

}  // namespace mcdrop::mrs::detail
