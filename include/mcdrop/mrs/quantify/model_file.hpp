#pragma once

// A model as one safetensors file. docs/mrs-method.md describes the format.

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/quantify/model.hpp"

namespace mcdrop::mrs {

std::string encode_model(const Model& model);

Model decode_model(std::string_view bytes);

/// All that decides what a training makes, as text, so that a checkpoint is resumed only by the same training.
std::map<std::string, std::string> identity_of(const BasisSet& bases, const TrainingRecipe& settings);

void save_model(const std::filesystem::path& path, const Model& model);

Model load_model(const std::filesystem::path& path);

/// What a model is for, without building its network.
Coverage read_coverage(const std::filesystem::path& path);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/quantify/model_file_impl.hpp"
#endif
