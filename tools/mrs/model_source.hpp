#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "common/device.hpp"
#include "common/results/paths.hpp"
#include "mcdrop/mrs/quantify/model_choice.hpp"
#include "mcdrop/mrs/quantify/model_file.hpp"
#include "mrs/options.hpp"

namespace mcdrop::mrs::tool {

/// The model that `quantify` and `evaluate` use: the user's file, or the shipped one that fits. Each is loaded once.
class ModelSource {
 public:
  tools::Option add_option(const tools::Command command, const std::string& help) {
    return command.option("--model", file_, help).value_name("MODEL.safetensors");
  }

  bool is_given() const { return !file_.empty(); }

  /// Fails now if the user's model cannot be read, and not once for each spectrum.
  void prepare(tools::ResultPaths& paths, const tools::DeviceChoice& device) {
    device_ = device;
    if (file_.empty()) return;
    paths.protect(file_);
    load(file_);
  }

  /// The same as `model_for`, but null where no shipped model covers the acquisition.
  const Model* find(const Acquisition& acquisition) try {
    return is_given() || is_directory(shipped_folder()) ? &model_for(acquisition) : nullptr;
  } catch (const UnsupportedAcquisition&) {
    return nullptr;
  }

  /// May be called from several threads.
  const Model& model_for(const Acquisition& acquisition) {
    const std::scoped_lock lock(mutex_);
    if (!file_.empty()) return load(file_);
    for (const auto& [path, model] : loaded_) {
      if (covers(model.info.coverage, acquisition)) return model;
    }
    return load(choose_model(shipped_folder(), acquisition));
  }

 private:
  static std::filesystem::path shipped_folder() {
    return (std::filesystem::canonical("/proc/self/exe").parent_path() / MCDROP_MODELS).lexically_normal();
  }

  const Model& load(const std::filesystem::path& path) {
    if (loaded_.contains(path)) return loaded_.at(path);
    Model model = load_model(path);
    if (device_.name != "cpu") tools::with_device(device_, [&]<class B>() { model.network.run_on<B>(model.bases); });
    return loaded_.emplace(path, std::move(model)).first->second;
  }

  std::string file_;
  tools::DeviceChoice device_;
  std::mutex mutex_;
  std::map<std::filesystem::path, Model> loaded_;
};

}  // namespace mcdrop::mrs::tool
