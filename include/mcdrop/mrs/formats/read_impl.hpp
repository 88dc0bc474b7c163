#pragma once

#include <cmath>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/formats/identify.hpp"
#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "mcdrop/mrs/formats/philips.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/formats/siemens_rda.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"

namespace mcdrop::mrs {

namespace formats {

inline Recording read_as_stated(const std::filesystem::path& path) {
  const auto single = [](const Fid& fid) { return Recording{fid.samples, fid.acquisition}; };
  if (!exists(path)) fail_on(path, "there is no such file");
  if (!is_regular_file(path)) fail_on(path, "this is not an ordinary file");
  if (file_size(path) == 0) fail_on(path, "the file is empty");
  switch (format_of(path)) {
    case Format::lcmodel:
      return single(read_raw(path));
    case Format::philips:
      return read_philips(path);
    case Format::rda:
      return single(read_rda(path));
    case Format::nifti:
      return read_nifti_mrs(path);
    case Format::jmrui:
      return parse_file(path, parse_jmrui);
    case Format::dicom:
      return read_dicom_spectrum(path);
    case Format::ge:
    case Format::twix:
      fail<FileError>(conversion_advice(path));
    case Format::unknown:
      break;
  }
  fail_on(path, "expected .RAW, .H2O, .SDAT, .SPAR, .rda, DICOM, jMRUI's .txt or NIfTI-MRS; ",
          "spec2nii converts other formats to NIfTI-MRS");
}

/// An .rda file, and whatever is converted from one, gives the dwell time in whole µs: 833 for the 833.4 of 1200 Hz,
/// which moves small ratios by 3 %. The scanner's own follows from the round bandwidth that was asked for, since it
/// samples twice as fast and in steps of 0.1 µs.
inline double unrounded_bandwidth(double stated_hz) {
  const auto is_whole = [](double value) { return std::abs(std::round(value) / value - 1) < 1e-6; };
  const double stated_us = 1e6 / stated_hz, asked_hz = 100 * std::round(stated_hz / 100);
  const double true_us = 0.2 * std::round(5e6 / asked_hz);
  return is_whole(stated_us) && !is_whole(stated_hz) && std::abs(true_us - stated_us) < 1 ? 1e6 / true_us : stated_hz;
}

inline Recording read_checked(const std::filesystem::path& path, const Acquisition& supplied) {
  Recording recording = read_as_stated(path);
  naming(path, [&] {
    check_samples(recording.signals, "the signal");
    recording.acquisition = reconciled(recording.acquisition, supplied);
  });
  recording.acquisition.bandwidth_hz = unrounded_bandwidth(*recording.acquisition.bandwidth_hz);
  return recording;
}

}  // namespace formats

MCDROP_DEFINITION RecordingFiles recording_files(const std::filesystem::path& path) {
  if (!is_directory(path)) return {path};
  RecordingFiles files;
  for (const auto& file : formats::files_in(path)) {
    if (formats::format_of(file) == formats::Format::dicom && formats::holds_spectrum(file)) files.push_back(file);
  }
  const auto series = formats::gather_series(files);
  if (series.size() != 1) {
    fail_on(path, "expected a file, or a folder with one DICOM series of spectra, got a folder with ", series.size());
  }
  return series.front().files;
}

MCDROP_DEFINITION Recording read_recording(const RecordingFiles& files, const Acquisition& supplied) {
  if (files.empty()) fail<ArgumentError>("read_recording: expected a file, got none");
  Recording whole = formats::read_checked(files.front(), supplied);
  const Index columns = whole.signals.cols();
  naming(files.front(), [&] { formats::check_points(whole.points(), columns * std::ssize(files)); });
  whole.signals.conservativeResize(Eigen::NoChange, columns * std::ssize(files));
  for (Index k = 1; k < std::ssize(files); ++k) {
    Recording next = formats::read_checked(files[k], supplied);
    if (std::abs(*next.acquisition.mhz - *whole.acquisition.mhz) < 1e-3) next.acquisition.mhz = whole.acquisition.mhz;
    if (next.acquisition != whole.acquisition || next.points() != whole.points() || next.signals.cols() != columns) {
      fail_on(files[k], "its size or its timing is not that of ", files.front().string(),
              ", so the two are not transients of one spectrum; give each in a call of its own");
    }
    whole.signals.middleCols(k * columns, columns) = next.signals;
  }
  return whole;
}

MCDROP_DEFINITION Fid read_fid(const std::filesystem::path& path, const Acquisition& supplied) {
  const Recording recording = read_recording(recording_files(path), supplied);
  return naming(path, [&] { return combine(recording).spectrum; });
}

}  // namespace mcdrop::mrs
