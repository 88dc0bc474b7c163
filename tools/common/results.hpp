#pragma once

#include <unistd.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/inputs.hpp"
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
  explicit ResultPaths(const std::vector<Input>& inputs) {
    for (const Input& input : inputs) protect(input.path);
  }

  /// Names another file that the run reads, such as a model.
  void protect(const std::filesystem::path& input) { taken_.emplace(identity(input), "an input"); }

  /// Call it before the work that leads to `result`: it throws if that path is taken or cannot be written.
  std::filesystem::path claim(const std::filesystem::path& result) {
    require_writable(result);
    const auto [entry, fresh] = taken_.emplace(identity(result), "another input's result");
    if (!fresh) {
      fail_on(result, "writing it would replace ", entry->second, "; choose another --out or rename the input");
    }
    return result;
  }

 private:
  static std::filesystem::path identity(const std::filesystem::path& path) { return weakly_canonical(absolute(path)); }

  std::map<std::filesystem::path, std::string> taken_;
};

/// Makes the folder that is to hold `result`. Call it just before writing, so that a failed run leaves nothing.
inline void make_folder_for(const std::filesystem::path& result) { create_directories(absolute(result).parent_path()); }

}  // namespace mcdrop::tools
