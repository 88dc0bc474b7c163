#pragma once

#include "mcdrop/mri/formats/read.hpp"

namespace mcdrop::mri {

namespace detail {

inline ScanFile open_only_series(const std::filesystem::path& path) {
  DicomIndex index;
  const auto judge = [](const auto& file) {
    return Verdict{format_of(file) == Format::dicom ? Verdict::use : Verdict::unknown};
  };
  const Inventory found = take_inventory({path}, judge, "DICOM files");
  if (!found.errors.empty()) throw FileError(found.errors[0]);
  for (const std::filesystem::path& file : found.files) index.add(file);
  std::vector<DicomSeries> series = index.series();
  std::erase_if(series, [](const DicomSeries& one) { return one.kind != ImageKind::magnitude; });
  if (series.size() != 1) {
    fail_on(path, "expected one DICOM series of magnitude images, got ", series.size());
  }
  return open_dicom(series[0]);
}

}  // namespace detail

MCDROP_DEFINITION std::optional<std::string> conversion_advice(const std::filesystem::path& path) {
  static constexpr std::pair<std::string_view, const char*> formats[] = {
      {".mgz .mgh", "FreeSurfer's MGH is not read; convert it to NIfTI with mri_convert or nib-convert"},
      {".nrrd .nhdr", "NRRD is not read; convert it to NIfTI with c3d or 3D Slicer"},
      {".mha .mhd", "MetaImage is not read; convert it to NIfTI with c3d or 3D Slicer"},
      {".gipl .gipl.gz .vtk .vti", "GIPL and VTK are not read; convert it to NIfTI with c3d or 3D Slicer"},
      {".par .rec", "Philips' PAR/REC is not read; convert it to NIfTI with dcm2niix"},
      {".mnc .mnc.gz", "MINC is not read; convert it to NIfTI with mnc2nii"},
      {".head .brik .brik.gz", "AFNI's format is not read; convert it to NIfTI with 3dAFNItoNIFTI"},
      {".mif .mif.gz .mih", "MRtrix's format is not read; convert it to NIfTI with mrconvert"},
      {"/2dseq", "Bruker's format is not read; convert it to NIfTI with brkraw"},
      {".fdf", "Varian's FDF is not read; convert it to NIfTI"},
      {".npz .mat .pt .cfl .tif .tiff", "arrays of this format are not read; save a scan with numpy.save, or as NIfTI"},
      {".zip .tar .tgz .tar.gz .7z .bz2 .xz .zst .dcm.gz .ima.gz", "archives are not read; unpack it"},
  };
  const std::string name = '/' + lower_case(path.filename().string());
  for (const auto& [endings, advice] : formats) {
    if (std::ranges::any_of(split(endings, ' '), [&](std::string_view ending) { return name.ends_with(ending); }))
      return advice;
  }
  return std::nullopt;
}

MCDROP_DEFINITION ScanFile open_scan(const std::filesystem::path& path) {
  const std::optional<Format> format = is_directory(path) ? Format::dicom : format_of(path);
  if (format == Format::dicom) return detail::open_only_series(path);
  if (format == Format::fastmri) return open_fastmri(path);
  if (format == Format::npy) return open_npy(path);
  if (format == Format::nifti) return open_nifti(path);
  read_part(path, 0, 1);  // A file that cannot be read is reported as that.
  fail_on(path, conversion_advice(path).value_or("not a scan; expected NIfTI, Analyze, DICOM, fastMRI's .h5 or .npy"));
}

}  // namespace mcdrop::mri
