#pragma once

#include <filesystem>
#include <string>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/io/isolated.hpp"

namespace mcdrop::mri::detail {

/// Decodes some frames of a compressed DICOM file with GDCM. The arguments are the first frame and the number of frames
/// to decode, then the frames, rows, columns and bytes of a frame that the header promises. The result is empty if the
/// pixel data does not agree with those.
std::string decompress_frames(const std::filesystem::path& path, const IsolatedTask::Arguments& arguments);

}  // namespace mcdrop::mri::detail

#ifndef MCDROP_MRI_COMPILED
#include "mcdrop/mri/formats/dicom_codecs_impl.hpp"
#endif
