#pragma once

// DICOM files, sorted into scans by what their headers say and never by their names.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "mcdrop/mri/formats/dicom_slices.hpp"

namespace mcdrop::mri {

/// The images of one series that share their kind, echo, size and orientation.
struct DicomSeries {
  std::vector<detail::DicomSlice> slices;
  ImageKind kind = ImageKind::magnitude;
  Index echo = 0;  ///< From 1, if the series has several echoes of this kind.

  Index number() const { return slices[0].image->series_number; }
  const std::string& description() const { return slices[0].image->description; }

  /// Distinguishes series with the same number. It contains the patient's ID, so it must not reach any result.
  const std::string& uid() const { return slices[0].image->series; }

  /// Identifies these images, also within their series. Like `uid`, it contains the patient's ID.
  std::string identity() const {
    const detail::DicomSlice& any = slices[0];
    const Eigen::Vector3d normal = any.pose ? any.pose->normal : Eigen::Vector3d::Zero();
    return text(uid(), name_of(kind), any.type, any.echo_ms, ' ', any.echo_number, ' ', any.width, ' ', any.height, ' ',
                normal[0], ' ', normal[1]);
  }

  std::set<std::filesystem::path> files() const {
    std::set<std::filesystem::path> paths;
    for (const detail::DicomSlice& slice : slices) paths.insert(slice.image->pixels.path());
    return paths;
  }

  /// The innermost folder that holds all the files.
  std::filesystem::path folder() const {
    std::filesystem::path common = slices[0].image->pixels.path().parent_path();
    for (const std::filesystem::path& file : files()) {
      while (common.has_relative_path() && std::ranges::mismatch(common, file).in1 != common.end()) {
        common = common.parent_path();
      }
    }
    return common.empty() ? "." : common;
  }
};

/// Collects DICOM files in any order.
class DicomIndex {
 public:
  /// Reads a file's header. False if it holds no image, as a DICOMDIR, a report or a spectrum does.
  bool add(const std::filesystem::path& path);

  /// The series among the files so far, in the order of their numbers.
  std::vector<DicomSeries> series() const;

 private:
  std::map<std::string, std::map<std::filesystem::path, std::vector<detail::DicomSlice>>>
      series_;  ///< By UID and folder.
};

/// Throws a FileError if files are cut short or missing. Slices that repeat a position are a series of volumes.
ScanFile open_dicom(const DicomSeries& series);

}  // namespace mcdrop::mri

#ifndef MCDROP_MRI_COMPILED
#include "mcdrop/mri/formats/dicom_impl.hpp"
#endif
