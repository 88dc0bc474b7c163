#pragma once

#include <memory>
#include <optional>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/basis_set.hpp"

namespace mcdrop::mrs {

class Aligner;
class WaterRemoval;

struct Preprocessed {
  /// On the grid and on frequency, in phase and without water, in the input's units. In an edited scan ON follows OFF,
  /// and gets its corrections.
  Signal fid;
  double shift_ppm = 0;
  double phase = 0;         ///< In radians.
  bool mirrored = false;    ///< Whether the input had the opposite sign convention.
  Eigen::VectorXf input{};  ///< For the network: the window's real part, then its imaginary part, over `scale`.
  double scale = 0;
  double water = 0;        ///< The amplitude of the water that was removed.
  Index recorded = 0;      ///< How many samples of `fid` were measured. The rest are padding.
  Signal unaligned{};      ///< The signal on the grid as the alignment got it.
  bool broadened = false;  ///< Whether line broadening was undone beforehand.
  Signal water_scan{};     ///< On the grid, if there is one.
};

/// Aligns a signal, removes its water and makes the network's input, for simulated and measured spectra alike.
class Preprocessor {
 public:
  explicit Preprocessor(const BasisSet& bases);

  /// Takes a signal that is on the grid already.
  Preprocessed operator()(const Signal& fid) const;

  /// Takes a measurement at any sampling, with its water scan if there is one. That corrects eddy currents, unless
  /// `eddy_water` is there to do so.
  Preprocessed operator()(const Fid& spectrum, const std::optional<Fid>& water, bool eddy_correction = true,
                          const std::optional<Fid>& eddy_water = {}) const;

  const std::shared_ptr<const WaterRemoval>& water_removal() const { return remove_water_; }

 private:
  Grid grid_;
  std::shared_ptr<const Aligner> aligner_;
  std::shared_ptr<const WaterRemoval> remove_water_;
};

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/prepare/preprocessing_impl.hpp"
#endif
