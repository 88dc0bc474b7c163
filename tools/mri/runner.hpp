#pragma once

// All that runs a network. Its templates are slow to compile, so runner.cpp alone instantiates them.

#include <filesystem>
#include <functional>
#include <optional>

#include "common/tool.hpp"
#include "mcdrop/mri/map/mapping.hpp"
#include "mcdrop/mri/model/training.hpp"

namespace mcdrop::mri::tool {

/// A model on the device that the user chose.
struct Runner {
  Index members = 0;
  std::optional<TrainingRecord> training;
  std::function<Maps(Scan, const MapOptions&)> map;
  std::function<double(const Scan&, int threads)> relative_error;  ///< With dropout off.
  std::function<void(const std::filesystem::path&)> save;
};

Runner load_runner(const std::filesystem::path& path, const tools::DeviceChoice& device);

Runner train_runner(const TrainingSet& data, const Hyperparameters& settings, const TrainOptions& options,
                    const tools::DeviceChoice& device);

}  // namespace mcdrop::mri::tool
