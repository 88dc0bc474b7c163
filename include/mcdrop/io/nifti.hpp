#pragma once

#include <nifti2_io.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/shape.hpp"
#include "mcdrop/io/file.hpp"

namespace mcdrop {

/// A zlib stream, which reads plain files as well as compressed ones.
using GzipFile = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

inline GzipFile open_gzip(const std::filesystem::path& path, const char* mode) {
  GzipFile file(gzopen(path.c_str(), mode), gzclose);
  if (!file) fail_with_errno(path, "open");
  return file;
}

/// Owns a header as it is stored, from nifti_clib.
template <class Header>
std::unique_ptr<Header, void (*)(void*)> own_header(Header* header) {
  return {header, std::free};
}

/// A NIfTI-1, NIfTI-2 or Analyze file, compressed or not. nifti_clib parses the header.
///
/// The voxels come through zlib, because nifti_clib allocates whatever a header promises, turns NaN into 0, ignores the
/// checksum, and reads x.nii when asked for x.nii.gz if both exist.
class NiftiFile {
 public:
  explicit NiftiFile(std::filesystem::path path) : path_(std::move(path)) {
    open_gzip(path_, "rb");  // nifti_clib does not say why it cannot open a file.
    nifti_set_debug_level(0);
    header_.reset(nifti_image_read(path_.c_str(), 0));
    if (!header_ || (path_ != header_->fname && path_ != header_->iname)) {  // nifti_clib also tries similar names.
      refuse("not a NIfTI file (.nii, .nii.gz or .hdr), or its header is damaged or cut short");
    }
    refuse_repaired_header();
    Index bytes = header_->nbyper;
    for (Index axis = 1; axis <= header_->ndim; ++axis) {
      if (header_->dim[axis] > max_bytes / bytes) refuse("the header promises more than ", max_bytes >> 30, " GiB");
      bytes *= header_->dim[axis];
    }
  }

  /// Every field but `data`.
  const nifti_image& header() const { return *header_; }

  /// The content of the first header extension with this code, without its padding.
  std::optional<std::string_view> extension(int code) const {
    for (const nifti1_extension& entry : std::span(header_->ext_list, header_->num_ext)) {
      if (entry.ecode == code) return std::string_view(entry.edata, strnlen(entry.edata, entry.esize - 8));
    }
    return std::nullopt;
  }

  /// The voxels, first axis fastest, before scaling, in this machine's byte order. T must match `header().datatype`.
  template <class T>
  std::vector<T> voxels() const {
    if (std::cmp_not_equal(sizeof(T), header_->nbyper)) {
      fail<ArgumentError>("nifti: expected a type of ", header_->nbyper, " bytes, got one of ", sizeof(T));
    }
    const GzipFile file = open_gzip(header_->iname, "rb");
    if (gzseek(file.get(), header_->iname_offset, SEEK_SET) < 0) refuse("the header's data offset is wrong");
    std::vector<T> values;
    for (Index done = 0; done < header_->nvox; done = std::ssize(values)) {  // Grows only as far as the file goes.
      values.resize(std::min<Index>(header_->nvox, 2 * done + (1 << 20)));
      const std::size_t wanted = values.size() - done;
      const std::size_t got = gzfread(values.data() + done, sizeof(T), wanted, file.get());
      if (got < wanted) {
        refuse("cut short or damaged: the header promises ", header_->nvox, " values and the file gives ", done + got,
               "; copy or export it again");
      }
    }
    verify_checksum(file.get());
    if (header_->swapsize > 1 && header_->byteorder != nifti_short_order()) {
      nifti_swap_Nbytes(header_->nvox * header_->nbyper / header_->swapsize, header_->swapsize, values.data());
    }
    return values;
  }

  /// Throws a FileError that names the file.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail<FileError>(path_.string(), ": ", cause...);
  }

 private:
  static constexpr Index max_bytes = Index{64} << 30;

  /// nifti_clib replaces a size or a data offset that cannot be right with a guess.
  void refuse_repaired_header() const {
    const char* name = header_->fname;
    int version = 0, swapped = 0;
    own_header(nifti_read_header(name, &version, 0));
    const bool valid = version == 2 ? own_header(nifti_read_n2_hdr(name, &swapped, 1)) != nullptr
                                    : own_header(nifti_read_n1_hdr(name, &swapped, 1)) != nullptr;
    if (!valid || header_->ndim < 1) refuse("the header is damaged: its sizes or its type are not valid");
    const Index header_end = (version == 2 ? sizeof(nifti_2_header) : sizeof(nifti_1_header)) + sizeof(nifti1_extender);
    if (std::strcmp(name, header_->iname) == 0 && header_->iname_offset < header_end) {
      refuse("the header is damaged: its data offset is not valid");
    }
  }

  /// zlib checks a stream when a read reaches its end.
  void verify_checksum(gzFile file) const {
    int status = Z_OK;
    gzgetc(file);
    gzerror(file, &status);
    if (status != Z_OK) refuse("the compressed data is cut short or damaged; copy or export it again");
  }

  std::filesystem::path path_;
  std::unique_ptr<nifti_image, void (*)(nifti_image*)> header_{nullptr, nifti_image_free};
};

}  // namespace mcdrop
