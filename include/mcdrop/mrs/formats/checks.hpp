#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/io/file.hpp"
#include "mcdrop/mrs/formats/header.hpp"
#include "mcdrop/mrs/signal/fid.hpp"

/// Limits and checks that all formats share, so that their errors read alike.
namespace mcdrop::mrs::formats {

inline constexpr Index max_points = 1 << 16;
inline constexpr Index max_coils = 256;
inline constexpr Index max_samples = 1 << 26;  ///< Over all coils and transients.
inline constexpr std::uintmax_t max_file_bytes = 256 << 20;

inline void check_file_size(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (std::filesystem::file_size(path, unreadable) > max_file_bytes && !unreadable) {
    fail_on(path, "the file is larger than the limit of ", max_file_bytes >> 20, " MiB");
  }
}

/// Gives a file's bytes to `parse`.
auto parse_file(const std::filesystem::path& path, const auto& parse) {
  check_file_size(path);
  const std::string bytes = read_file(path);
  if (bytes.empty()) fail_on(path, "the file is empty");
  if (bytes.find_first_not_of('\0') == std::string::npos) fail_on(path, "the file is all zeros");
  return naming(path, [&] { return parse(bytes); });
}

inline void check_not_utf16(std::string_view content) {
  if (content.substr(0, 4).find('\0') != std::string_view::npos) {
    fail<FileError>("the file is UTF-16 (\"Unicode\") or not text at all; save it as UTF-8");
  }
}

inline void check_points(Index points, Index signals = 1) {
  if (points < 64 || points > max_points) fail<FileError>("expected 64 to ", max_points, " points, got ", points);
  if (signals < 1 || signals > max_samples / points) {
    fail<FileError>("expected 1 to ", max_samples / points, " signals of ", points, " points, got ", signals);
  }
}

inline void check_size(Index held, Index promised, std::string_view what) {
  if (held == promised) return;
  fail<FileError>("the header promises ", promised, ' ', what, ", but there are ", held,
                  held < promised ? ": the file is cut short" : "");
}

inline void check_samples(const Eigen::Ref<const Eigen::MatrixXcd>& samples, std::string_view what) {
  if (!samples.allFinite()) fail<FileError>(what, " holds NaN or infinity");
  if ((samples.array() == Complex()).all()) fail<FileError>(what, " is all zeros");
}

inline void check_one_voxel(bool is_one) {
  if (!is_one) fail<FileError>("this is multi-voxel data, which is read only as NIfTI-MRS; convert it with spec2nii");
}

inline void check_one_signal(Index count, std::string_view what) {
  if (count == 1) return;
  fail<FileError>("the file holds ", count, ' ', what,
                  ", which may be multi-voxel data or a series; save one spectrum to a file, or convert voxels or "
                  "transients to NIfTI-MRS with spec2nii");
}

inline void check_time_domain(bool is_signal) {
  if (!is_signal) fail<FileError>("the file holds a processed spectrum; export the complex signal in the time domain");
}

/// What a file states, with `supplied` in place of what is missing or cannot be right. Only a supplied editing
/// overrules the file.
inline Acquisition reconciled(const Acquisition& stated, const Acquisition& supplied) {
  Acquisition result = stated.completed_by(supplied);
  for (const AcquisitionSetting& setting : acquisition_settings) {
    if (!setting.is_possible(stated) && supplied.*setting.field) result.*setting.field = supplied.*setting.field;
  }
  validate(result);
  if (supplied.editing_given) {
    result.editing = supplied.editing;
    result.editing_given = true;
    result.other_editing.clear();
  }
  if (!result.other_editing.empty())
    fail<FileError>("this is edited data of ", result.other_editing, "; only MEGA-PRESS for GABA can be quantified");
  if (!result.mhz && !result.bandwidth_hz) {
    throw AcquisitionError("the file does not state its spectrometer frequency or its bandwidth", {0, 1});
  }
  if (!result.mhz) throw AcquisitionError("the file does not state its spectrometer frequency", {0});
  if (!result.bandwidth_hz) throw AcquisitionError("the file does not state its bandwidth", {1});
  return result;
}

/// Converters write a spectrometer's frequency in Hz or in MHz, whatever the format asks. The two ranges do not
/// overlap, so the size gives the unit.
inline std::optional<double> megahertz(std::optional<double> frequency) {
  return frequency > 1e6 ? std::optional(*frequency / 1e6) : frequency;
}

inline std::optional<double> reciprocal(std::optional<double> value) {
  return value ? std::optional(1 / *value) : std::nullopt;
}

}  // namespace mcdrop::mrs::formats
