#pragma once

// The pixel data of one DICOM file. Plain frames are read where they lie, and GDCM decodes the others.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/io/dicom.hpp"
#include "mcdrop/mri/formats/dicom_codecs.hpp"
#include "mcdrop/mri/formats/dicom_tags.hpp"
#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri::detail {

class DicomPixels {
 public:
  explicit DicomPixels(const DicomFile& file)
      : path_(file.path()),
        rows_(count(file, tag::rows, max_side)),
        columns_(count(file, tag::columns, max_side)),
        frames_(file.number(tag::frames).value_or(0) != 0 ? count(file, tag::frames, max_frames) : 1),
        bits_(count(file, tag::bits_allocated, 64)),
        bits_stored_(file.number(tag::bits_stored) ? count(file, tag::bits_stored, bits_) : bits_),
        lowest_bit_(
            std::clamp<double>(file.number(tag::high_bit).value_or(0) + 1 - bits_stored_, 0, bits_ - bits_stored_)),
        kind_(file.pixel_data()->tag != dicom_pixel_data    ? 'f'
              : file.number(tag::pixel_representation) == 1 ? 'i'
                                                            : 'u'),
        has_table_(!file.items(tag::lookup_table).empty()),
        grey_(file.number(tag::samples_per_pixel).value_or(1) == 1 && file.string(tag::photometric) != "PALETTE COLOR"),
        big_endian_(file.is_big_endian()),
        deflated_(file.is_deflated()),
        stored_(file.pixel_data().value()) {}

  const std::filesystem::path& path() const { return path_; }
  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index frames() const { return frames_; }
  bool grey() const { return grey_; }

  /// Throws unless the file holds the frames that its header promises. It decodes nothing.
  void check() const {
    if (!grey_) refuse("it is in colour, and only grey images can be read");
    if (has_table_) refuse("its values go through a Modality LUT, which is not applied; convert it with dcm2niix");
    if (kind_ == 'f' ? bits_ != 32 && bits_ != 64 : bits_ != 8 && bits_ != 16 && bits_ != 32) {
      refuse("expected integers of 8, 16 or 32 bits, or floats of 32 or 64, got pixels of ", bits_);
    }
    if (stored_.length == dicom_undefined_length) return check_fragments();
    const auto size = static_cast<Index>(file_size(path_));
    const Index promised = frames_ * frame_bytes();
    const Index held = std::min(stored_.length, deflated_ ? size * best_deflate_ratio : size - stored_.offset);
    // Some writers pad the pixels. A surplus of a whole frame or more counts as padding only if it is all zeros.
    const bool surplus =
        held - promised >= frame_bytes() &&
        (deflated_ ||
         read_part(path_, stored_.offset + promised, held - promised).find_first_not_of('\0') != std::string::npos);
    if (held < promised || surplus) {
      refuse("cut short or damaged: the header promises ", promised, " bytes of pixels and the file gives ", held,
             "; copy or export it again");
    }
  }

  /// The stored values of some frames, row by row.
  std::vector<float> read(Index first, Index count) const {
    const bool plain = !deflated_ && stored_.length != dicom_undefined_length;
    std::string bytes = plain ? read_part(path_, stored_.offset + first * frame_bytes(), count * frame_bytes())
                              : decompress(first, count);
    if (std::ssize(bytes) != count * frame_bytes()) refuse(damaged);
    std::vector<float> values(count * rows_ * columns_);
    decode(bytes, {kind_, bits_ / 8, plain && big_endian_}, {}, values);
    if (kind_ != 'f' && bits_stored_ < std::min<Index>(bits_, 24)) drop_unused_bits(values, plain ? lowest_bit_ : 0);
    return values;
  }

 private:
  static constexpr Index max_side = 8192, max_frames = 1 << 18;
  static constexpr const char* damaged = "the pixel data is cut short or damaged; copy or export it again";

  static Index count(const DicomFile& file, DicomTag field, Index most) {
    const double value = file.number(field).value_or(0);
    if (value < 1 || value > most) {
      file.refuse("expected 1 to ", most, " in the DICOM field ", mcdrop::detail::dicom_key(field), ", got ", value);
    }
    return static_cast<Index>(value);
  }

  [[noreturn]] void refuse(const auto&... cause) const { fail_on(path_, cause...); }

  Index frame_bytes() const { return rows_ * columns_ * bits_ / 8; }

  /// The length of the value that starts at `offset`.
  Index length_before(Index offset) const {
    const std::string bytes = read_part(path_, offset - 4, 4);
    std::uint32_t length = 0;
    if (bytes.copy(reinterpret_cast<char*>(&length), sizeof length) < sizeof length) refuse(damaged);
    return length;
  }

  /// Compressed data is a table, at least one fragment for each frame, and a delimiter. GDCM pads what is missing.
  void check_fragments() const {
    using namespace std::string_view_literals;
    Index at = stored_.offset, items = 0;
    for (; read_part(path_, at, 4) == "\xFE\xFF\0\xE0"sv; ++items) at += 8 + length_before(at + 8);
    if (items <= frames_ || read_part(path_, at, 4) != "\xFE\xFF\xDD\xE0") refuse(damaged);
  }

  /// Decodes a few frames at a time, so that a header which promises too much cannot exhaust the memory.
  std::string decompress(Index first, Index count) const {
    const Index most = std::max<Index>((64 << 20) / frame_bytes(), 1);
    std::string bytes;
    for (Index done = 0; done < count && std::ssize(bytes) == done * frame_bytes(); done += most) {
      const IsolatedTask task{decompress_frames,
                              (64 << 20) + 16 * (frames_ * frame_bytes() + static_cast<Index>(file_size(path_))),
                              {first + done, std::min(most, count - done), frames_, rows_, columns_, frame_bytes()}};
      const Isolated decoded = run_isolated(task, path_);
      // libjpeg only prints a warning, and carries on.
      if (!decoded.value || decoded.printed.find("Corrupt JPEG") != std::string::npos) refuse(damaged);
      bytes += *decoded.value;
    }
    return bytes;
  }

  /// Keeps only the stored bits of each pixel. The others may hold an overlay, and need not extend the sign.
  void drop_unused_bits(std::vector<float>& values, Index lowest_bit) const {
    const std::int64_t range = std::int64_t{1} << bits_stored_;
    for (float& value : values) {
      const std::int64_t low = static_cast<std::int64_t>(value) >> lowest_bit & (range - 1);
      value = static_cast<float>(kind_ == 'i' && low >= range / 2 ? low - range : low);
    }
  }

  std::filesystem::path path_;
  Index rows_, columns_, frames_, bits_, bits_stored_, lowest_bit_;
  char kind_;  ///< As in `NumberType`.
  bool has_table_, grey_, big_endian_, deflated_;
  DicomSpan stored_;
};

}  // namespace mcdrop::mri::detail
