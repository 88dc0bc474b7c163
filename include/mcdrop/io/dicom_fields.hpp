#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/io/dicom_parser.hpp"
#include "mcdrop/io/errors.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop {

namespace detail {

/// A file need not state its fields' types. Of those that mcdrop reads as numbers, these are binary and the rest text.
inline constexpr std::pair<DicomTag, const char*> binary_dicom_fields[] = {
    {0x0018'9052, "FD"}, {0x0018'9082, "FD"}, {0x0018'9087, "FD"}, {0x0018'9098, "FD"}, {0x0020'9128, "UL"},
    {0x0020'9157, "UL"}, {0x0028'0002, "US"}, {0x0028'0010, "US"}, {0x0028'0011, "US"}, {0x0028'0100, "US"},
    {0x0028'0101, "US"}, {0x0028'0102, "US"}, {0x0028'0103, "US"}, {0x0028'9001, "UL"}, {0x0028'9002, "UL"},
    {0x0018'9053, "FD"}, {0x0018'9079, "FD"},
};

/// A tag as the standard writes it: "(0020,0032)".
inline std::string dicom_key(DicomTag tag) {
  std::array<char, 12> key{};
  std::snprintf(key.data(), key.size(), "(%04X,%04X)", tag >> 16, tag & 0xFFFF);
  return key.data();
}

}  // namespace detail

/// The fields of a DICOM file, or of an item within it. One that is absent is the same as one that is empty. Copies
/// share the data, and an item keeps its file's data alive.
class DicomFields {
 public:
  const std::filesystem::path& path() const { return file_->path; }

  /// Binary numbers are in this machine's byte order, whatever the file's.
  std::string_view bytes(DicomTag tag) const {
    const detail::DicomField* field = find(tag);
    return field == nullptr ? std::string_view() : field->bytes;
  }

  /// The value without its padding.
  std::string string(DicomTag tag) const { return std::string(trimmed(bytes(tag))); }

  /// The values between backslashes.
  std::vector<std::string> strings(DicomTag tag) const {
    std::vector<std::string> values;
    for (const std::string_view value : split(trimmed(bytes(tag)), '\\')) values.emplace_back(trimmed(value));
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

  /// The first of those numbers.
  std::optional<double> number(DicomTag tag) const {
    const std::vector<double> values = numbers(tag);
    return values.empty() ? std::nullopt : std::optional(values.front());
  }

  /// The items of a sequence.
  std::vector<DicomFields> items(DicomTag tag) const {
    std::vector<DicomFields> found;
    if (const detail::DicomField* sequence = find(tag)) {
      for (const detail::DicomSet& item : sequence->items) found.emplace_back(*this).fields_ = &item;
    }
    return found;
  }

  /// Where a private field lies in this file. `usual` is its tag in the first block, such as 0x0029'1010, which is
  /// also the answer if no block names `creator`.
  DicomTag private_tag(DicomTag usual, std::string_view creator) const {
    const DicomTag group = usual & 0xFFFF'0000;
    const auto end = fields_->upper_bound(group | 0xFF);
    for (auto block = fields_->lower_bound(group | 0x10); block != end; ++block) {
      if (trimmed(block->second.bytes) == creator) return group | (block->first & 0xFF) << 8 | (usual & 0xFF);
    }
    return usual;
  }

  /// Throws a FileError that names the file.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail_on(path(), cause...);
  }

 protected:
  explicit DicomFields(const std::filesystem::path& path) : file_(new File{path, {}}), fields_(&file_->fields) {}

  detail::DicomSet& own_fields() { return file_->fields; }

 private:
  struct File {
    std::filesystem::path path;
    detail::DicomSet fields;
  };

  const detail::DicomField* find(DicomTag tag) const {
    const auto field = fields_->find(tag);
    return field == fields_->end() ? nullptr : &field->second;
  }

  std::vector<double> unchecked_numbers(DicomTag tag) const {
    std::string_view type = find(tag) != nullptr ? find(tag)->type : std::string_view();
    for (const auto& [binary, implied] : detail::binary_dicom_fields) {
      if (type.empty() && binary == tag) type = implied;
    }
    const auto widened = [](const auto& values) { return std::vector<double>(values.begin(), values.end()); };
    if (type == "US") return widened(array<std::uint16_t>(tag));
    if (type == "SS") return widened(array<std::int16_t>(tag));
    if (type == "UL") return widened(array<std::uint32_t>(tag));
    if (type == "SL") return widened(array<std::int32_t>(tag));
    if (type == "FL" || type == "OF") return widened(array<float>(tag));
    if (type == "FD" || type == "OD") return array<double>(tag);
    std::vector<double> values;
    for (const std::string& word : strings(tag)) values.push_back(parse_decimal(word).value_or(NAN));
    return values;
  }

  std::shared_ptr<File> file_;
  const detail::DicomSet* fields_;
};

}  // namespace mcdrop
