#pragma once

#include <cmath>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/io/hash.hpp"
#include "mcdrop/mrs/formats/identify.hpp"
#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "mcdrop/mrs/formats/philips.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/formats/siemens_rda.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"

namespace mcdrop::mrs {

namespace formats {

inline constexpr std::string_view formats_read = ".RAW, .H2O, .SDAT, .SPAR, .rda, DICOM, jMRUI's .txt or NIfTI-MRS";

inline Recording read_as_stated(const std::filesystem::path& path) {
  if (!exists(path)) fail_on(path, "there is no such file");
  if (!is_regular_file(path)) fail_on(path, "this is not an ordinary file");
  if (file_size(path) == 0) fail_on(path, "the file is empty");
  switch (const Extension found = format_of(path); found.format) {
    case Format::lcmodel: {
      const Fid fid = read_raw(path);
      return {fid.samples, fid.acquisition};
    }
    case Format::philips:
      return read_philips(path);
    case Format::rda:
      return parse_file(path, parse_rda);
    case Format::nifti:
      return read_nifti_mrs(path);
    case Format::jmrui:
      return parse_file(path, parse_jmrui);
    case Format::dicom:
      return read_dicom_spectrum(path);
    case Format::foreign: {
      std::string quoted = "'";
      for (const char letter : path.string()) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
      fail_on(path, conversion_advice(found, quoted + '\''));
    }
    case Format::unknown:
      break;
  }
  fail_on(path, "expected ", formats_read, "; spec2nii converts other formats to NIfTI-MRS");
}

inline Recording read_checked(const std::filesystem::path& path, const Acquisition& supplied) {
  return naming(path, [&] {
    Recording recording = read_as_stated(path);
    check_samples(recording.signals, "the signal");
    recording.acquisition = reconciled(recording.acquisition, supplied);
    return recording;
  });
}

/// The frequency drifts a little from one transient to the next, and a sequence may move the voxel with the head.
inline bool are_repeats(const Recording& first, const Recording& next) {
  const Acquisition &a = first.acquisition, &b = next.acquisition;
  return next.points() == first.points() && next.signals.cols() == first.signals.cols() &&
         next.water.cols() == first.water.cols() && std::abs(*a.mhz - *b.mhz) < 1e-3 &&
         a.bandwidth_hz == b.bandwidth_hz && a.te_ms == b.te_ms && a.tr_ms == b.tr_ms && a.sequence == b.sequence &&
         a.mixing_ms == b.mixing_ms && first.inversion_ms == next.inversion_ms &&
         !(distance_mm(a.voxel, b.voxel) > 3 * same_voxel_mm);
}

MCDROP_DEFINITION Inventory find_spectra(const std::vector<std::filesystem::path>& inputs) {
  const auto judge_original = [&](const std::filesystem::path& path) {
    return is_bids_copy(path, inputs)
               ? Verdict{Verdict::routine, "in BIDS's derivatives or sourcedata; name that folder to use it"}
               : judge(path);
  };
  return take_inventory(inputs, judge_original, text("spectra: ", formats_read));
}

/// Joins OFF and ON where they are two files, as Siemens exports them in .rda. The names only suggest a pair, and the
/// signals decide, so that the two states of a functional study are never averaged.
inline void join_conditions(std::vector<Series>& series, const Acquisition& supplied) {
  std::map<std::string, std::vector<Series*>> namesakes;
  for (Series& one : series) {
    const std::filesystem::path& path = one.files.front();
    Words words = words_of(stem_of(path));
    const auto is_condition = [](const std::string& word) { return word == "off" || word == "on"; };
    if (one.files.size() > 1 || std::erase_if(words, is_condition) != 1) continue;
    std::string key = text(path.parent_path(), extension_of(path).ending);
    for (const std::string& word : words) key += ' ' + word;
    namesakes[key].push_back(&one);
  }
  const auto is_edited = [&](const RecordingFiles& files) {
    try {
      const Recording both = read_recording(files, supplied);
      const std::vector<Drift> order = combine(both).drift;
      const auto is_in_first = [&](const Drift& drift) { return drift.number < both.transients() / 2; };
      return !order.empty() && std::ranges::all_of(order, [&](const Drift& drift) {  // Each file holds one condition.
        return (drift.on == order[0].on) == is_in_first(drift);
      });
    } catch (const std::runtime_error&) {
      return false;  // Each file is then read by itself, and its own fault is reported.
    }
  };
  for (const auto& [key, pair] : namesakes) {
    if (pair.size() != 2 || !is_edited({pair[0]->files[0], pair[1]->files[0]})) continue;
    pair[0]->files.push_back(pair[1]->files[0]);
    pair[1]->files.clear();
  }
  std::erase_if(series, [](const Series& one) { return one.files.empty(); });
}

MCDROP_DEFINITION std::vector<Series> gather_series(const std::vector<std::filesystem::path>& files,
                                                    const Acquisition& supplied) {
  std::map<std::string, Index> copies;
  std::map<std::string, std::size_t> places;
  std::vector<Series> series;
  for (const auto& path : files) {
    std::size_t place = series.size();
    std::string description;
    try {
      if (format_of(path).format == Format::dicom) {
        check_file_size(path);
        const DicomFile file(path, DicomFile::before_pixels);
        description = file.string(tags::series_description);
        const std::string uid = file.string(tags::series_uid),
                          key = text(path.parent_path(), file.string(tags::sop_class), ' ', uid, ' ');
        const Index copy = copies[key + digest(read_file(path))]++;
        if (!uid.empty()) place = places.try_emplace(text(key, copy), place).first->second;
      }
    } catch (const std::runtime_error&) {
      place = series.size();  // It stands alone, and whoever reads it reports the damage.
    }
    if (place == series.size()) series.push_back({{}, description});
    series[place].files.push_back(path);
  }
  join_conditions(series, supplied);
  return series;
}

MCDROP_DEFINITION std::filesystem::path data_file(const std::filesystem::path& path) {
  return extension_of(path).ending == ".spar" ? file_beside(path, ".SDAT").value_or(path) : path;
}

MCDROP_DEFINITION std::vector<std::string> cited_water_scans(const std::filesystem::path& spectrum) try {
  if (extension_of(spectrum).format != Format::nifti || !exists(sidecar_of(spectrum))) return {};
  const auto cited = parse_file(sidecar_of(spectrum), [](std::string_view content) {
    return nlohmann::json::parse(content).at("ReferenceSignal");
  });
  return cited.is_array() ? cited.get<std::vector<std::string>>() : std::vector{cited.get<std::string>()};
} catch (const std::exception&) {
  return {};  // A damaged sidecar is reported when its spectrum is read.
}

}  // namespace formats

MCDROP_DEFINITION RecordingFiles recording_files(const std::filesystem::path& path) {
  if (!is_directory(path)) return {path};
  Inventory found = formats::find_spectra({path});
  if (!found.errors.empty()) fail<FileError>(found.errors.front());
  auto series = formats::gather_series(found.files);
  std::erase_if(series, [](const formats::Series& one) {
    return one.files.size() == 1 && formats::format_of(one.files[0]).format != formats::Format::dicom;
  });
  if (series.size() != 1) {
    fail_on(
        path,
        "expected a file, or a folder with one DICOM series of spectra or one pair of OFF and ON, got a folder with ",
        series.size());
  }
  return series.front().files;
}

MCDROP_DEFINITION Recording read_recording(const RecordingFiles& files, const Acquisition& supplied) {
  if (files.empty()) fail<ArgumentError>("read_recording: expected a file, got none");
  Recording whole = formats::read_checked(files.front(), supplied);
  const Recording first = files.size() > 1 ? whole : Recording{};
  const Index columns = whole.signals.cols();
  naming(files.front(), [&] { formats::check_points(whole.points(), columns * std::ssize(files)); });
  whole.signals.conservativeResize(Eigen::NoChange, columns * std::ssize(files));
  const Index water_columns = whole.water.cols();
  whole.water.conservativeResize(Eigen::NoChange, water_columns * std::ssize(files));
  for (Index k = 1; k < std::ssize(files); ++k) {
    const Recording next = formats::read_checked(files[k], supplied);
    if (!formats::are_repeats(first, next)) {
      fail_on(files[k], "its size, timing or voxel is not that of ", files.front().string(),
              ", so the two are not transients of one spectrum; give each in a call of its own");
    }
    whole.signals.middleCols(k * columns, columns) = next.signals;
    whole.water.middleCols(k * water_columns, water_columns) = next.water;
  }
  // Scanners that save each excitation apart may still state the number of them all.
  if (whole.acquisition.averages == whole.transients()) whole.acquisition.averages = 1;
  return whole;
}

MCDROP_DEFINITION bool is_grid(const std::filesystem::path& path) try {
  if (formats::extension_of(path).format != formats::Format::nifti) return false;
  const NiftiFile file(path);
  return file.extension(formats::mrs_extension_code) && formats::voxels_in(file.header()) > 1;
} catch (const FileError&) {
  return false;  // Whoever reads it reports the damage.
}

MCDROP_DEFINITION VoxelGrid read_grid(const std::filesystem::path& path, const Acquisition& supplied) {
  VoxelGrid grid = formats::read_nifti_voxels(NiftiFile(path), path);
  grid.voxel = [as_stated = grid.voxel, supplied](Index number) {
    Recording recording = as_stated(number);
    recording.acquisition = formats::reconciled(recording.acquisition, supplied);
    return recording;
  };
  naming(path, [&] { grid.voxel(0); });  // What is wrong with the header shows now, and not in every voxel.
  return grid;
}

MCDROP_DEFINITION Fid read_fid(const std::filesystem::path& path, const Acquisition& supplied) {
  const Recording recording = read_recording(recording_files(path), supplied);
  return naming(path, [&] { return combine(recording).spectrum; });
}

}  // namespace mcdrop::mrs
