#pragma once

// Spectra in DICOM: the standard's MR Spectroscopy Storage (PS3.3 A.36.3), and Siemens' older private form.

#include <complex>
#include <filesystem>
#include <iomanip>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/io/dicom.hpp"
#include "mcdrop/io/siemens_csa.hpp"
#include "mcdrop/mrs/formats/conventions.hpp"
#include "mcdrop/mrs/formats/labels.hpp"

namespace mcdrop::mrs::formats {

inline constexpr std::string_view standard_spectroscopy_class = "1.2.840.10008.5.1.4.1.1.4.2";
inline constexpr std::string_view siemens_non_image_class = "1.3.12.2.1107.5.9.1";
inline constexpr std::string_view philips_spectrum_class = "1.3.46.670589.11.0.0.12.1";

namespace tags {

inline constexpr DicomTag sop_class = 0x0008'0016, series_description = 0x0008'103E, protocol_name = 0x0018'1030,
                          series_uid = 0x0020'000E, manufacturer = 0x0008'0070, model = 0x0008'1090;

}  // namespace tags

/// Whether a DICOM file holds a spectrum. Siemens' private class also holds tensors and logs.
inline bool is_dicom_spectrum(const DicomFields& file) {
  const std::string type = file.string(file.private_tag(0x0029'1008, "SIEMENS CSA NON-IMAGE"));
  return file.string(tags::sop_class) == standard_spectroscopy_class ||
         (file.string(tags::sop_class) == siemens_non_image_class && (type.empty() || type.starts_with("SPEC")));
}

/// What both forms state, under the names that Siemens' CSA header has for it, and the samples as pairs of floats.
struct DicomSpectrum {
  Header header;
  std::string_view data;
  std::optional<VoxelBox> voxel{};
  std::string voxel_doubt{};
};

/// Three of a field's numbers from `first` on, or NaN if it has too few.
inline Eigen::Vector3d three_of(const std::vector<double>& numbers, std::size_t first = 0) {
  if (numbers.size() < first + 3) return Eigen::Vector3d::Constant(NAN);
  return Eigen::Vector3d::Map(&numbers[first]);
}

/// The voxel's centre in the text of Siemens' protocol, which leaves out a coordinate that is zero. It is NaN if all
/// are.
inline Eigen::Vector3d protocol_position(std::string_view protocol) {
  Eigen::Array3d position = Eigen::Array3d::Constant(NAN);
  for (int k = 0; k < 3; ++k) {
    const auto at = protocol.find(text("sSpecPara.sVoI.sPosition.d", std::array{"Sag", "Cor", "Tra"}[k]));
    if (at == std::string_view::npos) continue;
    const std::string_view line = protocol.substr(at, protocol.find('\n', at) - at);
    position[k] = parse_number(trimmed(line.substr(line.find('=') + 1))).value_or(NAN);
  }
  return position.isNaN().all() ? position : position.isNaN().select(0, position).eval();
}

inline DicomSpectrum siemens_spectrum(const DicomFields& file) {
  const std::string_view bytes = file.bytes(file.private_tag(0x0029'1010, "SIEMENS CSA HEADER"));
  if (bytes.empty())
    file.refuse("Siemens' private header is missing; export it again, and keep private fields if you anonymise it");
  DicomSpectrum spectrum{{}, file.bytes(file.private_tag(0x7FE1'1010, "SIEMENS CSA NON-IMAGE"))};
  const CsaHeader csa(bytes);
  for (const char* name : {"Rows", "Columns", "NumberOfFrames", "DataPointRows", "DataPointColumns",
                           "DataRepresentation", "SignalDomainColumns", "ImagingFrequency", "RealDwellTime", "EchoTime",
                           "RepetitionTime", "MixingTime", "InversionTime", "NumberOfAverages", "SequenceName",
                           "ImagedNucleus", "VoiReadoutFoV", "VoiPhaseFoV", "VoiThickness"}) {
    if (!csa.strings(name).empty()) spectrum.header.set(name, csa.strings(name).front());
  }
  const std::vector<double> directions = csa.numbers("ImageOrientationPatient");
  spectrum.voxel = dicom_box(three_of(directions), three_of(directions, 3),
                             vector_in(spectrum.header, "Voi", "", {"ReadoutFoV", "PhaseFoV", "Thickness"}),
                             three_of(csa.numbers("VoiPosition")));
  const Eigen::Vector3d planned = protocol_position(file.bytes(file.private_tag(0x0029'1020, "SIEMENS CSA HEADER")));
  if (const double mm = (planned - three_of(csa.numbers("VoiPosition"))).norm(); mm > same_voxel_mm) {
    spectrum.voxel_doubt =
        text("the header's VoiPosition and the position in its protocol disagree by ", std::lround(mm), " mm");
  }
  return spectrum;
}

/// The numbers of a field that may lie at the top, or within `macro` in the groups that frames share or in each frame's
/// own. Frames that disagree on it are refused, as different `what`.
inline std::vector<double> frame_numbers(const DicomFields& file, DicomTag macro, DicomTag tag, std::string_view what) {
  std::vector<double> found = file.numbers(tag);
  for (const DicomTag sequence : {0x5200'9229, 0x5200'9230}) {
    const std::vector<DicomFields> groups = file.items(sequence);
    bool stated = false;
    for (const DicomFields& group : groups) {
      for (const DicomFields& item : group.items(macro)) {
        const std::vector<double> own = item.numbers(tag);
        if (own.empty()) continue;
        const auto near = [](double a, double b) { return std::abs(a - b) < 0.5; };
        if (stated && !what.empty() && !std::ranges::equal(own, found, near)) {
          check_one_signal(std::ssize(groups), text("frames with different ", what));
        }
        if (!std::exchange(stated, true)) found = own;
      }
    }
  }
  return found;
}

/// Philips gives the voxel as three slabs, and Siemens as the one pixel of an image's plane.
inline std::optional<VoxelBox> standard_voxel(const DicomFields& file, bool slabs_first) {
  std::optional<VoxelBox> crossing;
  if (const auto slabs = file.items(0x0018'9126); slabs.size() == 3) {
    const auto normal = [&](int k) { return three_of(slabs[k].array<double>(0x0018'9105)); };
    std::vector<double> thickness;
    for (const DicomFields& slab : slabs)
      std::ranges::copy(slab.array<double>(0x0018'9104), std::back_inserter(thickness));
    crossing = dicom_box(normal(0), normal(1), three_of(thickness), three_of(slabs[0].array<double>(0x0018'9106)));
  }
  const auto directions = frame_numbers(file, 0x0020'9116, 0x0020'0037, "orientations");
  std::vector<double> size = frame_numbers(file, 0x0028'9110, 0x0028'0030, "sizes");
  std::ranges::reverse(size);  // The spacing between rows comes first, and is the length of the second edge.
  std::ranges::copy(frame_numbers(file, 0x0028'9110, 0x0018'0050, "sizes"), std::back_inserter(size));
  const auto pixel = dicom_box(three_of(directions), three_of(directions, 3), three_of(size),
                               three_of(frame_numbers(file, 0x0020'9113, 0x0020'0032, "positions")));
  return (slabs_first && crossing) || !pixel ? crossing : pixel;
}

inline DicomSpectrum standard_spectrum(const DicomFields& file) {
  const bool philips = scanner_in(file.string(tags::manufacturer)).starts_with("Philips");
  DicomSpectrum spectrum{{}, file.bytes(0x5600'0020), standard_voxel(file, philips)};
  const auto copy = [&](std::string_view name, DicomTag tag, DicomTag macro = 0, std::string_view what = "") {
    const std::vector<double> values = macro == 0 ? file.numbers(tag) : frame_numbers(file, macro, tag, what);
    if (!values.empty()) spectrum.header.set(name, text(std::setprecision(17), values.front()));
  };
  copy("Rows", 0x0028'0010);
  copy("Columns", 0x0028'0011);
  copy("NumberOfFrames", 0x0028'0008);
  copy("DataPointRows", 0x0028'9001);
  copy("DataPointColumns", 0x0028'9002);
  copy("ImagingFrequency", 0x0018'9098);
  copy("SpectralWidth", 0x0018'9052);
  copy("ChemicalShiftReference", 0x0018'9053);
  copy("EchoTime", 0x0018'0081);
  copy("EchoTime", 0x0018'9082, 0x0018'9114, "echo times");
  copy("RepetitionTime", 0x0018'0080, 0x0018'9112);
  copy("InversionTime", 0x0018'9079, 0x0018'9115, "inversion times");
  copy("NumberOfAverages", 0x0018'0083, 0x0018'9119);
  spectrum.header.set("DataRepresentation", file.string(0x0028'9108));
  spectrum.header.set("SignalDomainColumns", file.string(0x0028'9003));
  spectrum.header.set("ImagedNucleus", file.string(0x0018'9100));
  spectrum.header.set("WaterReferencedPhaseCorrection", file.string(0x0018'9199));
  spectrum.header.set("SequenceName", file.string(0x0018'9005) + ' ' + file.string(0x0018'9054));
  const std::string layout = file.string(0x0018'9200);
  check_one_voxel(layout != "ROW" && layout != "PLANE" && layout != "VOLUME");
  if (philips && file.string(file.private_tag(0x2005'1597, "Philips MR Imaging DD 006")) == "Y")
    spectrum.header.set("edited", "yes");
  return spectrum;
}

/// Philips saves the water scan as the second half of the frames, where it is many times the size of the first.
inline void take_out_water(Recording& recording) {
  const Index half = recording.signals.cols() / 2;
  if (half == 0 || recording.signals.cols() % 2 != 0) return;
  const Eigen::ArrayXd sizes = recording.signals.colwise().norm();
  if (!(sizes.tail(half).minCoeff() > 4 * sizes.head(half).maxCoeff()) || sizes[0] == 0) return;
  recording.water = recording.signals.rightCols(half);
  recording.signals.conservativeResize(Eigen::NoChange, half);
}

/// Frames are taken as transients, though they could be slices.
inline Recording decode_dicom_spectrum(const DicomSpectrum& spectrum) {
  const Header& header = spectrum.header;
  check_one_voxel(header.count("Rows", 1) <= 1 && header.count("Columns", 1) <= 1);
  check_one_signal(header.count("DataPointRows", 1), "rows of a 2-D spectrum");
  const auto is = [&header](std::string_view key, std::string_view wanted) {
    return header.string(key).empty() || header.string(key).starts_with(wanted);
  };
  check_time_domain(is("DataRepresentation", "COMPLEX") && is("SignalDomainColumns", "TIME"));
  const Index points = header.count("DataPointColumns"), frames = std::max<Index>(header.count("NumberOfFrames", 1), 1);
  check_points(points, frames);
  check_size(std::ssize(spectrum.data), points * frames * Index{sizeof(std::complex<float>)}, "bytes of data");
  Eigen::MatrixXcf stored(points, frames);
  spectrum.data.copy(reinterpret_cast<char*>(stored.data()), spectrum.data.size());
  const auto bandwidth_hz = header.positive("SpectralWidth");
  Recording recording{
      .signals = stored.cast<Complex>(),
      .acquisition = {.mhz = megahertz(header.positive("ImagingFrequency")),
                      .bandwidth_hz = bandwidth_hz ? bandwidth_hz : reciprocal(header.positive("RealDwellTime", 1e-9)),
                      .te_ms = header.positive("EchoTime"),
                      .tr_ms = header.positive("RepetitionTime"),
                      .nucleus = proton(header.string("ImagedNucleus")),
                      .voxel = spectrum.voxel,
                      .averages = header.positive("NumberOfAverages"),
                      .eddy_corrected = header.string("WaterReferencedPhaseCorrection") == "YES",
                      .voxel_doubt = spectrum.voxel_doubt},
      .unlabelled = frames > 1,
      .inversion_ms = header.positive("InversionTime").value_or(0)};
  set_sequence(recording.acquisition, header, header.positive("MixingTime"));
  return recording;
}

/// The standard form stores the conjugate of our convention.
inline Recording read_dicom_spectrum(const std::filesystem::path& path) {
  check_file_size(path);
  const DicomFile file(path);
  if (!is_dicom_spectrum(file)) file.refuse("this DICOM file holds no spectrum: it is an image, or is cut short");
  return naming(path, [&] {
    const bool standard = file.string(tags::sop_class) == standard_spectroscopy_class;
    DicomSpectrum spectrum = standard ? standard_spectrum(file) : siemens_spectrum(file);
    spectrum.header.set("ProtocolName", file.string(tags::protocol_name));
    Recording recording = decode_dicom_spectrum(spectrum);
    recording.acquisition.scanner = scanner_in(file.string(tags::manufacturer) + ' ' + file.string(tags::model));
    if (standard) recording.signals = recording.signals.conjugate();
    centre_on_water(recording, spectrum.header.positive("ChemicalShiftReference"));
    take_out_water(recording);
    return recording;
  });
}

}  // namespace mcdrop::mrs::formats
