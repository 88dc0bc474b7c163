#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>

#include "common/results.hpp"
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

  /// Call it before any long work. It throws if the run would replace an input or a finished model.
  void check(ResultPaths paths, const Team& team) const;

  /// Calls `train` with the options that say how to run; it sets those that say what to learn. `settings` are all else
  /// that the model depends on, the data included. The folder of `out()` exists afterwards.
  void run(const CommonOptions& common, const Console& console, const Settings& settings,
           const std::function<void(const TrainOptions&)>& train) const;

 private:
  /// model.safetensors has model.checkpoint beside it.
  std::filesystem::path beside(const std::string& ending) const;
  std::filesystem::path checkpoint() const { return beside(".checkpoint"); }

  std::array<std::filesystem::path, 4> results() const {
    return {out_, checkpoint(), beside(".loss.csv"), beside(".loss.html")};
  }

  bool has_progress() const;

  std::filesystem::path out_;
  bool resume_ = false, force_ = false;
  double minutes_ = 3;
};

}  // namespace mcdrop::tools
