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
  /// The signals end in so many zeros of `padding`. Water that is cut off there rings across the whole spectrum.
  explicit WaterRemoval(const Grid& grid, Index padding = 0) : grid_(grid), first_(grid.bin(5.5)) {
    // Each amplitude is the line's prior SD, relative to the noise in one bin.
    std::vector<VoigtLine> lines;
    for (int i = -10; i <= 10; ++i) lines.push_back({centre_ppm + 0.015 * i, 300, 0.025});
    for (int i = -5; i <= 5; ++i) lines.push_back({centre_ppm + 0.04 * i, 30, 0.08});
    const Index water_lines = std::ssize(lines);
    for (int i = 0; i < 22; ++i) lines.push_back({4.15 - 0.025 * i, 2, 0.05});
    for (const double ppm : {3.5, 3.0, 2.0, 1.0}) lines.push_back({ppm, 50, 0.1});
    lines.push_back({centre_ppm, 50, 100});  // A wrong first point.

    const Index bins = grid.bin(3.7) - first_;
    water_.resize(grid.points, water_lines);
    tails_.resize(2 * grid.window_points, 2 * water_lines);
    Eigen::MatrixXd design(2 * bins, 2 * lines.size());  // Each line in absorption, then in dispersion.
    for (Index j = 0; j < std::ssize(lines); ++j) {
      Signal fid = grid.signal(lines[j]);
      fid.tail(padding).setZero();
      if (j < water_lines) {
        water_.col(j) = fid;
        tails_.col(j) = stacked(grid.window(fid));
        tails_.col(water_lines + j) = stacked(Complex(0, 1) * grid.window(fid));
      }
      const Signal spectrum = grid.spectrum(fid).segment(first_, bins);
      design.col(2 * j) = stacked(spectrum);
      design.col(2 * j + 1) = stacked(Complex(0, 1) * spectrum);
    }
    const Eigen::MatrixXd parts = regress(design, Eigen::MatrixXd::Identity(2 * bins, 2 * bins), 1);
    amplitudes_.resize(2 * water_lines, 2 * bins);
    amplitudes_ << parts(Eigen::seqN(0, water_lines, 2), Eigen::indexing::all),
        parts(Eigen::seqN(1, water_lines, 2), Eigen::indexing::all);
  }

  Signal operator()(const Signal& fids) const {
    return per_signal(fids, grid_.points, [&](const Signal& fid) -> Signal {
      return fid - combination(water_, unstacked(product(amplitudes_, round_water(grid_.spectrum(fid)))));
    });
  }

  /// The stacked windows of some signals without their water, for the price of one transform each. A column may hold
  /// several signals end to end, and its windows are then joined before they are stacked.
  Eigen::MatrixXd windows(const Eigen::MatrixXcd& fids) const {
    if (const Index count = fids.rows() / grid_.points, size = grid_.window_points; count > 1) {
      const Eigen::MatrixXd each = windows(fids.reshaped(grid_.points, Eigen::AutoSize));
      Eigen::MatrixXd joined(2 * count * size, fids.cols());
      joined << each.topRows(size).reshaped(count * size, fids.cols()),
          each.bottomRows(size).reshaped(count * size, fids.cols());
      return joined;
    }
    Eigen::MatrixXd result(tails_.rows(), fids.cols()), near(amplitudes_.cols(), fids.cols());
    for (Index j = 0; j < fids.cols(); ++j) {
      const Signal spectrum = grid_.spectrum(fids.col(j));
      result.col(j) = stacked(spectrum.segment(grid_.bin(grid_.window_ppm), grid_.window_points));
      near.col(j) = round_water(spectrum);
    }
    return result - product(tails_, product(amplitudes_, near));
  }

 private:
  Eigen::VectorXd round_water(const Signal& spectrum) const {
    return stacked(spectrum.segment(first_, amplitudes_.cols() / 2));
  }

  Grid grid_;
  Index first_;
  Eigen::MatrixXcd water_;      // The signals of the water's lines.
  Eigen::MatrixXd amplitudes_;  // It maps the stacked bins round the water to the stacked amplitudes of those lines,
  Eigen::MatrixXd tails_;       // and this maps those to a stacked window.
};

}  // namespace mcdrop::mrs
