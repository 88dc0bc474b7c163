#pragma once

// The fit of `quantify` in each voxel of a grid.

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mcdrop/mrs/signal/voxel_grid.hpp"

namespace mcdrop::mrs {

struct MapOptions {
  QuantifyOptions fit{};             ///< For every voxel. Its water scans and its network are not used.
  std::optional<VoxelGrid> water{};  ///< An unsuppressed scan of the same voxels.
  std::vector<bool> mask{};          ///< The voxels to fit. If it is empty, those that show metabolites are.
  std::function<TissueFractions(const VoxelBox&)> tissue{};  ///< Gives each voxel fractions of its own.
  std::function<void(Index done, Index total)> progress{};   ///< One thread calls it at a time. It may throw to stop.
};

enum class VoxelState { left_out, fitted, misfit, failed };

struct Maps {
  std::vector<std::string> names;  ///< Those of the estimates.
  /// A value for each voxel, or NaN where it has no result. The keys are "state", which is a `VoxelState`; "snr",
  /// "linewidth_hz", "residual" and "shift_ppm"; "gm", "wm" and "csf" where those were used; and an estimate's name
  /// with one of `mapped_columns` or "flag", as in "tNAA_ratio_tcr". A misfit has only its quality and its flags.
  std::map<std::string, std::vector<float>> values;
  Eigen::VectorXf ppm;
  std::vector<Eigen::MatrixXf> curves;  ///< For each voxel that was fitted: the spectrum, the fit and the background.
  std::vector<std::string> remarks;     ///< For each voxel: why it is a misfit or has failed, or its stray peaks.
  std::vector<std::string> notes;       ///< Sentences for the user about the whole grid.
  Measurement scans;                    ///< The first voxel that was fitted, which shows what was done to all,
  Quantification example;               ///< and its result.

  Index count(VoxelState state) const { return std::ranges::count(values.at("state"), static_cast<float>(state)); }
};

inline constexpr auto mapped_columns = std::to_array<std::pair<const char*, double Estimate::*>>({
    {"concentration", &Estimate::concentration},
    {"low95", &Estimate::low95},
    {"high95", &Estimate::high95},
    {"ratio_tcr", &Estimate::ratio_tcr},
    {"ratio_low95", &Estimate::ratio_low95},
    {"ratio_high95", &Estimate::ratio_high95},
    {"prior_free", &Estimate::prior_free},
    {"crlb", &Estimate::crlb},
    {"prior_free_ratio_tcr", &Estimate::prior_free_ratio_tcr},
    {"ratio_crlb", &Estimate::ratio_crlb},
});

/// Quantifies each voxel by itself, on all threads. A voxel that fails spoils no other. It throws if none gives a
/// result.
Maps quantify(const VoxelGrid& grid, const MapOptions& options = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/quantify/maps_impl.hpp"
#endif
