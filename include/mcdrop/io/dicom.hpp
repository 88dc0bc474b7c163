#pragma once

// A DICOM file (PS3.10): a preamble, a meta header that names the transfer syntax, and a data set in that syntax.

#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "mcdrop/io/dicom_fields.hpp"
#include "mcdrop/io/file.hpp"

namespace mcdrop {

/// Whether a file starts as DICOM does: with a preamble and DICM or, as older ones do, with an early tag.
inline bool is_dicom(const std::filesystem::path& path) {
  using namespace std::string_view_literals;
  std::string start(132, '\xff');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  const bool early_tag = (start.starts_with("\2\0"sv) || start.starts_with("\10\0"sv)) && (start[2] & 0xE0) == 0 &&
                         start[3] == 0 && start[7] == 0;
  return start.ends_with("DICM") || early_tag;
}

/// The fields of a DICOM file, with those of its meta header and without its pixel data.
class DicomFile : public DicomFields {
 public:
  enum Extent { whole, before_pixels };

  /// Throws a FileError that names the file if it is not DICOM, cut short or damaged.
  explicit DicomFile(const std::filesystem::path& path, Extent extent = whole) : DicomFields(path) {
    naming(path, [&] { parse(extent == whole ? ~DicomTag{0} : dicom_pixel_data); });
  }

  bool is_big_endian() const { return string(transfer_syntax) == "1.2.840.10008.1.2.2"; }
  bool is_deflated() const { return string(transfer_syntax) == "1.2.840.10008.1.2.1.99"; }

  /// Where the pixels lie, if there are any. In a deflated file, this counts the bytes of the inflated data set.
  const std::optional<DicomSpan>& pixel_data() const { return pixel_data_; }

 private:
  static constexpr DicomTag transfer_syntax = 0x0002'0010, end_of_meta_header = 0x0002'FFFF;
  static constexpr Index preamble_bytes = 132, max_inflated_bytes = Index{1} << 30;

  void parse(DicomTag last) {
    const bool has_preamble = read_part(path(), preamble_bytes - 4, 4) == "DICM";
    if (!is_dicom(path())) fail("not a DICOM file");
    std::ifstream stream(path(), std::ios::binary);
    const auto size = static_cast<Index>(file_size(path()));
    detail::DicomParser meta(stream, has_preamble ? preamble_bytes : 0, size);
    meta.read(own_fields(), end_of_meta_header);

    const auto read = [&](detail::DicomParser parser) {
      parser.read(own_fields(), last);
      pixel_data_ = parser.pixel_data();
    };
    if (!is_deflated()) return read({stream, meta.position(), size, is_big_endian()});
    std::istringstream plain(inflated(read_part(path(), meta.position(), size)));
    read({plain, 0, std::ssize(plain.view())});
  }

  static std::string inflated(std::string packed) {
    z_stream stream{};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
    stream.next_in = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_in = packed.size();
    std::string bytes;
    for (int status = Z_OK; status != Z_STREAM_END; bytes.resize(stream.total_out)) {
      if (status != Z_OK) fail(detail::damaged_dicom);
      if (std::ssize(bytes) > max_inflated_bytes) fail("it inflates to more than 1 GiB; export it without compression");
      stream.avail_out = 1 << 18;
      bytes.resize(stream.total_out + stream.avail_out);
      stream.next_out = reinterpret_cast<Bytef*>(&bytes[stream.total_out]);
      status = inflate(&stream, Z_NO_FLUSH);
    }
    return bytes;
  }

  std::optional<DicomSpan> pixel_data_;
};

}  // namespace mcdrop
