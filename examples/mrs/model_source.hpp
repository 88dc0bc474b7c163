#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "mcdrop/mrs/model_choice.hpp"
#include "mcdrop/mrs/model_file.hpp"
#include "mrs/options.hpp"
#include "report/results.hpp"

namespace mcdrop::mrs::tool {

/// The model that `quantify` and `evaluate` use: the user's file, or the shipped one that fits. Each is loaded once.
class ModelSource {
 public:
  CLI::Option* add_option(CLI::App& command) {
    return command.add_option("--model", file_, "A model from `train` (default: the shipped one that fits)")
        ->type_name("MODEL.safetensors");
  }

  /// Fails now if the user's model cannot be read, and not once for each spectrum.
  void prepare(report::ResultPaths& paths) {
    if (file_.empty()) return;
    paths.protect(file_);
    load(file_);
  }

  const Model& model_for(const Acquisition& acquisition) {
    return load(file_.empty() ? choose_model(shipped_folder(), acquisition) : std::filesystem::path(file_));
  }

 private:
  static std::filesystem::path shipped_folder() {
    return (std::filesystem::canonical("/proc/self/exe").parent_path() / MCDROP_MODELS).lexically_normal();
  }

  const Model& load(const std::filesystem::path& path) {
    if (!loaded_.contains(path)) loaded_.emplace(path, load_model(path));
    return loaded_.at(path);
  }

  std::string file_;
  std::map<std::filesystem::path, Model> loaded_;
};

}  // namespace mcdrop::mrs::tool
