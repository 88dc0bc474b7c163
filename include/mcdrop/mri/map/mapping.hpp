#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "mcdrop/core/team.hpp"
#include "mcdrop/mc/predict.hpp"
#include "mcdrop/mri/map/maps.hpp"
#include "mcdrop/mri/model/model.hpp"
#include "mcdrop/mri/model/slice_batch.hpp"
#include "mcdrop/mri/scan/mask.hpp"

namespace mcdrop::mri {

/// How to map a scan. The defaults are the paper's.
struct MapOptions {
  PredictOptions sampling{.passes = 128, .dropout = 0.5};  ///< Its progress counts the passes of all slices.
  std::optional<SliceRange> slices{};
  Index bins = 32;
  std::optional<Scan> mask{};  ///< It is not 0 on the tissue. Without it, tissue is told from air by its brightness.
  const Team* team = &alone;   ///< Each member brings the same scan, samples some of its slices, and gets all the maps.
};

inline void validate(const MapOptions& options) {
  constexpr Index max_bins = 256;
  validate(options.sampling);
  if (options.bins < 2 || options.bins > max_bins) {
    fail<ArgumentError>("map: expected 2 to ", max_bins, " bins, got ", options.bins);
  }
}

namespace detail {

/// Calls visit(batch, first, total) for the `total` planes, a few at a time, so that the network's memory does not grow
/// with the scan.
template <class B>
void for_each_batch(const Scan& scan, const std::vector<Index>& planes, Index depth, const auto& visit) {
  constexpr Index batch_voxels = std::same_as<B, Cpu> ? 1 << 20 : 1 << 23;
  const Index total = std::ssize(planes);
  const Index size = round_up(divide_up(batch_voxels, padded_shape(scan.voxels.shape(), depth).size()), 4);
  for (Index first = 0; first < total; first += size) {
    visit(SliceBatch(scan, std::span(planes).subspan(first, std::min(size, total - first)), depth), first, total);
  }
}

/// Options whose progress is that of all `total` slices while slices first, ..., first + count - 1 are sampled.
inline PredictOptions part_of(const PredictOptions& whole, Index first, Index count, Index total) {
  PredictOptions part = whole;
  if (!whole.progress) return part;
  part.progress = [=, &whole](Index done, Index steps) {
    whole.progress(first * whole.passes + count * whole.passes * done / steps, total * whole.passes);
  };
  return part;
}

inline std::vector<Index> share_of(const std::vector<Index>& planes, const Team& team) {
  std::vector<Index> own;
  for (Index i = team.rank(); i < std::ssize(planes); i += team.size()) own.push_back(planes[i]);
  return own;
}

/// Gives every member the planes that the others made.
inline void exchange(Scan& map, const std::vector<Index>& planes, const Team& team) {
  for (Index i = 0; i < std::ssize(planes); ++i) {
    if (!team.takes(i)) std::ranges::fill(map.plane(planes[i]), 0);
    team.sum(map.plane(planes[i]));
  }
}

/// Cuts the scan to the selected slices, and gives their tissue, whose threshold is that of the whole scan.
inline TissueMask select_with_tissue(Scan& scan, const MapOptions& options) {
  std::optional<Scan> mask = options.mask ? std::optional(mask_on(scan, *options.mask)) : std::nullopt;
  const double threshold = mask ? 0 : tissue_threshold(scan);
  if (options.slices) scan = select_slices(scan, *options.slices);
  if (options.slices && mask) mask = select_slices(*mask, *options.slices);
  return mask ? marked_in(*mask, scan) : brighter_than(threshold, scan);
}

}  // namespace detail

/// The voxel-wise mean and SD of the model's passes. A constant slice gives that constant and SD 0.
/// A slice's maps and figures do not depend on which others are selected.
template <class B>
Maps map_scan(const Model<B>& model, Scan scan, const MapOptions& options = {}) {
  validate(options);
  validate(scan);
  TissueMask tissue = detail::select_with_tissue(scan, options);

  Scan mean = scan, sd = blank_like(scan);
  const std::vector<Index> planes = varying_planes(scan), own = detail::share_of(planes, *options.team);
  detail::for_each_batch<B>(scan, own, model.depth(), [&](const SliceBatch& batch, Index first, Index total) {
    const Index count = batch.input().shape().batch();
    const auto posterior =
        predict(model.network, batch.input(), detail::part_of(options.sampling, first, count, total));
    batch.restore_values(posterior.mean, mean);
    batch.restore_sd(posterior.variance, sd);
  });
  for (Scan* map : {&mean, &sd}) detail::exchange(*map, planes, *options.team);

  Maps maps{std::move(scan), std::move(mean), std::move(sd), std::move(tissue)};
  for (Index n = 0; n < maps.image.planes(); ++n) {
    maps.figures.push_back(slice_figures(maps.image, maps.sd, maps.tissue, n, options.bins));
  }
  return maps;
}

/// The model's output with dropout off. Its `relative_error` says how well the model fits the scan.
template <class B>
Scan reconstruct(const Model<B>& model, const Scan& scan, int threads = 0) {
  validate(scan);
  Scan output = scan;
  detail::for_each_batch<B>(scan, varying_planes(scan), model.depth(),
                            [&](const SliceBatch& batch, Index /*first*/, Index /*total*/) {
                              batch.restore_values(evaluate(model.network, batch.input(), threads), output);
                            });
  return output;
}

}  // namespace mcdrop::mri
