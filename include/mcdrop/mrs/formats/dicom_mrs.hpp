#pragma once

// Spectra in DICOM: the standard's MR Spectroscopy Storage (PS3.3 A.36.3), and Siemens' older private form.

#include <complex>
#include <filesystem>
#include <iomanip>
#include <string>
#include <string_view>

#include "mcdrop/io/dicom.hpp"
#include "mcdrop/io/siemens_csa.hpp"
#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs::formats {

inline constexpr std::string_view standard_spectroscopy_class = "1.2.840.10008.5.1.4.1.1.4.2";
inline constexpr std::string_view siemens_non_image_class = "1.3.12.2.1107.5.9.1";

namespace tags {

inline constexpr DicomTag sop_class = 0x0008'0016, series_description = 0x0008'103E, protocol_name = 0x0018'1030,
                          series_uid = 0x0020'000E, instance_number = 0x0020'0013;

}  // namespace tags

/// Siemens' private class also holds tensors and logs.
inline bool is_dicom_spectrum(const DicomFields& file) {
  const std::string type = file.string(file.private_tag(0x0029'1008, "SIEMENS CSA NON-IMAGE"));
  return file.string(tags::sop_class) == standard_spectroscopy_class ||
         (file.string(tags::sop_class) == siemens_non_image_class && (type.empty() || type.starts_with("SPEC")));
}

/// What both forms state, under the names that Siemens' CSA header has for it, and the samples as pairs of floats.
struct DicomSpectrum {
  Header header;
  std::string_view data;
};

inline DicomSpectrum siemens_spectrum(const DicomFields& file) {
  const std::string_view bytes = file.bytes(file.private_tag(0x0029'1010, "SIEMENS CSA HEADER"));
  if (bytes.empty())
    file.refuse("Siemens' private header is missing; export it again, and keep private fields if you anonymise it");
  DicomSpectrum spectrum{{}, file.bytes(file.private_tag(0x7FE1'1010, "SIEMENS CSA NON-IMAGE"))};
  const CsaHeader csa = naming(file.path(), [&] { return CsaHeader(bytes); });
  for (const char* name : {"Rows", "Columns", "NumberOfFrames", "DataPointRows", "DataPointColumns",
                           "DataRepresentation", "SignalDomainColumns", "ImagingFrequency", "RealDwellTime", "EchoTime",
                           "RepetitionTime", "SequenceName", "ImagedNucleus"}) {
    if (!csa.strings(name).empty()) spectrum.header.set(name, csa.strings(name).front());
  }
  return spectrum;
}

inline DicomSpectrum standard_spectrum(const DicomFields& file) {
  DicomSpectrum spectrum{{}, file.bytes(0x5600'0020)};
  const auto copy_number = [&](std::string_view name, const DicomFields& fields, DicomTag tag) {
    if (const auto value = fields.number(tag)) spectrum.header.set(name, text(std::setprecision(17), *value));
  };
  copy_number("Rows", file, 0x0028'0010);
  copy_number("Columns", file, 0x0028'0011);
  copy_number("NumberOfFrames", file, 0x0028'0008);
  copy_number("DataPointRows", file, 0x0028'9001);
  copy_number("DataPointColumns", file, 0x0028'9002);
  copy_number("ImagingFrequency", file, 0x0018'9098);
  copy_number("SpectralWidth", file, 0x0018'9052);
  spectrum.header.set("DataRepresentation", file.string(0x0028'9108));
  spectrum.header.set("SignalDomainColumns", file.string(0x0028'9003));
  spectrum.header.set("ImagedNucleus", file.string(0x0018'9100));
  spectrum.header.set("SequenceName", file.string(0x0018'9005) + ' ' + file.string(0x0018'9054));

  // Times lie at the top, in the groups that frames share, or in each frame's own.
  copy_number("EchoTime", file, 0x0018'0081);
  copy_number("RepetitionTime", file, 0x0018'0080);
  for (const DicomTag groups : {0x5200'9229, 0x5200'9230}) {
    for (const DicomFields& group : file.items(groups)) {
      for (const DicomFields& echo : group.items(0x0018'9114)) copy_number("EchoTime", echo, 0x0018'9082);
      for (const DicomFields& timing : group.items(0x0018'9112)) copy_number("RepetitionTime", timing, 0x0018'0080);
    }
  }
  return spectrum;
}

/// Frames are taken as transients, though they could be slices.
inline Recording decode_dicom_spectrum(const DicomSpectrum& spectrum) {
  const auto& [header, data] = spectrum;
  check_one_voxel(header.count("Rows", 1) <= 1 && header.count("Columns", 1) <= 1);
  check_one_signal(header.count("DataPointRows", 1), "rows of a 2-D spectrum");
  const auto is = [&spectrum](std::string_view key, std::string_view wanted) {
    return spectrum.header.string(key).empty() || spectrum.header.string(key).starts_with(wanted);
  };
  if (!is("DataRepresentation", "COMPLEX") || !is("SignalDomainColumns", "TIME")) {
    fail<FileError>("the file holds a processed spectrum; export the complex signal in the time domain");
  }
  const Index points = header.count("DataPointColumns"), frames = header.count("NumberOfFrames", 1);
  check_points(points, frames);
  Eigen::MatrixXcf stored;
  check_size(std::ssize(data), points * frames * Index{sizeof(std::complex<float>)}, "bytes of data");
  stored.resize(points, frames);
  data.copy(reinterpret_cast<char*>(stored.data()), data.size());
  const auto bandwidth_hz = header.positive("SpectralWidth");
  return {
      .signals = stored.cast<Complex>(),
      .acquisition = {.mhz = megahertz(header.positive("ImagingFrequency")),
                      .bandwidth_hz = bandwidth_hz ? bandwidth_hz : reciprocal(header.positive("RealDwellTime", 1e-9)),
                      .te_ms = header.positive("EchoTime"),
                      .tr_ms = header.positive("RepetitionTime"),
                      .sequence = sequence_in(header),
                      .nucleus = proton(header.string("ImagedNucleus"))},
      .unlabelled = frames > 1};
}

/// The standard form stores the conjugate of our convention.
inline Recording read_dicom_spectrum(const std::filesystem::path& path) {
  check_file_size(path);
  const DicomFile file(path);
  if (!is_dicom_spectrum(file)) file.refuse("this DICOM file holds no spectrum: it is an image, or is cut short");
  const bool standard = file.string(tags::sop_class) == standard_spectroscopy_class;
  DicomSpectrum spectrum = standard ? standard_spectrum(file) : siemens_spectrum(file);
  spectrum.header.set("ProtocolName", file.string(tags::protocol_name));
  Recording recording = naming(path, [&] { return decode_dicom_spectrum(spectrum); });
  if (standard) recording.signals = recording.signals.conjugate();
  return recording;
}

}  // namespace mcdrop::mrs::formats
