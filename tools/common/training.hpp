#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "common/results/file_lock.hpp"
#include "common/results/paths.hpp"
#include "common/tool.hpp"
#include "mcdrop/train/checkpoint.hpp"

namespace mcdrop {
struct TrainOptions;
}

namespace mcdrop::tools {

/// What the tools' `train` commands share: where the model goes, its checkpoint, progress, and the loss curves.
class TrainingRun {
 public:
  void add_options(Command command);

  const std::filesystem::path& out() const { return out_; }

  /// Call it before any long work. It throws if the run would replace an input, a finished model or a file of
  /// the user's.
  void check(ResultPaths paths, const CommonOptions& common) const;

  /// Calls `train` with the options that say how to run; it sets those that say what to learn. `settings` are all else
  /// that the model depends on, the data included. `later_settings` are those that older checkpoints lack.
  /// From here on the folder of `out()` exists, and no other training may write this model.
  void run(const CommonOptions& common, const Console& console, const Settings& settings,
           const std::function<void(const TrainOptions&)>& train, const Settings& later_settings = {}) const;

 private:
  /// model.safetensors has model.checkpoint beside it.
  std::filesystem::path beside(const std::string& ending) const;
  std::filesystem::path checkpoint() const { return beside(".checkpoint"); }

  std::array<std::filesystem::path, 4> results() const {
    return {out_, checkpoint(), beside(".loss.csv"), beside(".loss.html")};
  }

  IfPresent if_present(const CommonOptions& common) const;
  void check_files(const CommonOptions& common) const;
  void lock(const CommonOptions& common) const;

  std::filesystem::path out_;
  bool resume_ = false, force_ = false;
  double minutes_ = 3;
  mutable std::optional<FileLock> lock_;
};

}  // namespace mcdrop::tools
