#pragma once

// The safetensors format: the header's length in 8 bytes, a JSON header, then the tensors' bytes.

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/io/archive.hpp"
#include "mcdrop/io/file.hpp"

namespace mcdrop {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

namespace detail {

template <class Stored>
Tensor<float> decode_as(const std::string& key, const Shape& shape, std::string_view bytes) {
  if (bytes.size() != shape.size() * sizeof(Stored)) {
    fail<FileError>("tensor '", key, "' of shape ", shape, " expects ", shape.size() * sizeof(Stored), " bytes, got ",
                    bytes.size());
  }
  Tensor<float> tensor(shape);
  for (Index i = 0; i < tensor.size(); ++i) {
    Stored value;
    std::memcpy(static_cast<void*>(&value), bytes.data() + i * sizeof value, sizeof value);
    tensor[i] = static_cast<float>(value);
  }
  return tensor;
}

/// The tensor that a header's `entry` describes. It takes its bytes out of `unclaimed`.
inline Tensor<float> decode_tensor(const std::string& key, const nlohmann::json& entry, std::string_view data,
                                   std::size_t& unclaimed) {
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
  if (begin > end || end > data.size()) {
    fail<FileError>("cut short: tensor '", key, "' ends at byte ", end, " of ", data.size());
  }
  if (end - begin > unclaimed) fail<FileError>("tensor '", key, "' overlaps another");
  unclaimed -= end - begin;

  const auto bytes = data.substr(begin, end - begin);
  const Shape shape(entry.at("shape").get<std::vector<Index>>());
  const auto type = entry.at("dtype").get<std::string>();
  if (type == "F32") return decode_as<float>(key, shape, bytes);
  if (type == "F64") return decode_as<double>(key, shape, bytes);
  if (type == "F16") return decode_as<Eigen::half>(key, shape, bytes);
  if (type == "BF16") return decode_as<Eigen::bfloat16>(key, shape, bytes);
  if (type == "I64") return decode_as<std::int64_t>(key, shape, bytes);  // Batch norm's step counter.
  fail<FileError>("tensor '", key, "': expected F32, F64, F16 or BF16, got ", type);
}

}  // namespace detail

inline Archive decode_safetensors(std::string_view bytes) try {
  std::uint64_t length = 0;
  if (bytes.size() <= sizeof length || bytes[sizeof length] != '{') {
    fail<FileError>("not a safetensors file; in Python, save a model with ",
                    "safetensors.torch.save_file(model.state_dict(), 'model.safetensors')");
  }
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (length > bytes.size()) fail<FileError>("cut short: the header needs ", length, " bytes, got ", bytes.size());

  const auto header = nlohmann::json::parse(bytes.substr(0, length));
  bytes.remove_prefix(length);
  std::size_t unclaimed = bytes.size();
  Archive archive;
  for (const auto& [key, entry] : header.items()) {
    if (key != "__metadata__") {
      archive.tensors[key] = detail::decode_tensor(key, entry, bytes, unclaimed);
    } else if (!entry.is_null()) {
      entry.get_to(archive.metadata);
    }
  }
  return archive;
} catch (const nlohmann::json::exception& error) {
  fail<FileError>("damaged safetensors header: ", error.what());
} catch (const ShapeError& error) {
  fail<FileError>("damaged safetensors header: ", error.what());
}

inline std::string encode_safetensors(const Archive& archive) {
  auto header = nlohmann::json::object();
  if (!archive.metadata.empty()) header["__metadata__"] = archive.metadata;
  std::string data;
  for (const auto& [key, tensor] : archive.tensors) {
    const std::size_t begin = data.size();
    data.append(reinterpret_cast<const char*>(tensor.data()), tensor.values().size_bytes());
    const auto dims = tensor.shape().dims();
    header[key] = {
        {"dtype", "F32"}, {"shape", std::vector(dims.begin(), dims.end())}, {"data_offsets", {begin, data.size()}}};
  }
  std::string json = header.dump();
  json.resize(round_up(std::ssize(json), 8), ' ');  // Aligns the data.
  const std::uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + json + data;
}

inline Archive read_safetensors(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  try {
    return decode_safetensors(bytes);
  } catch (const FileError& error) {
    fail<FileError>(path.string(), ": ", error.what());
  }
}

inline void write_safetensors(const std::filesystem::path& path, const Archive& archive) {
  write_file(path, encode_safetensors(archive));
}

}  // namespace mcdrop
