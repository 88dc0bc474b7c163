#pragma once

// The structure of a DICOM data set (PS3.5, section 7): fields of a tag, perhaps a type, a length and a value, some of
// which are sequences of further data sets. GDCM aborts or allocates gigabytes where this structure is damaged.

#include <algorithm>
#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// A group and an element: (0020,0032) is 0x0020'0032.
using DicomTag = std::uint32_t;

/// The pixels are integers under the last of these tags, or floats or doubles under one of the two before it.
inline constexpr DicomTag dicom_float_pixel_data = 0x7FE0'0008, dicom_pixel_data = 0x7FE0'0010;

/// The length of a value that a delimiter ends.
inline constexpr Index dicom_undefined_length = 0xFFFF'FFFF;

/// Where in its file the value of a field lies.
struct DicomSpan {
  DicomTag tag;
  Index offset, length;
};

namespace detail {

inline constexpr const char* damaged_dicom = "the DICOM file is cut short or damaged; copy or export it again";

struct DicomField;
using DicomSet = std::map<DicomTag, DicomField>;

struct DicomField {
  std::string type;   ///< The two letters of its value representation. Empty if the file does not state one.
  std::string bytes;  ///< Binary numbers of a stated type are little-endian here, whatever the file's order.
  std::vector<DicomSet> items;
};

/// Parses a data set. It checks each length against the stream's before it allocates, and throws a FileError if one
/// does not fit.
class DicomParser {
 public:
  DicomParser(std::istream& stream, Index start, Index size, bool big_endian = false)
      : stream_(stream), at_(start), size_(size), big_endian_(big_endian) {
    stream.seekg(start);
  }

  Index position() const { return at_; }
  const std::optional<DicomSpan>& pixel_data() const { return pixel_data_; }

  /// Adds to `set` the fields from here on, and stops before the first whose tag is beyond `last`.
  void read(DicomSet& set, DicomTag last) { read_set(set, size_, true, 0, last); }

 private:
  static constexpr DicomTag item = 0xFFFE'E000, item_end = 0xFFFE'E00D, sequence_end = 0xFFFE'E0DD, no_last = ~0U;
  static constexpr int max_depth = 32;

  static bool is_one_of(std::string_view type, std::string_view types) {
    return !type.empty() && types.find(type) != std::string_view::npos;
  }

  void require(bool sound) const {
    if (!sound || !stream_) fail<FileError>(damaged_dicom);
  }

  void go_to(Index position) {
    require(position <= size_);
    if (position != at_) stream_.seekg(at_ = position);
  }

  std::string take(Index count) {
    require(count <= size_ - at_);
    std::string bytes(count, '\0');
    require(stream_.read(bytes.data(), count).good());
    at_ += count;
    return bytes;
  }

  std::uint32_t integer(std::string_view bytes) const {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      value = value << 8 | static_cast<std::uint8_t>(bytes[big_endian_ ? i : bytes.size() - 1 - i]);
    }
    return value;
  }

  DicomTag tag_of(std::string_view bytes) const {
    return integer(bytes.substr(0, 2)) << 16 | integer(bytes.substr(2, 2));
  }

  /// Files do not always state types as their transfer syntax says, so the fields themselves decide: a data set states
  /// them if its parent does, and its first field has two capitals after the tag.
  void read_set(DicomSet& set, Index end, bool typed, int depth, DicomTag last = no_last) {
    require(depth < max_depth);
    for (const Index start = at_; at_ + 8 <= end;) {
      const std::string head = take(8);
      const DicomTag tag = tag_of(head);
      if (tag > last) return go_to(at_ - 8);
      if (tag == item_end) return;
      const bool capitals = std::ranges::all_of(head.substr(4, 2), [](char c) { return c >= 'A' && c <= 'Z'; });
      if (at_ == start + 8) typed &= capitals;
      DicomField field{typed && capitals ? head.substr(4, 2) : "", {}, {}};
      const bool is_long = is_one_of(field.type, "OB OD OF OL OV OW SQ SV UC UN UR UT UV");
      const Index length = integer(is_long ? take(4) : head.substr(field.type.empty() ? 4 : 6));
      if (field.type == "UN") field.type.clear();

      if (tag < dicom_float_pixel_data || tag > dicom_pixel_data) {
        read_value(field, tag, length, typed, depth);
        if (length > 0) set.emplace(tag, std::move(field));
        continue;
      }
      if (depth == 0) pixel_data_ = {tag, at_, length};
      if (last == dicom_pixel_data) return;
      skip_pixels(length);
    }
  }

  void read_value(DicomField& field, DicomTag tag, Index length, bool typed, int depth) {
    if (length == dicom_undefined_length) return read_items(field, std::nullopt, typed, depth);
    const Index start = at_;
    field.bytes = take(field.type == "SQ" ? std::min<Index>(length, 4) : length);
    if (field.type == "SQ" || (field.type.empty() && length >= 8 && tag_of(field.bytes) == item)) {
      go_to(start);
      try {
        read_items(field, start + length, typed, depth);
        field.bytes.clear();
      } catch (const FileError&) {
        if ((tag >> 16) % 2 == 0) throw;  // Vendors' private sequences may break the rules, and are seldom needed.
      }
      return go_to(start + length);
    }
    const Index unit = is_one_of(field.type, "US SS OW AT")      ? 2
                       : is_one_of(field.type, "UL SL FL OF OL") ? 4
                       : is_one_of(field.type, "FD OD")          ? 8
                                                                 : 1;
    for (Index i = 0; big_endian_ && i + unit <= length; i += unit)
      std::reverse(&field.bytes[i], &field.bytes[i + unit]);
  }

  void read_items(DicomField& field, std::optional<Index> end, bool typed, int depth) {
    while (!end || at_ < *end) {
      const DicomTag tag = tag_of(take(4));
      const Index length = integer(take(4));
      if (tag == sequence_end) return;
      require(tag == item);
      const Index last_byte = length == dicom_undefined_length ? end.value_or(size_) : at_ + length;
      read_set(field.items.emplace_back(), last_byte, typed, depth + 1);
      require(at_ <= last_byte);
    }
  }

  /// Compressed pixels are items of raw bytes.
  void skip_pixels(Index length) {
    if (length != dicom_undefined_length) return go_to(at_ + length);
    for (DicomTag tag = item; tag == item; go_to(at_ + length)) {
      tag = tag_of(take(4));
      length = integer(take(4));
    }
  }

  std::istream& stream_;
  Index at_, size_;
  bool big_endian_;
  std::optional<DicomSpan> pixel_data_;
};

}  // namespace detail

}  // namespace mcdrop
