#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "mcdrop/core/team.hpp"
#include "mcdrop/mc/ensemble.hpp"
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
  std::optional<Scan> mask{};  ///< Non-zero on tissue. Without it, tissue is told from air by its brightness.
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
void for_each_batch(const Scan& scan, const Framing& framing, const std::vector<Index>& planes, Index depth,
                    const auto& visit) {
  constexpr Index batch_voxels = std::same_as<B, Cpu> ? 1 << 20 : 1 << 23;
  const Index total = std::ssize(planes);
  const Index size = round_up(
      divide_up(batch_voxels, padded_shape({1, 1, framing.box.height(), framing.box.width()}, depth).size()), 4);
  for (Index first = 0; first < total; first += size) {
    visit(SliceBatch(scan, std::span(planes).subspan(first, std::min(size, total - first)), depth, framing), first,
          total);
  }
}

/// Options whose progress is that of all `total` slices while slices first, ..., first + count - 1 are sampled.
inline PredictOptions part_of(const PredictOptions& whole, Index first, Index count, Index total) {
  PredictOptions part = whole;
  part.standard_error = false;  // The maps need none, and their SD is more precise without.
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

/// Cuts the scan to the selected slices, and gives their tissue.
inline TissueMask select_with_tissue(Scan& scan, const Framing& framing, const MapOptions& options) {
  std::optional<Scan> mask = options.mask ? std::optional(mask_on(scan, *options.mask)) : std::nullopt;
  if (options.slices) scan = select_slices(scan, *options.slices);
  if (options.slices && mask) mask = select_slices(*mask, *options.slices);
  return tissue_of(scan, framing, mask);
}

/// Puts the model's output with dropout off into this process's share of the planes. An ensemble's members take the
/// planes in turn, so that it costs one pass, as for a single network.
template <class Net>
void reconstruct_planes(const std::vector<Net>& members, Index depth, const Scan& scan, const Framing& framing,
                        const std::vector<Index>& planes, const Team& team, int threads, Scan& output) {
  std::vector<std::vector<Index>> dealt(members.size());
  for (Index i = team.rank(); i < std::ssize(planes); i += team.size()) dealt[i % dealt.size()].push_back(planes[i]);
  for (std::size_t member = 0; member < dealt.size(); ++member) {
    for_each_batch<BackendOf<Net>>(scan, framing, dealt[member], depth, [&](const SliceBatch& batch, Index, Index) {
      batch.restore_values(evaluate(members[member], batch.input(), threads), output);
    });
  }
  exchange(output, planes, team);
}

}  // namespace detail

/// `map_scan` for U-Nets of this depth that a caller keeps ready from scan to scan, as `prepare` gives them.
template <class Net>
Maps map_scan(const std::vector<Net>& members, Index depth, Scan scan, const MapOptions& options) {
  validate(options);
  validate(scan);
  const Team& team = *options.team;
  const Framing framing = framing_of(scan);
  TissueMask tissue = detail::select_with_tissue(scan, framing, options);
  const std::vector<Index> planes = varying_planes(scan, framing), own = detail::share_of(planes, team);
  Maps maps{std::move(scan), {}, {}, std::move(tissue)};
  maps.mean = maps.image;
  maps.sd = blank_like(maps.image);

  // The reconstruction borrows the mean map's memory, which the passes fill later.
  detail::reconstruct_planes(members, depth, maps.image, framing, planes, team, options.sampling.threads, maps.mean);
  std::vector<Residuals> residuals(maps.image.planes());
  for (Index n = 0; n < maps.image.planes(); ++n)
    residuals[n] = residuals_of(maps.mean, maps.image, maps.tissue, framing, n);

  detail::for_each_batch<BackendOf<Net>>(
      maps.image, framing, own, depth, [&](const SliceBatch& batch, Index first, Index total) {
        const Index count = batch.input().shape().batch();
        const auto pooled = predict(members, batch.input(), detail::part_of(options.sampling, first, count, total));
        batch.restore_values(pooled.mean, maps.mean);
        batch.restore_sd(pooled.within, maps.sd);
        if (pooled.precision != Precision::fp32) maps.precision = pooled.precision;
      });
  for (Scan* map : {&maps.mean, &maps.sd}) detail::exchange(*map, planes, team);
  if (team.total(maps.precision == Precision::int8 ? 1 : 0) > 0) maps.precision = Precision::int8;

  for (Index n = 0; n < maps.image.planes(); ++n) {
    maps.figures.push_back(slice_figures(maps.image, maps.sd, maps.tissue, n, options.bins));
    maps.figures.back().residuals = residuals[n];
  }
  return maps;
}

/// The voxel-wise mean and SD of the model's passes. An ensemble's members share the passes, and the SD is the pooled
/// spread within members. A constant slice or border gives that constant and SD 0. A slice's maps do not depend on
/// which others are selected.
template <class B>
Maps map_scan(const Model<B>& model, Scan scan, const MapOptions& options = {}) {
  return map_scan(model.members, model.depth(), std::move(scan), options);
}

/// The model's output with dropout off. Its `relative_error` says how well the model fits the scan.
template <class B>
Scan reconstruct(const Model<B>& model, const Scan& scan, int threads = 0) {
  validate(scan);
  const Framing framing = framing_of(scan);
  Scan output = scan;
  detail::reconstruct_planes(model.members, model.depth(), scan, framing, varying_planes(scan, framing), alone, threads,
                             output);
  return output;
}

}  // namespace mcdrop::mri
