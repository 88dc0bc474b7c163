#pragma once

#include <complex>
#include <string>

#include "mrs/formats/files.hpp"
#include "support/csa.hpp"

/// DICOM files in explicit little-endian, from the standard's description and with no DICOM library.
namespace mcdrop::test {

inline std::string dicom_element(std::uint32_t tag, const std::string& type, std::string value) {
  if (value.size() % 2 != 0) value += type == "UI" ? '\0' : ' ';
  const bool is_long = type == "OB" || type == "OF" || type == "SQ";
  const std::string length =
      is_long ? std::string(2, '\0') + little_endian(value.size()) : little_endian(value.size(), 2);
  return little_endian(tag >> 16, 2) + little_endian(tag, 2) + type + length + value;
}

std::string dicom_sequence(std::uint32_t tag, const auto&... items) {
  return dicom_element(tag, "SQ", ((little_endian(0xE000'FFFE) + little_endian(items.size()) + items) + ...));
}

/// All up to the class of the data set.
inline std::string dicom_start(const std::string& sop_class) {
  const std::string meta =
      dicom_element(0x0002'0002, "UI", sop_class) + dicom_element(0x0002'0010, "UI", "1.2.840.10008.1.2.1");
  return std::string(128, '\0') + "DICM" + dicom_element(0x0002'0000, "UL", little_endian(meta.size())) + meta +
         dicom_element(0x0008'0016, "UI", sop_class);
}

inline std::string dicom_image_file() {
  return dicom_start("1.2.840.10008.5.1.4.1.1.4") + dicom_element(0x7FE0'0010, "OB", std::string(1024, 'x'));
}

/// MR Spectroscopy Storage, or the private form of Siemens' .IMA files.
struct DicomSpectrumFile {
  mrs::Signal signal;
  bool standard = false;
  double mhz = 127.75, bandwidth_hz = 2000, te_ms = 30;
  int rows = 1, instance = 1;
  std::string series = "1.2.3", description = patient;
  int frames = 1;  ///< They share `signal` out between them.
  std::string maker{};
  std::string localisation{}, frame_groups{};  ///< More elements: those after (0018,9100), and each frame's own.
  std::string protocol{};  ///< The text of Siemens' series header. With it, VoiPosition lies 94 mm to the left.

  std::string bytes() const {
    std::string data;
    for (const auto& point : signal) data += bytes_of(std::complex<float>(standard ? std::conj(point) : point));
    const std::string people = dicom_element(0x0008'0070, "LO", maker) + dicom_element(0x0008'103E, "LO", description) +
                               dicom_element(0x0010'0010, "PN", patient) +
                               dicom_element(0x0018'1030, "LO", description);
    const std::string order = dicom_element(0x0020'000E, "UI", series) +
                              (instance > 0 ? dicom_element(0x0020'0013, "IS", text(instance)) : "");
    if (!standard) return dicom_start("1.3.12.2.1107.5.9.1") + people + order + private_fields(data);
    const std::string groups = dicom_sequence(0x0018'9112, dicom_element(0x0018'0080, "DS", "2000")) +
                               dicom_sequence(0x0018'9114, dicom_element(0x0018'9082, "FD", bytes_of(te_ms)));
    return dicom_start("1.2.840.10008.5.1.4.1.1.4.2") + people +
           dicom_element(0x0018'9052, "FD", bytes_of(bandwidth_hz)) + dicom_element(0x0018'9054, "CS", "PRESS") +
           dicom_element(0x0018'9098, "FD", bytes_of(mhz)) + dicom_element(0x0018'9100, "CS", "1H") + localisation +
           order + dicom_element(0x0028'0008, "IS", text(frames)) +
           dicom_element(0x0028'0010, "US", little_endian(rows, 2)) +
           dicom_element(0x0028'9002, "UL", little_endian(signal.size() / frames)) +
           dicom_element(0x0028'9108, "CS", "COMPLEX") + dicom_sequence(0x5200'9229, groups) + frame_groups +
           dicom_element(0x5600'0020, "OF", data);
  }

  std::string private_fields(const std::string& data) const {
    const std::string csa = csa_header(
        {{"Rows", {text(rows)}},
         {"DataPointColumns", {text(signal.size())}},
         {"DataRepresentation", {"COMPLEX"}},
         {"ImagingFrequency", {text(mhz)}},
         {"RealDwellTime", {text(std::lround(1e9 / bandwidth_hz))}},
         {"EchoTime", {text(te_ms)}},
         {"RepetitionTime", {"2000.00000000"}},
         {"SequenceName", {"*svs_se"}},
         {"ImagedNucleus", {"1H"}},
         {"VoiPosition", protocol.empty() ? std::vector<std::string>{} : std::vector<std::string>{"94", "0", "0"}},
         {"ImageComments", {patient}}});
    return dicom_element(0x0029'0010, "LO", "SIEMENS CSA NON-IMAGE") +
           dicom_element(0x0029'0011, "LO", "SIEMENS CSA HEADER") + dicom_element(0x0029'1008, "CS", "SPEC NUM 4") +
           dicom_element(0x0029'1110, "OB", csa) + dicom_element(0x0029'1120, "OB", protocol) +
           dicom_element(0x7FE1'0010, "LO", "SIEMENS CSA NON-IMAGE") + dicom_element(0x7FE1'1010, "OB", data);
  }
};

}  // namespace mcdrop::test
