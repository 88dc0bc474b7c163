#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "mcdrop/io/inventory.hpp"
#include "mcdrop/mrs/signal/voxel_grid.hpp"

namespace mcdrop::mrs {

/// The files of one recording. A DICOM series has one for each transient, and MEGA-PRESS may have one for OFF and
/// one for ON.
using RecordingFiles = std::vector<std::filesystem::path>;

/// A file, or the files of a folder's one DICOM series of spectra or its one pair of OFF and ON.
RecordingFiles recording_files(const std::filesystem::path& path);

/// Reads a spectrum or a water scan with its coils and transients apart. `supplied` gives what the files do not state.
/// The result has a frequency, a bandwidth and finite samples that are not all zero.
Recording read_recording(const RecordingFiles& files, const Acquisition& supplied = {});

/// Reads a file, or the folder of a DICOM series, and combines its coils and transients into one signal.
Fid read_fid(const std::filesystem::path& path, const Acquisition& supplied = {});

/// Whether a file is NIfTI-MRS of more than one voxel.
bool is_grid(const std::filesystem::path& path);

/// Reads NIfTI-MRS of any number of voxels. Each has a frequency and a bandwidth, but may be empty or not finite.
VoxelGrid read_grid(const std::filesystem::path& path, const Acquisition& supplied = {});

namespace formats {

/// The files that are meant as spectra or water scans among these files and folders, and what became of the others.
Inventory find_spectra(const std::vector<std::filesystem::path>& inputs);

struct Series {
  RecordingFiles files;
  std::string description{};  ///< The operator's words for a DICOM series. They may name the patient.
};

/// Gathers the DICOM files that share a folder and a series, and the two files of a MEGA-PRESS scan whose names differ
/// only by "off" and "on". Any other file stands alone, and so do exact copies.
std::vector<Series> gather_series(const std::vector<std::filesystem::path>& files, const Acquisition& supplied = {});

/// The file that a recording goes by: a Philips pair has its .SDAT, and any other file itself.
std::filesystem::path data_file(const std::filesystem::path& path);

/// The water scans that a spectrum's BIDS sidecar names, as in "bids::sub-01/mrs/sub-01_mrsref.nii.gz".
std::vector<std::string> cited_water_scans(const std::filesystem::path& spectrum);

}  // namespace formats

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/formats/read_impl.hpp"
#endif
