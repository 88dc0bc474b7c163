#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mcdrop/mri/scan/mask.hpp"
#include "mri/scans.hpp"

namespace mcdrop::mri::tool {

/// --mask: one file for all scans, or a folder with NAME_mask or NAME for each.
class MaskFiles {
 public:
  MaskFiles(const std::string& argument, tools::Console& console) : argument_(argument) {
    if (argument.empty()) return;
    masks_ = find_scans({argument}, console);
    if (masks_.empty()) fail<FileError>(argument, ": there is no mask");
    for (const InputScan& mask : masks_) {
      files_.insert(real_path(mask));
      by_place_.emplace(place_of(mask.path.lexically_relative(argument_).parent_path(), mask.own_name), &mask);
    }
    if (!is_directory(argument_)) masks_[0].open({});  // A mistake should show before the first scan is read.
  }

  MaskFiles(const MaskFiles&) = delete;

  const std::vector<InputScan>& sources() const { return masks_; }

  /// The mask of `source`, voxel for voxel on its `scan`. There is none without --mask.
  std::optional<Scan> read(const InputScan& source, const Scan& scan, std::optional<int> axis,
                           const tools::Console& console) const {
    if (masks_.empty()) return std::nullopt;
    const InputScan& mask = is_directory(argument_) ? in_folder(source) : masks_[0];
    const bool is_array = format_of(mask.path) == Format::npy;
    if (format_of(source.path) == Format::fastmri) axis = 0;
    if (format_of(source.path) == Format::nifti) axis = 2;
    const ScanFile file = mask.open(axis);
    if (source.series && (is_array || (scan.geometry.placement().code > 0 && file.geometry.placement().code == 0))) {
      fail_on(mask.path, "has no orientation, so it cannot be laid on the DICOM series in ", source.path.string(),
              "; save it as NIfTI with the scan's affine");
    }
    if (is_array && format_of(source.path) == Format::nifti) {
      console.warn(mask.path.string(), ": has no orientation; its axes are taken as those of ", source.path.string(),
                   " in nibabel");
    }
    return mask_on(scan, read_scan(file));
  }

  /// Whether a scan among the inputs is a mask.
  bool includes(const InputScan& scan) const {
    if (is_directory(argument_) && !scan.own_name.ends_with("_mask")) return false;
    return files_.contains(real_path(scan));
  }

 private:
  static std::filesystem::path real_path(const InputScan& scan) {
    std::error_code missing;
    return weakly_canonical(absolute(scan.path), missing);
  }

  static std::string place_of(const std::filesystem::path& folders, const std::string& name) {
    return ("/" / folders / name).string();
  }

  /// Finds a scan's mask. A mask in subfolders matches only a scan in folders of the same names, and the longest match
  /// wins.
  const InputScan& in_folder(const InputScan& scan) const {
    const std::filesystem::path folders = absolute(scan.path).lexically_normal().parent_path();
    for (const std::string& name : {scan.name + "_mask", scan.own_name + "_mask", scan.name, scan.own_name}) {
      const std::string place = place_of(folders, name);
      for (std::size_t slash = 0; slash != std::string::npos; slash = place.find('/', slash + 1)) {
        const auto found = by_place_.find(place.substr(slash));
        if (found != by_place_.end() && real_path(*found->second) != real_path(scan)) return *found->second;
      }
    }
    fail_on(scan.path, argument_.string(), " holds no mask named ", scan.own_name, "_mask or ", scan.own_name,
            ", at its top or in folders named as the scan's are");
  }

  std::filesystem::path argument_;
  std::vector<InputScan> masks_;
  std::set<std::filesystem::path> files_;
  std::map<std::string, const InputScan*> by_place_;  ///< By "/subfolders/name" within the folder of masks.
};

}  // namespace mcdrop::mri::tool
