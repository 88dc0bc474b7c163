#pragma once

#include <filesystem>
#include <vector>

#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs {

/// The files of one recording. Only a DICOM series has several: one for each transient.
using RecordingFiles = std::vector<std::filesystem::path>;

/// A file, or the files of the one DICOM series of spectra in a folder.
RecordingFiles recording_files(const std::filesystem::path& path);

/// Reads a spectrum or a water scan with its coils and transients apart. `supplied` gives what the files do not state.
/// The result has a frequency, a bandwidth and finite samples that are not all zero.
Recording read_recording(const RecordingFiles& files, const Acquisition& supplied = {});

/// Reads a file, or the folder of a DICOM series, and combines its coils and transients into one signal.
Fid read_fid(const std::filesystem::path& path, const Acquisition& supplied = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/formats/read_impl.hpp"
#endif
