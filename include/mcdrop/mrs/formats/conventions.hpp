#pragma once

// Brings what a header says of place, time and frequency to our conventions.

#include <Eigen/Geometry>
#include <cmath>
#include <optional>
#include <string>

#include "mcdrop/mrs/formats/header.hpp"
#include "mcdrop/mrs/signal/fourier.hpp"
#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs::formats {

/// The three numbers whose keys are `before`, one of `axes`, and `after`. One that is missing is NaN.
inline Eigen::Vector3d vector_in(const Header& header, std::string_view before, std::string_view after,
                                 const std::array<const char*, 3>& axes = {"0", "1", "2"}) {
  return Eigen::Vector3d::NullaryExpr(
      [&](Index i) { return header.number(text(before, axes[i], after)).value_or(NAN); });
}

/// A voxel, unless its numbers are missing or describe no box in a head. Unlocalised data is written as a huge one.
inline std::optional<VoxelBox> checked_box(const VoxelBox& box) {
  const Eigen::Matrix3d directions = box.edges.colwise().normalized();
  const bool possible = box.edges.allFinite() && box.centre.allFinite() && box.size_mm().minCoeff() >= 0.1 &&
                        box.size_mm().maxCoeff() <= 300 && std::abs(directions.determinant()) > 0.99;
  return possible ? std::optional(box) : std::nullopt;
}

/// A voxel in DICOM's frame, whose axes point to the patient's left, back and top. The third edge is at right angles to
/// the two directions.
inline std::optional<VoxelBox> dicom_box(const Eigen::Vector3d& first, const Eigen::Vector3d& second,
                                         const Eigen::Vector3d& size_mm, const Eigen::Vector3d& centre) {
  Eigen::Matrix3d edges;
  edges << size_mm[0] * first, size_mm[1] * second, size_mm[2] * first.cross(second);
  const Eigen::Vector3d flip(-1, -1, 1);
  if (std::abs(first.norm() * second.norm() - 1) > 0.01) return std::nullopt;
  return checked_box({flip.asDiagonal() * edges, flip.cwiseProduct(centre)});
}

/// Makes signals whose first sample was taken `seconds` after the top of the echo start at the top. Samples before it
/// are dropped. Missing ones only bend the baseline, so a few are made up by a first-order phase correction.
inline void start_at_echo(Recording& recording, double seconds, std::string_view field) {
  const double lag = seconds * recording.acquisition.bandwidth_hz.value_or(0);
  const Index points = recording.points();
  if (std::abs(lag) < 0.01) return;
  if (seconds > 0.002 || !(std::abs(lag) < points - 64)) {
    fail<FileError>(field, " says that the signal starts ", 1000 * seconds,
                    " ms after the top of the echo; expected at ", "most 2 ms, and 64 points after the top");
  }
  const Signal ramp = Signal::NullaryExpr(points, [&](Index k) {
    return std::polar(1.0, -2 * std::numbers::pi * lag * std::remainder(k, points) / points);
  });
  for (auto signal : recording.signals.colwise()) signal = inverse_fft(fft(signal).cwiseProduct(ramp));
  recording.signals.conservativeResize(points - std::lround(std::ceil(std::max(-lag, 0.0))), Eigen::NoChange);
}

/// Moves signals whose receiver was set to `receiver_ppm` so that `centre_ppm` lies at zero frequency. Makers give
/// water's shift as anything from 4.65 to 4.8 ppm, and the alignment finds so small an offset by itself.
inline void centre_on_water(Recording& recording, std::optional<double> receiver_ppm) {
  const Acquisition& scan = recording.acquisition;
  if (!receiver_ppm || !scan.mhz || !scan.bandwidth_hz || std::abs(*receiver_ppm - centre_ppm) < 0.2) return;
  const Signal shift = lorentzian(to_hz(*receiver_ppm, *scan.mhz), 0, recording.points(), *scan.bandwidth_hz);
  recording.signals.array().colwise() *= shift.array();
}

/// An .rda file gives the dwell time in whole µs: 833 for the 833.4 of 1200 Hz, which moves small ratios by 3 %. The
/// scanner's own follows from the round bandwidth that was asked for, since it samples twice as fast in steps of 0.1
/// µs.
inline std::optional<double> rda_bandwidth(std::optional<double> stated_hz) {
  if (!stated_hz) return std::nullopt;
  const auto is_whole = [](double value) { return std::abs(std::round(value) / value - 1) < 1e-6; };
  const double stated_us = 1e6 / *stated_hz, asked_hz = 100 * std::round(*stated_hz / 100);
  const double true_us = 0.2 * std::round(5e6 / asked_hz);
  return is_whole(stated_us) && !is_whole(*stated_hz) && std::abs(true_us - stated_us) < 1 ? 1e6 / true_us : *stated_hz;
}

}  // namespace mcdrop::mrs::formats
