#pragma once

// A model as one safetensors file. docs/mri/formats.md describes the format.

#include <filesystem>
#include <optional>
#include <string>

#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/models/unet.hpp"
#include "mcdrop/mri/model/training_record.hpp"

namespace mcdrop::mri {

struct ModelFile {
  Archive weights;
  std::string prefix;  ///< The prefix of the network's keys.
  UNetOptions options;
  Index members = 1;
  std::optional<TrainingRecord> training;
};

/// Throws a FileError unless the file is an MRI model, or the state dict of a U-Net from another program.
ModelFile read_model(const std::filesystem::path& path);
void write_model(const std::filesystem::path& path, ModelFile file);

}  // namespace mcdrop::mri

#ifndef MCDROP_MRI_COMPILED
#include "mcdrop/mri/model/model_file_impl.hpp"
#endif
