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
#include <utility>
#include <vector>

#include "mcdrop/io/safetensors.hpp"

namespace mcdrop {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

inline constexpr std::uintmax_t max_safetensors_bytes = std::uintmax_t{4} << 30;
inline constexpr std::uintmax_t max_safetensors_header_bytes = 16 << 20;

namespace detail {

inline constexpr std::string_view torch_advice = R"(. Convert a PyTorch state dict or checkpoint in Python:
  import torch, safetensors.torch as st; d = torch.load("model.ckpt", map_location="cpu")
  st.save_file({k: v.contiguous().clone() for k, v in d.get("state_dict", d.get("model", d)).items()}, "model.safetensors")
Some checkpoints also need weights_only=False, which runs code from the file: give it only for one that you trust)";

/// The header's length, from the first 9 bytes of a file of `size` bytes.
inline std::size_t safetensors_header_length(std::string_view start, std::uintmax_t size) {
  std::uint64_t length = 0;
  if (size == 0) fail<FileError>("the file is empty");
  if (start.size() <= sizeof length || start[sizeof length] != '{') {
    fail<FileError>("not a safetensors file",
                    start.starts_with("PK") || start.starts_with('\x80')
                        ? torch_advice
                        : "; expected a model from `train`, or from safetensors.torch.save_file");
  }
  std::memcpy(&length, start.data(), sizeof length);
  if (length > size - sizeof length) {
    fail<FileError>("cut short: the header needs ", length, " bytes, got ", size - sizeof length);
  }
  if (size > max_safetensors_bytes || length > max_safetensors_header_bytes) {
    fail<FileError>("larger than the limit of ", max_safetensors_bytes >> 30, " GiB, or of ",
                    max_safetensors_header_bytes >> 20, " MiB for the header");
  }
  return length;
}

/// A list of counts. It is checked here because the JSON library would turn a fraction, or a number out of range, into
/// an integer.
inline std::vector<Index> whole_numbers(const std::string& key, const nlohmann::json& entry, const char* field) {
  const nlohmann::json& list = entry.at(field);
  const auto is_whole = [](const nlohmann::json& value) {
    return value.is_number_unsigned() && value.get<Index>() >= 0;
  };
  if (!std::all_of(list.begin(), list.end(), is_whole)) {
    fail<FileError>("damaged safetensors header: tensor '", key, "' expects whole numbers as its ", field);
  }
  return list.get<std::vector<Index>>();
}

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

/// Throws unless the tensors fill the data exactly, as the format asks, so that no byte is hidden or used twice.
inline void check_layout(const nlohmann::json& header, Index data_bytes) {
  std::vector<std::pair<std::vector<Index>, std::string>> spans;
  for (const auto& [key, entry] : header.items()) {
    if (key != "__metadata__") spans.emplace_back(whole_numbers(key, entry, "data_offsets"), key);
  }
  std::ranges::sort(spans);
  Index end = 0;
  for (const auto& [span, key] : spans) {
    if (span.size() != 2 || span[0] > span[1])
      fail<FileError>("tensor '", key, "' expects a start and an end as its data_offsets");
    if (span[1] > data_bytes)
      fail<FileError>("cut short: tensor '", key, "' ends at byte ", span[1], " of ", data_bytes);
    if (span[0] != end)
      fail<FileError>("damaged: tensor '", key, span[0] < end ? "' overlaps another" : "' follows a gap");
    end = span[1];
  }
  if (end < data_bytes) fail<FileError>("damaged: ", data_bytes - end, " bytes follow the last tensor");
}

/// The tensor that a header's `entry` describes.
inline Tensor<float> decode_tensor(const std::string& key, const nlohmann::json& entry, std::string_view data) {
  const std::size_t begin = entry.at("data_offsets").at(0), end = entry.at("data_offsets").at(1);
  const auto bytes = data.substr(begin, end - begin);
  const Shape shape(whole_numbers(key, entry, "shape"));
  const auto type = entry.at("dtype").get<std::string>();
  if (type == "F32") return decode_as<float>(key, shape, bytes);
  if (type == "F64") return decode_as<double>(key, shape, bytes);
  if (type == "F16") return decode_as<Eigen::half>(key, shape, bytes);
  if (type == "BF16") return decode_as<Eigen::bfloat16>(key, shape, bytes);
  if (type == "I64") return decode_as<std::int64_t>(key, shape, bytes);  // Batch norm's step counter.
  if (type == "I32") return decode_as<std::int32_t>(key, shape, bytes);
  if (type == "U8" || type == "BOOL") return decode_as<std::uint8_t>(key, shape, bytes);
  fail<FileError>("tensor '", key, "': expected F32, F64, F16 or BF16, got ", type);
}

/// Where the tensors start. It reads 9 bytes, so a file of another kind or past the limits is refused at once.
inline std::size_t safetensors_data_offset(const std::filesystem::path& path) {
  const std::string start = read_part(path, 0, 9);
  return sizeof(std::uint64_t) + naming(path, [&] { return safetensors_header_length(start, file_size(path)); });
}

}  // namespace detail

MCDROP_DEFINITION Archive decode_safetensors(std::string_view bytes) try {
  const std::size_t length = detail::safetensors_header_length(bytes, bytes.size());
  bytes.remove_prefix(sizeof(std::uint64_t));
  const auto header = nlohmann::json::parse(bytes.substr(0, length));
  bytes.remove_prefix(length);
  detail::check_layout(header, std::ssize(bytes));
  Archive archive;
  for (const auto& [key, entry] : header.items()) {
    if (key != "__metadata__") {
      archive.tensors[key] = detail::decode_tensor(key, entry, bytes);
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

MCDROP_DEFINITION std::string encode_safetensors(const Archive& archive) {
  auto header = nlohmann::json::object();
  if (!archive.metadata.empty()) header["__metadata__"] = archive.metadata;
  std::size_t end = 0;
  for (const auto& [key, tensor] : archive.tensors) {
    const std::size_t begin = std::exchange(end, end + tensor.values().size_bytes());
    const auto dims = tensor.shape().dims();
    header[key] = {{"dtype", "F32"}, {"shape", std::vector(dims.begin(), dims.end())}, {"data_offsets", {begin, end}}};
  }
  std::string json = header.dump();
  json.resize(round_up(std::ssize(json), 8), ' ');  // Aligns the data.
  const std::uint64_t length = json.size();
  std::string bytes = std::string(reinterpret_cast<const char*>(&length), sizeof length) + json;
  bytes.reserve(bytes.size() + end);
  for (const auto& [key, tensor] : archive.tensors) {
    bytes.append(reinterpret_cast<const char*>(tensor.data()), tensor.values().size_bytes());
  }
  return bytes;
}

MCDROP_DEFINITION Archive read_safetensors(const std::filesystem::path& path) {
  detail::safetensors_data_offset(path);
  const std::string bytes = read_file(path);
  return naming(path, [&] { return decode_safetensors(bytes); });
}

MCDROP_DEFINITION std::string read_model_bytes(const std::filesystem::path& path) {
  const std::size_t data = detail::safetensors_data_offset(path);
  std::string bytes = read_file(path);
  if (data < bytes.size() && bytes.find_first_not_of('\0', data) == std::string::npos) {
    fail_on(path, "the tensors are all zeros; copy or download the file again");
  }
  return bytes;
}

}  // namespace mcdrop
