#pragma once

#include <filesystem>

#include "support/scratch.hpp"

namespace mcdrop::test {

/// A scratch folder that is the current one while it lives, for the manual's programs.
class WorkingFolder : public Scratch {
 public:
  WorkingFolder() { current_path(path()); }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder() { current_path(previous_); }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
};

}  // namespace mcdrop::test
