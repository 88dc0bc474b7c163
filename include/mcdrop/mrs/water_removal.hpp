#pragma once

#include <Eigen/Cholesky>
#include <vector>

#include "mcdrop/mrs/grid.hpp"

namespace mcdrop::mrs {

/// Removes residual water, tails included, from a signal whose frequency is right.
///
/// The spectrum round the water is fitted with fixed lines of free complex amplitude: water lines, and lines where
/// metabolites lie, so that their tails are not taken for water. The fit is one matrix, found once, so it is fast
/// enough for training, which an SVD per spectrum is not.
class WaterRemoval {
 public:
  explicit WaterRemoval(const Grid& grid) : grid_(grid), first_(grid.bin(5.5)) {
    // Each amplitude is the line's prior SD, relative to the noise in one bin.
    std::vector<Line> lines;
    for (int i = -10; i <= 10; ++i) lines.push_back({centre_ppm + 0.015 * i, 300, 0.025});
    for (int i = -5; i <= 5; ++i) lines.push_back({centre_ppm + 0.04 * i, 30, 0.08});
    const Index water_lines = std::ssize(lines);
    for (int i = 0; i < 22; ++i) lines.push_back({4.15 - 0.025 * i, 2, 0.05});
    for (const double ppm : {3.5, 3.0, 2.0, 1.0}) lines.push_back({ppm, 50, 0.1});
    lines.push_back({centre_ppm, 50, 100});  // A wrong first point.

    const Index bins = grid.bin(3.7) - first_;
    Eigen::MatrixXcd signals(grid.points, std::ssize(lines));
    Eigen::MatrixXcd spectra(bins, signals.cols());
    for (Index j = 0; j < signals.cols(); ++j) {
      signals.col(j) = grid.signal(lines[j]);
      spectra.col(j) = grid.spectrum(signals.col(j)).segment(first_, bins);
    }
    Eigen::MatrixXcd normal = spectra.adjoint() * spectra;
    normal.diagonal().array() += 1;
    amplitudes_ = normal.llt().solve(spectra.adjoint()).topRows(water_lines);
    water_ = signals.leftCols(water_lines);
  }

  Signal operator()(const Signal& fid) const {
    const Signal amplitudes = amplitudes_ * grid_.spectrum(fid).segment(first_, amplitudes_.cols());
    return fid - water_ * amplitudes;
  }

 private:
  Grid grid_;
  Index first_;
  Eigen::MatrixXcd amplitudes_;  // From the bins round the water to its lines' amplitudes.
  Eigen::MatrixXcd water_;
};

}  // namespace mcdrop::mrs
