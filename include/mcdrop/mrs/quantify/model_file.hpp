#pragma once

// A model as one safetensors file. It holds float32 tensors, and no paths or times. The hash that results carry is that
// of its bytes. Version 4 is written, and versions 1 to 3 are read too, without their `background.*` and `calibration`.
//
// Metadata, of which the last five are JSON. Unknown keys are ignored, except in `preprocessing`.
//   kind, format_version   "mcdrop-mrs" and 4
//   coverage               low_mhz, high_mhz, te_ms, sequence and longest_te_ms, as in `Coverage`
//   basis                  names, built_in, and each variant's mhz, te_ms and sequences
//   preprocessing          the grid, and the `method` that names the network's preprocessing
//   architecture           the `network` that names the layout, its sizes and its dropout rate
//   training               the rest of the `TrainingRecipe`
//
// Tensors
//   basis.0, basis.1, ...  (metabolites, 640, 2): each variant's signals for 1 mM on the grid, real and imaginary
//   basis.macromolecules   (1, 640, 2), if the user's basis had them
//   whiten.*, body.*, direct.*, variance.*   the layers, in PyTorch's layouts; spectrum-resnet-2 has no variance.*
//   units, patterns        for each metabolite, the amplitude that the network calls 1, and its spectrum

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
