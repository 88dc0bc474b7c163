#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <string_view>

#include "mcdrop/core/error.hpp"

namespace mcdrop::test {

/// A new, empty folder that is removed with everything in it.
class Scratch {
 public:
  Scratch() {
    std::string pattern = (std::filesystem::temp_directory_path() / "mcdrop-XXXXXX").string();
    if (mkdtemp(pattern.data()) == nullptr) fail<FileError>(pattern, ": cannot be created");
    path_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  /// Makes a file, and the folders in its name, and gives its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes = {}) const {
    create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

  /// The names in one of its folders.
  std::set<std::string> list(const std::filesystem::path& folder = {}) const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_ / folder)) names.insert(entry.path().filename());
    return names;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace mcdrop::test
