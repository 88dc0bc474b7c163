#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/io/archive.hpp"
#include "mcdrop/io/file.hpp"

namespace mcdrop {

Archive decode_safetensors(std::string_view bytes);
std::string encode_safetensors(const Archive& archive);

Archive read_safetensors(const std::filesystem::path& path);

/// If the path is a link, the file that it leads to is replaced.
inline void write_safetensors(const std::filesystem::path& path, const Archive& archive) {
  write_file(behind_links(path), encode_safetensors(archive));
}

/// Reads a trained model's file. Tensors that are all zeros, as after a failed copy, are refused.
std::string read_model_bytes(const std::filesystem::path& path);

}  // namespace mcdrop

#ifndef MCDROP_COMPILED
#include "mcdrop/io/safetensors_impl.hpp"
#endif
