#pragma once

#include <filesystem>
#include <string_view>

#include "common/tool.hpp"
#include "mcdrop/mrs/formats/checks.hpp"

namespace mcdrop::mrs::tool {

/// Keeps a command from replacing a file that it did not write, unless the user insists.
struct Replacing {
  bool force = false;

  void add_option(const tools::Command command) {
    command.flag("--force", force, "Replace files and results that are in the way");
  }

  /// `mark` is text that every file of this kind from this program holds.
  void check(const std::filesystem::path& path, std::string_view mark) const {
    if (force || !is_regular_file(path) || file_size(path) == 0) return;
    if (file_size(path) > formats::max_file_bytes || read_file(path).find(mark) == std::string::npos) {
      fail<FileError>(path.string(),
                      ": exists and was not written by this command; choose another --out, or add --force");
    }
  }
};

}  // namespace mcdrop::mrs::tool
