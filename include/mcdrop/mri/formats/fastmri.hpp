#pragma once

// The HDF5 files of fastMRI (Zbontar et al. 2018), single- and multi-coil. They give a voxel size but no orientation.

#include <filesystem>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri {

/// The root-sum-of-squares image, with its columns along i and its rows along j.
ScanFile open_fastmri(const std::filesystem::path& path);

}  // namespace mcdrop::mri

#ifndef MCDROP_MRI_COMPILED
#include "mcdrop/mri/formats/fastmri_impl.hpp"
#endif
