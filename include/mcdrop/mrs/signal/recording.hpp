#pragma once

#include <Eigen/Core>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// The signals from one voxel as a file holds them, before coils are combined and transients averaged.
struct Recording {
  Eigen::MatrixXcd signals;  ///< A column for each coil of the first transient, then of the second, and so on.
  Acquisition acquisition;
  Index coils = 1;
  bool unlabelled = false;   ///< Whether the file leaves open that its signals are voxels or scans, not transients.
  Eigen::MatrixXcd water{};  ///< The water scan's transients, if the same file holds them.
  double inversion_ms = 0;   ///< The inversion time, if an inversion pulse came before each excitation.

  Index points() const { return signals.rows(); }
  Index transients() const { return signals.cols() / coils; }
  auto transient(Index k) const { return signals.middleCols(k * coils, coils); }
};

inline void check_not_inverted(const Recording& recording) {
  if (recording.inversion_ms < 50) return;
  fail<ArgumentError>(
      "the header states an inversion time of ", recording.inversion_ms,
      " ms, as for a scan of macromolecules; its signals are not in proportion to their concentrations");
}

}  // namespace mcdrop::mrs
