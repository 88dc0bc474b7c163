#pragma once

#include <nifti2_io.h>
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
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
#include "mcdrop/io/text.hpp"

namespace mcdrop {

/// A zlib stream, which reads plain files as well as compressed ones.
using GzipFile = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

inline GzipFile open_gzip(const std::filesystem::path& path, const char* mode) {
  GzipFile file(gzopen(path.c_str(), mode), gzclose);
  if (!file) fail_with_errno(path, "open");
  return file;
}

/// Takes ownership of a header that nifti_clib has allocated.
template <class Header>
std::unique_ptr<Header, void (*)(void*)> own_header(Header* header) {
  return {header, std::free};
}

/// A NIfTI-1, NIfTI-2 or Analyze file, compressed or not. Either file of a .hdr and .img pair stands for both.
///
/// nifti_clib interprets the header once it has been checked, but opens no file: it prints its errors, guesses at sizes
/// that cannot be right, allocates whatever a header promises, turns NaN into 0, ignores the checksum, and reads x.nii
/// when asked for x.nii.gz.
class NiftiFile {
 public:
  explicit NiftiFile(const std::filesystem::path& path) : path_(path), data_path_(path) {
    const std::filesystem::path header_path = ends_in(path, ".img") ? partner(".hdr") : path;
    const std::string start = ByteFile::start_of(header_path, sizeof(nifti_2_header) + sizeof(nifti1_extender));
    if (!parse(start, nifti_convert_n1hdr2nim, 1) && !parse(start, nifti_convert_n2hdr2nim, 2)) {
      refuse("not a NIfTI file (.nii, .nii.gz or .hdr), or its header is damaged or cut short");
    }
    if (!one_file_ && header_path == path) data_path_ = partner(".img");
    if (start.size() > header_size_ && start[header_size_] != 0) read_extensions(header_path);
  }

  /// Every field but `data`, the extensions and the files' names.
  const nifti_image& header() const { return *header_; }

  /// The content of the first header extension with this code, without its padding.
  std::optional<std::string_view> extension(int code) const {
    const auto found = extensions_.find(code);
    return found == extensions_.end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }

  /// The file that holds the voxels, from `header().iname_offset` on.
  const std::filesystem::path& data_path() const { return data_path_; }

  bool swapped() const { return header_->byteorder != nifti_short_order(); }

  /// The voxels, first axis fastest, before scaling, in this machine's byte order. T must match `header().datatype`.
  template <class T>
  std::vector<T> voxels() const {
    if (std::cmp_not_equal(sizeof(T), header_->nbyper)) {
      fail<ArgumentError>("nifti: expected a type of ", header_->nbyper, " bytes, got one of ", sizeof(T));
    }
    const Index offset = header_->iname_offset, size = header_->nvox * header_->nbyper;
    constexpr Index slab = 64 << 20;  // A large file is read in slabs, so that it is never in memory twice.
    ByteFile file(data_path_, offset + size, size / slab);
    std::vector<T> values;
    for (Index done = 0; done < size; done += slab) {
      const std::string bytes = file.read(offset + done, std::min(slab, size - done));
      if (done == 0) file.check_size();
      values.resize(header_->nvox);
      bytes.copy(reinterpret_cast<char*>(values.data()) + done, bytes.size());
    }
    if (header_->swapsize > 1 && swapped()) {
      nifti_swap_Nbytes(size / header_->swapsize, header_->swapsize, values.data());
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

  /// Whether `bytes` start with a header of this version.
  template <class Header>
  bool parse(std::string_view bytes, nifti_image* (*convert)(Header, const char*), int version) {
    Header stored{};
    if (bytes.copy(reinterpret_cast<char*>(&stored), sizeof stored) < sizeof stored) return false;
    Header native = stored;
    if (native.sizeof_hdr != sizeof native) swap_nifti_header(&native, version);
    if (native.sizeof_hdr != sizeof native || (version == 2 && NIFTI_VERSION(native) != 2)) return false;
    header_size_ = sizeof native;
    one_file_ = NIFTI_VERSION(native) != 0 && NIFTI_ONEFILE(native);
    check(native);
    nifti_set_debug_level(0);
    header_.reset(convert(stored, nullptr));
    if (!header_) return false;
    // The standard takes an offset that lies within the header of a single file for the header's end.
    if (one_file_)
      header_->iname_offset = std::max<Index>(header_->iname_offset, header_size_ + sizeof(nifti1_extender));
    if (header_->nifti_type == NIFTI_FTYPE_ANALYZE) {  // SPM keeps a scale there too, which nifti_clib passes over.
      header_->scl_slope = native.scl_slope;
      header_->scl_inter = native.scl_inter;
    }
    return true;
  }

  void check(const auto& header) const {
    int value_bytes = 0;
    nifti_datatype_sizes(header.datatype, &value_bytes, nullptr);
    if (value_bytes == 0 || header.dim[0] < 1 || header.dim[0] > 7) {
      refuse("the header is damaged: its number of axes or its type is not valid");
    }
    Index bytes = value_bytes;
    for (int axis = 1; axis <= header.dim[0]; ++axis) {
      if (header.dim[axis] < 1) refuse("the header is damaged: axis ", axis, " has ", header.dim[axis], " values");
      if (header.dim[axis] > max_bytes / bytes) refuse("the header promises more than ", max_bytes >> 30, " GiB");
      bytes *= header.dim[axis];
    }
    if (!(header.vox_offset >= 0 && header.vox_offset < 1 << 30))
      refuse("the header is damaged: its data offset is not valid");
  }

  /// An extension is its size, its code and its content. Like nifti_clib, this stops at one that does not fit.
  void read_extensions(const std::filesystem::path& path) {
    const Index end = one_file_ ? std::min<Index>(header_->iname_offset, max_extension_bytes) : max_extension_bytes;
    const std::string bytes = ByteFile::start_of(path, end);
    std::int32_t entry[2] = {};
    for (std::size_t at = header_size_ + sizeof(nifti1_extender); at + sizeof entry <= bytes.size(); at += entry[0]) {
      bytes.copy(reinterpret_cast<char*>(entry), sizeof entry, at);
      if (swapped()) nifti_swap_4bytes(2, entry);
      if (std::cmp_less(entry[0], sizeof entry) || at + entry[0] > bytes.size()) return;
      const std::string_view content = std::string_view(bytes).substr(at + sizeof entry, entry[0] - sizeof entry);
      extensions_.emplace(entry[1], content.substr(0, content.find('\0')));
    }
  }

  std::filesystem::path path_, data_path_;
  std::size_t header_size_ = 0;
  bool one_file_ = false;
  std::unique_ptr<nifti_image, void (*)(nifti_image*)> header_{nullptr, nifti_image_free};
  std::map<int, std::string> extensions_;
};

}  // namespace mcdrop
