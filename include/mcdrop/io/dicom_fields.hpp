#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/io/errors.hpp"

namespace mcdrop {

/// A group and an element: (0020,0032) is 0x0020'0032.
using DicomTag = std::uint32_t;

namespace detail {

/// "(0020,0032)"
inline std::string dicom_key(DicomTag tag) {
  std::array<char, 12> key{};
  std::snprintf(key.data(), key.size(), "(%04X,%04X)", tag >> 16, tag & 0xFFFF);
  return key.data();
}

}  // namespace detail

/// The fields of a DICOM file, or of an item within it. One that is absent is the same as one that is empty.
/// Copies share the data, and an item keeps its file's alive.
class DicomFields {
 public:
  const std::filesystem::path& path() const { return file_->path; }

  /// Binary numbers are in this machine's byte order, whatever the file's.
  std::string_view bytes(DicomTag tag) const {
    const nlohmann::json* value = find(tag, "bytes");
    if (value == nullptr) return {};
    return {reinterpret_cast<const char*>(value->get_binary().data()), value->get_binary().size()};
  }

  /// The value without its padding.
  std::string string(DicomTag tag) const { return std::string(trimmed(bytes(tag))); }

  /// The values between backslashes.
  std::vector<std::string> strings(DicomTag tag) const {
    std::vector<std::string> values;
    for (std::string_view rest = trimmed(bytes(tag)); !rest.empty();) {
      const std::size_t end = std::min(rest.find('\\'), rest.size() - 1) + 1;
      values.emplace_back(trimmed(rest.substr(0, rest[end - 1] == '\\' ? end - 1 : end)));
      rest.remove_prefix(end);
    }
    return values;
  }

  /// The value as an array of T. It serves for private fields, whose type a file need not state.
  template <class T>
  std::vector<T> array(DicomTag tag) const {
    const std::string_view stored = bytes(tag);
    std::vector<T> values(stored.size() / sizeof(T));
    stored.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
    return values;
  }

  /// Numbers stored as text or in binary. Throws if one is not finite. A binary field must be among
  /// `binary_dicom_fields`, for the files that do not state types.
  std::vector<double> numbers(DicomTag tag) const {
    std::vector<double> values = unchecked_numbers(tag);
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
      refuse("the DICOM field ", detail::dicom_key(tag), " is damaged: expected a number");
    }
    return values;
  }

  /// The first of them.
  std::optional<double> number(DicomTag tag) const {
    const std::vector<double> values = numbers(tag);
    return values.empty() ? std::nullopt : std::optional(values.front());
  }

  /// The items of a sequence.
  std::vector<DicomFields> items(DicomTag tag) const {
    std::vector<DicomFields> found;
    if (const nlohmann::json* sequence = find(tag, "items")) {
      for (const nlohmann::json& item : *sequence) found.emplace_back(*this).fields_ = &item;
    }
    return found;
  }

  /// Where a private field lies in this file. `usual` is its tag in the first block, such as 0x0029'1010, which is
  /// also the answer if no block names `creator`.
  DicomTag private_tag(DicomTag usual, std::string_view creator) const {
    const DicomTag group = usual & 0xFFFF'0000;
    const auto& fields = fields_->get_ref<const nlohmann::json::object_t&>();
    const auto end = fields.upper_bound(detail::dicom_key(group | 0xFF));
    for (auto field = fields.lower_bound(detail::dicom_key(group | 0x10)); field != end; ++field) {
      const DicomTag block = std::stoul(field->first.substr(6), nullptr, 16);
      if (trimmed(bytes(group | block)) == creator) return group | block << 8 | (usual & 0xFF);
    }
    return usual;
  }

  /// Throws a FileError that names the file.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail_on(path(), cause...);
  }

 protected:
  /// `fields` has a key for each tag, and under it "type" and "bytes", or "items".
  DicomFields(const std::filesystem::path& path, nlohmann::json fields)
      : file_(new File{path, std::move(fields)}), fields_(&file_->fields) {}

 private:
  struct File {
    std::filesystem::path path;
    nlohmann::json fields;
  };

  static std::string_view trimmed(std::string_view value) {
    constexpr std::string_view padding(" \0", 2);
    value.remove_prefix(std::min(value.find_first_not_of(padding), value.size()));
    return value.substr(0, value.find_last_not_of(padding) + 1);
  }

  static double parse_number(std::string word) {
    std::ranges::replace(word, ',', '.');  // Some writers follow their locale.
    const char* end = word.data() + word.size();
    double value = NAN;
    return std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, value).ptr == end ? value : NAN;
  }

  const nlohmann::json* find(DicomTag tag, const char* part) const {
    const auto field = fields_->find(detail::dicom_key(tag));
    return field != fields_->end() && field->contains(part) ? &field->at(part) : nullptr;
  }

  std::vector<double> unchecked_numbers(DicomTag tag) const {
    const nlohmann::json* stated = find(tag, "type");
    const std::string type = stated != nullptr ? stated->get<std::string>() : "";
    const auto widened = [](const auto& values) { return std::vector<double>(values.begin(), values.end()); };
    if (type == "US") return widened(array<std::uint16_t>(tag));
    if (type == "SS") return widened(array<std::int16_t>(tag));
    if (type == "UL") return widened(array<std::uint32_t>(tag));
    if (type == "SL") return widened(array<std::int32_t>(tag));
    if (type == "FL" || type == "OF") return widened(array<float>(tag));
    if (type == "FD" || type == "OD") return array<double>(tag);
    std::vector<double> values;
    for (std::string& word : strings(tag)) values.push_back(parse_number(std::move(word)));
    return values;
  }

  std::shared_ptr<const File> file_;
  const nlohmann::json* fields_;
};

}  // namespace mcdrop
