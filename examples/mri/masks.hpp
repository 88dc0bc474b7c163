#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "mri/scans.hpp"

namespace mcdrop::mri::tool {

/// --mask: one file for all scans, or a folder with NAME_mask or NAME for each.
class TissueMasks {
 public:
  TissueMasks(const std::string& argument, report::Console& console) : argument_(argument) {
    if (argument.empty()) return;
    masks_ = find_sources({argument}, console);
    if (masks_.empty()) fail<FileError>(argument, ": there is no mask");
    if (!is_directory(argument_)) masks_[0].open({});  // A mistake should show before the first scan is read.
  }

  const std::vector<Source>& sources() const { return masks_; }

  /// Null without --mask.
  const Source* of(const Source& scan) const {
    if (masks_.empty()) return nullptr;
    if (!is_directory(argument_)) return masks_.data();
    for (const std::string& name : {scan.name + "_mask", scan.name}) {
      const auto found = std::ranges::find(masks_, name, &Source::name);
      if (found != masks_.end() && !same_file(*found, scan)) return &*found;
    }
    fail<FileError>(scan.path.string(), ": ", argument_.string(), " holds no mask named ", scan.name, "_mask or ",
                    scan.name);
  }

  /// Whether a scan among the inputs is a mask.
  bool includes(const Source& scan) const {
    if (is_directory(argument_) && !scan.name.ends_with("_mask")) return false;
    return std::ranges::any_of(masks_, [&](const Source& mask) { return same_file(mask, scan); });
  }

 private:
  static bool same_file(const Source& a, const Source& b) {
    std::error_code missing;
    return equivalent(a.path, b.path, missing);
  }

  std::filesystem::path argument_;
  std::vector<Source> masks_;
};

}  // namespace mcdrop::mri::tool
