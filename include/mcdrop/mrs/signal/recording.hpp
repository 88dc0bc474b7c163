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

}  // namespace mcdrop::mrs
