#pragma once

#include <zlib.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/core/shape.hpp"
#include "mcdrop/io/byte_file.hpp"
#include "mcdrop/io/errors.hpp"
#include "mcdrop/io/imaging/nifti_header.hpp"
#include "mcdrop/io/npy.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop {

/// A zlib stream, which reads plain files as well as compressed ones.
using GzipFile = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

inline GzipFile open_gzip(const std::filesystem::path& path, const char* mode) {
  GzipFile file(gzopen(path.c_str(), mode), gzclose);
  if (!file) fail_with_errno(path, "open");
  return file;
}

/// A NIfTI-1, NIfTI-2 or Analyze file, compressed or not. Either file of a .hdr and .img pair stands for both.
class NiftiFile {
 public:
  explicit NiftiFile(const std::filesystem::path& path) : path_(path), data_path_(path) {
    const std::filesystem::path header_path = ends_in(path, ".img") ? partner(".hdr") : path;
    const std::string start = ByteFile::start_of(header_path, imaging::NiftiHeader::size_2 + 4);
    const auto header = imaging::decode_nifti_header(start);
    if (!header) refuse("not a NIfTI file (.nii, .nii.gz or .hdr), or its header is damaged or cut short");
    header_ = *header;
    check();
    if (!header_.is_one_file() && header_path == path) data_path_ = partner(".img");
    if (std::ssize(start) > header_.size && start[header_.size] != 0) read_extensions(header_path);
  }

  const imaging::NiftiHeader& header() const { return header_; }

  NumberType type() const {
    static const std::map<int, std::pair<char, int>> types{
        {2, {'u', 1}},    {4, {'i', 2}},     {8, {'i', 4}},     {16, {'f', 4}},   {32, {'c', 8}},
        {64, {'f', 8}},   {256, {'i', 1}},   {512, {'u', 2}},   {768, {'u', 4}},  {1024, {'i', 8}},
        {1280, {'u', 8}}, {1536, {'f', 16}}, {1792, {'c', 16}}, {2048, {'c', 32}}};
    const auto found = types.find(header_.datatype);
    if (found != types.end()) return {found->second.first, found->second.second, header_.swapped};
    if (header_.datatype == 128 || header_.datatype == 2304)
      refuse("voxels of type RGB are not supported; save the scan as FLOAT32");
    refuse("the header is damaged: its type is not valid");
  }

  /// The content of the first header extension with this code, without its padding.
  std::optional<std::string_view> extension(int code) const {
    const auto found = extensions_.find(code);
    return found == extensions_.end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }

  /// The file that holds the voxels, from `data_offset()` on.
  const std::filesystem::path& data_path() const { return data_path_; }

  /// The standard takes an offset that lies within the header of a single file for the header's end.
  Index data_offset() const {
    return std::max(static_cast<Index>(header_.vox_offset), header_.is_one_file() ? header_.size + 4 : 0);
  }

  /// Complex voxels, first axis fastest, before scaling, in this machine's byte order. `Real` must match `type()`.
  template <class Real>
  std::vector<std::complex<Real>> complex_voxels() const {
    const Index offset = data_offset(), size = header_.values_from(1) * Index{sizeof(std::complex<Real>)};
    constexpr Index slab = 64 << 20;  // A large file is read in slabs, so that it is never in memory twice.
    ByteFile file(data_path_, offset + size, size / slab);
    std::vector<std::complex<Real>> values;
    for (Index done = 0; done < size; done += slab) {
      std::string bytes = file.read(offset + done, std::min(slab, size - done));
      if (done == 0) file.check_size();
      for (auto word = bytes.begin(); header_.swapped && word != bytes.end(); word += sizeof(Real))
        std::reverse(word, word + sizeof(Real));
      values.resize(header_.values_from(1));
      bytes.copy(reinterpret_cast<char*>(values.data()) + done, bytes.size());
    }
    return values;
  }

  /// Throws a FileError that names the file.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail_on(path_, cause...);
  }

 private:
  static constexpr Index max_bytes = Index{64} << 30, max_extension_bytes = 64 << 20;

  static bool ends_in(const std::filesystem::path& path, std::string_view extension) {
    const std::string name = lower_case(path.filename().string());
    return name.ends_with(extension) || name.ends_with(text(extension, ".gz"));
  }

  /// The other file of a pair, in either letter case, compressed or not.
  std::filesystem::path partner(const std::string& extension) const {
    if (!ends_in(path_, extension == ".img" ? ".hdr" : ".img"))
      refuse("not a NIfTI file: a pair's header ends in .hdr");
    std::filesystem::path base = path_;
    if (lower_case(base.extension().string()) == ".gz") base.replace_extension();
    for (const std::string& ending : {extension, std::string(extension == ".img" ? ".IMG" : ".HDR")}) {
      for (const char* packed : {"", ".gz", ".GZ"}) {
        std::filesystem::path other = std::filesystem::path(base).replace_extension(ending + packed);
        if (exists(other)) return other;
      }
    }
    refuse("its ", extension, " file is missing");
  }

  void check() const {
    const imaging::NiftiHeader& header = header_;
    if (header.dim[0] < 1 || header.dim[0] > 7) refuse("the header is damaged: its number of axes is not valid");
    Index bytes = type().bytes;
    for (int axis = 1; axis <= header.dim[0]; ++axis) {
      if (header.dim[axis] < 1) refuse("the header is damaged: axis ", axis, " has ", header.dim[axis], " values");
      if (header.dim[axis] > max_bytes / bytes) refuse("the header promises more than ", max_bytes >> 30, " GiB");
      bytes *= header.dim[axis];
    }
    if (!(header.vox_offset >= 0 && header.vox_offset < 1 << 30))
      refuse("the header is damaged: its data offset is not valid");
  }

  /// An extension is its size, its code and its content. This stops at one that does not fit, as nifti_clib does.
  void read_extensions(const std::filesystem::path& path) {
    const Index end = header_.is_one_file() ? std::min(data_offset(), max_extension_bytes) : max_extension_bytes;
    const std::string bytes = ByteFile::start_of(path, end);
    std::int32_t entry[2] = {};
    for (std::size_t at = header_.size + 4; at + sizeof entry <= bytes.size(); at += entry[0]) {
      for (const Index i : {0, 1}) entry[i] = imaging::number_at<std::int32_t>(bytes, at + 4 * i, header_.swapped);
      if (std::cmp_less(entry[0], sizeof entry) || at + entry[0] > bytes.size()) return;
      const std::string_view content = std::string_view(bytes).substr(at + sizeof entry, entry[0] - sizeof entry);
      extensions_.emplace(entry[1], content.substr(0, content.find('\0')));
    }
  }

  std::filesystem::path path_, data_path_;
  imaging::NiftiHeader header_;
  std::map<int, std::string> extensions_;
};

}  // namespace mcdrop
