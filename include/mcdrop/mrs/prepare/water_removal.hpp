#pragma once

#include <vector>

#include "mcdrop/mrs/signal/grid.hpp"
#include "mcdrop/stats/regression.hpp"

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
    water_.resize(grid.points, water_lines);
    Eigen::MatrixXd design(2 * bins, 2 * lines.size());  // Each line in absorption, then in dispersion.
    for (Index j = 0; j < std::ssize(lines); ++j) {
      const Signal fid = grid.signal(lines[j]);
      if (j < water_lines) water_.col(j) = fid;
      const Signal spectrum = grid.spectrum(fid).segment(first_, bins);
      design.col(2 * j) = stacked(spectrum);
      design.col(2 * j + 1) = stacked(Complex(0, 1) * spectrum);
    }
    amplitudes_ = regress(design, Eigen::MatrixXd::Identity(2 * bins, 2 * bins), 1).topRows(2 * water_lines);
  }

  Signal operator()(Signal fid) const {
    const Eigen::VectorXd parts = amplitudes_ * stacked(grid_.spectrum(fid).segment(first_, amplitudes_.cols() / 2));
    for (Index j = 0; j < water_.cols(); ++j) fid -= Complex(parts[2 * j], parts[2 * j + 1]) * water_.col(j);
    return fid;
  }

 private:
  Grid grid_;
  Index first_;
  Eigen::MatrixXd amplitudes_;  // From the bins round the water to its lines' amplitudes.
  Eigen::MatrixXcd water_;
};

}  // namespace mcdrop::mrs
