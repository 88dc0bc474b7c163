#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "mcdrop/backend/cpu/side_by_side.hpp"
#include "mcdrop/mrs/prepare/screening.hpp"
#include "mcdrop/mrs/quantify/maps.hpp"

namespace mcdrop::mrs {

namespace detail {

class Mapper {
 public:
  Mapper(const VoxelGrid& grid, const MapOptions& options) : grid_(grid), options_(options) {
    maps_.values["state"].assign(grid.size(), static_cast<float>(VoxelState::left_out));
    maps_.curves.resize(grid.size());
    maps_.remarks.resize(grid.size());
  }

  Maps run() && {
    std::vector<Index> chosen;
    for (Index number = 0; number < grid_.size(); ++number) {
      if (options_.mask.empty() || options_.mask[number]) chosen.push_back(number);
    }
    Index done = 0;
    std::atomic<bool> stopped = false;
    side_by_side(std::ssize(chosen), [&](Index i) {
      if (stopped) return;
      try {
        visit(chosen[i]);
      } catch (const Error& error) {
        const std::scoped_lock lock(mutex_);
        set("state", chosen[i], static_cast<int>(VoxelState::failed));
        maps_.remarks[chosen[i]] = error.what();
        if (chosen[i] < first_failed_)
          std::tie(first_failed_, failure_) = std::pair(chosen[i], std::current_exception());
      }
      const std::scoped_lock lock(mutex_);
      try {
        if (options_.progress) options_.progress(++done, std::ssize(chosen));
      } catch (...) {
        stopped = true;
        throw;
      }
    });
    if (maps_.count(VoxelState::fitted) == 0) refuse();
    add_notes();
    return std::move(maps_);
  }

 private:
  static Recording checked(Recording recording, const char* what) {
    if (!recording.signals.allFinite()) fail<ArgumentError>(what, " holds NaN or infinity");
    check_not_inverted(recording);
    return recording;
  }

  void visit(Index number) {
    const Recording spectrum = checked(grid_.voxel(number), "the signal");
    if (!options_.mask.empty()) return fit(number, spectrum);
    if (spectrum.signals.isZero(0)) return;
    const Fid mean = plain_mean(spectrum);
    if (!shows_lines(mean)) return;
    try {
      fit(number, spectrum);
    } catch (const Error&) {
      // Air has no water and no tissue either, and that is no failure.
      if (quantify(mean, {.scaling = {.relaxation = Relaxation::none}}).misfit != nothing_recognised) throw;
    }
  }

  void fit(Index number, const Recording& spectrum) {
    std::optional<Recording> water;
    if (options_.water) water = checked(options_.water->voxel(number), "the water scan");
    Measurement scans = combine(spectrum, water);
    QuantifyOptions options = options_.fit;
    options.water = scans.water;
    options.eddy_water.reset();
    options.network = nullptr;
    options.threads = 0;
    if (options_.tissue) options.scaling.tissue = options_.tissue(spectrum.acquisition.voxel.value());
    Quantification result = quantify(scans.spectrum, options);
    if (options_.mask.empty() && result.misfit == nothing_recognised) return;

    const std::scoped_lock lock(mutex_);
    keep(number, result);
    if (!result.misfit.empty()) return;
    for (const auto* notes : {&scans.notes, &result.notes}) {
      for (const std::string& note : *notes) ++notes_[note];
    }
    if (number > first_fitted_) return;
    first_fitted_ = number;
    maps_.scans = std::move(scans);
    maps_.example = std::move(result);
  }

  void set(const std::string& key, Index number, double value) {
    maps_.values.try_emplace(key, grid_.size(), NAN).first->second[number] = static_cast<float>(value);
  }

  void keep(Index number, const Quantification& result) {
    const bool misfit = !result.misfit.empty();
    // Without water, a voxel that lacks creatine has ratios to another line, which do not belong in the same map.
    const bool usable = !misfit && (result.millimolar || result.reference == "tCr");
    set("state", number, static_cast<int>(misfit ? VoxelState::misfit : VoxelState::fitted));
    set("snr", number, result.quality.snr);
    set("linewidth_hz", number, result.quality.linewidth_hz);
    set("residual", number, result.quality.residual);
    set("shift_ppm", number, result.quality.shift_ppm);
    if (const auto& tissue = result.scaling.tissue) {
      for (const auto& [key, share] : {std::pair{"gm", tissue->grey}, {"wm", tissue->white}, {"csf", tissue->csf}})
        set(key, number, share);
    }
    if (result.estimates.size() > maps_.names.size()) {
      maps_.names.resize(result.estimates.size());
      std::ranges::transform(result.estimates, maps_.names.begin(), &Estimate::name);
    }
    for (const Estimate& estimate : result.estimates) {
      for (const auto& [column, field] : mapped_columns)
        set(estimate.name + '_' + column, number, usable ? estimate.*field : NAN);
      set(estimate.name + "_flag", number, static_cast<int>(estimate.flag));
    }

    const Curves& curves = result.curves;
    const auto coarse = Eigen::seq(0, Eigen::indexing::last, 2);  // These are the points that were fitted.
    maps_.ppm = curves.ppm(coarse).cast<float>();
    maps_.curves[number].resize(maps_.ppm.size(), 3);
    maps_.curves[number] << curves.spectrum(coarse).cast<float>(), curves.fit(coarse).cast<float>(),
        curves.background(coarse).cast<float>();
    std::string& remark = maps_.remarks[number] = result.misfit;
    if (misfit) return;
    if (result.reference != "tCr")
      remark = "Creatine does not stand out from the noise, so there are no ratios to it. ";
    for (const StrayPeak& stray : result.strays)
      remark += text("A peak at ", std::fixed, std::setprecision(2), stray.ppm, " ppm is not in the basis. ");
    with_strays_ += result.strays.empty() ? 0 : 1;
  }

  [[noreturn]] void refuse() const {
    const Index misfits = maps_.count(VoxelState::misfit);
    if (maps_.count(VoxelState::failed) > misfits) std::rethrow_exception(failure_);
    if (misfits == 0) fail<ArgumentError>("no voxel shows metabolites");
    const std::vector<float>& states = maps_.values.at("state");
    const auto first = std::ranges::find(states, static_cast<float>(VoxelState::misfit)) - states.begin();
    fail<ArgumentError>("no voxel gives a result, and ", misfits, " are misfits. The first: ", maps_.remarks[first]);
  }

  /// A voxel's note is the grid's if most voxels have it.
  void add_notes() {
    for (const auto& [note, count] : notes_) {
      if (2 * count > maps_.count(VoxelState::fitted)) maps_.notes.push_back(note);
    }
    const auto note = [&](Index count, const auto&... parts) {
      if (count > 0) maps_.notes.push_back(text("In ", count, count == 1 ? " voxel " : " voxels ", parts...));
    };
    note(maps_.count(VoxelState::misfit), "the model does not explain the spectrum, so the maps have no value there.");
    note(with_strays_, "a peak is not in the basis, and was fitted as a line of its own.");
    note(std::ranges::count(maps_.values.at("tCr_flag"), static_cast<float>(Flag::water)),
         "the water scan gives mM that no brain has: use the ratios there.");
    if (!failure_) return;
    const auto [i, j, k] = grid_.place_of(first_failed_);
    note(maps_.count(VoxelState::failed), "the fit failed. The first is (", i, ", ", j, ", ", k,
         "): ", maps_.remarks[first_failed_]);
  }

  const VoxelGrid& grid_;
  const MapOptions& options_;
  std::mutex mutex_;  // It guards all that follows.
  Maps maps_;
  std::map<std::string, Index> notes_;
  Index first_fitted_ = grid_.size(), first_failed_ = grid_.size(), with_strays_ = 0;
  std::exception_ptr failure_;
};

}  // namespace detail

MCDROP_DEFINITION Maps quantify(const VoxelGrid& grid, const MapOptions& options) {
  if (options.water && options.water->extents != grid.extents) {
    fail<ArgumentError>("expected a water scan of the same ", describe(grid.extents), " voxels, got one of ",
                        describe(options.water->extents), "; resample it, or go without water");
  }
  if (!options.mask.empty() && std::ssize(options.mask) != grid.size())
    fail<ArgumentError>("expected a mask of ", grid.size(), " voxels, got ", options.mask.size());
  if (options.fit.estimator == Estimator::published)
    fail<ArgumentError>("a grid of voxels is quantified only by the fit, and not by the published estimator");
  const Acquisition acquisition = grid.voxel(0).acquisition;
  if (options.tissue && !acquisition.voxel) fail<ArgumentError>("its header does not say where the voxels lie");
  required(acquisition, &Acquisition::te_ms);
  const cpu::ThreadLimit limit(options.fit.threads);
  return detail::Mapper(grid, options).run();
}

}  // namespace mcdrop::mrs
