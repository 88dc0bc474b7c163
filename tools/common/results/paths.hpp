#pragma once

#include <unistd.h>

#include <filesystem>
#include <map>
#include <string>

#include "mcdrop/io/errors.hpp"
#include "mcdrop/io/file.hpp"

namespace mcdrop::tools {

/// Throws unless a file can be written at `path`, if need be in new folders. It creates nothing.
inline void require_writable(const std::filesystem::path& path) {
  if (!path.has_filename() || is_directory(path)) {
    fail_on(path, "cannot write: it is a folder; choose another --out");
  }
  std::filesystem::path folder = absolute(path).parent_path();
  while (!exists(folder)) folder = folder.parent_path();
  if (access((folder / ".").c_str(), W_OK) != 0) fail_with_errno(path, "write in " + folder.string());
}

/// Keeps the results of a run from replacing its inputs or one another.
class ResultPaths {
 public:
  /// Names a file that the run reads, such as a model.
  void protect(const std::filesystem::path& input) { taken_.emplace(identity(input), "an input"); }

  bool has(const std::filesystem::path& path) const { return taken_.contains(identity(path)); }

  /// Throws if the path is taken, or cannot be written.
  void check(const std::filesystem::path& result) const {
    require_writable(result);
    if (!has(result)) return;
    fail_on(result, "writing it would replace ", taken_.at(identity(result)),
            "; choose another --out or rename the input");
  }

  /// Checks the path and takes it. Call it before the work that leads to `result`.
  std::filesystem::path claim(const std::filesystem::path& result) {
    check(result);
    taken_.emplace(identity(result), "another result");
    return result;
  }

 private:
  static std::filesystem::path identity(const std::filesystem::path& path) {
    std::error_code unreadable;
    const std::filesystem::path real = weakly_canonical(absolute(path), unreadable);
    return unreadable ? absolute(path) : real;
  }

  std::map<std::filesystem::path, std::string> taken_;
};

/// Makes the folder that is to hold `result`. Call it just before writing, so that a failed run leaves nothing.
inline void make_folder_for(const std::filesystem::path& result) { create_directories(absolute(result).parent_path()); }

}  // namespace mcdrop::tools
