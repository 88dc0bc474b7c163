#pragma once

#include <doctest/doctest.h>
#include <nifti1.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <iomanip>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/random.hpp"
#include "mcdrop/mrs/signal/fid.hpp"

/// Files made from each format's description, with none of the library's code.
namespace mcdrop::test {

/// A patient's name, planted in every header.
inline const std::string patient = "Zebulon Quux";

inline std::string replaced(std::string content, std::string_view from, std::string_view to) {
  const auto at = content.find(from);
  REQUIRE(at != std::string::npos);
  return content.replace(at, from.size(), to);
}

inline std::string replaced_everywhere(std::string content, std::string_view from, std::string_view to) {
  for (auto at = content.find(from); at != std::string::npos; at = content.find(from, at + to.size())) {
    content.replace(at, from.size(), to);
  }
  return content;
}

template <class T>
std::string bytes_of(const T& value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

inline mrs::Signal random_signal(Index points, Random& random, double sd = 1) {
  mrs::Signal signal(points);
  for (auto& point : signal) point = {random.normal(0, sd), random.normal(0, sd)};
  return signal;
}

inline double relative_error(const mrs::Signal& got, const mrs::Signal& expected) {
  REQUIRE(got.size() == expected.size());
  return (got - expected).norm() / expected.norm();
}

/// Fortran's (nEw.d), which leaves no space before a number that fills its field.
inline std::string fortran_numbers(const mrs::Signal& signal, int per_line, int width, int digits) {
  std::string lines;
  for (Index i = 0; i < 2 * signal.size(); ++i) {
    std::array<char, 64> field{};
    std::snprintf(field.data(), field.size(), "%*.*E", width, digits,
                  i % 2 == 0 ? signal[i / 2].real() : signal[i / 2].imag());
    lines += text(field.data(), (i + 1) % per_line == 0 ? "\n" : "");
  }
  return lines + "\n";
}

inline std::string raw_file(const mrs::Signal& signal) {
  return text(" $NMID ID='", patient, "', FMTDAT='(2E15.6)'\n TRAMP=1, VOLUME=1 $END\n",
              fortran_numbers(signal, 2, 15, 6));
}

inline std::string spar_file(Index points, double mhz = 127.75, double bandwidth_hz = 2000) {
  return text("! GYROSCAN spectro parameter file: do not change\r\n\r\nscan_id : PRESS\r\n\r\npatient_name : ", patient,
              "\r\nsamples : ", points, "\r\nrows : 1\r\nsynthesizer_frequency : ", std::lround(mhz * 1e6),
              "\r\nsample_frequency : ", bandwidth_hz,
              "\r\nnucleus : 1H\r\necho_time : 30\r\nrepetition_time : 2000\r\n",
              "phase_encoding_enable : \"no\"\r\nplaceholder1 : \r\n");
}

/// A VAX F float is the IEEE float of four times the value, with its two words swapped.
inline std::string sdat_file(const mrs::Signal& signal) {
  std::string bytes;
  for (const auto& point : signal) {
    for (const double part : {point.real(), -point.imag()}) {
      bytes += bytes_of(std::rotl(std::bit_cast<std::uint32_t>(static_cast<float>(4 * part)), 16));
    }
  }
  return bytes;
}

inline std::string rda_file(const mrs::Signal& signal, double mhz = 123.25, double bandwidth_hz = 2000) {
  std::string bytes =
      text(">>> Begin of header <<<\r\nPatientName: ", patient, "\r\nSequenceName: *svs_se\r\n",
           "TR: 2000.000000\r\nTE: 30.000000\r\nDwellTime: ", 1e6 / bandwidth_hz, "\r\nMRFrequency: ", mhz,
           "\r\nNucleus: 1H\r\nVectorSize: ", signal.size(), "\r\nCSIMatrixSize[0]: 1\r\n>>> End of header <<<\r\n");
  for (const auto& point : signal) bytes += bytes_of(point.real()) + bytes_of(point.imag());
  return bytes;
}

/// An .rda file with a voxel of 10 mm along the patient's left, 20 towards the back and 30 towards the head.
inline std::string placed_rda_file(const mrs::Signal& signal, double left, double back = 0, double up = 0,
                                   double mhz = 123.25, double bandwidth_hz = 2000) {
  return replaced(
      rda_file(signal, mhz, bandwidth_hz), "Nucleus:",
      text("RowVector[0]: 1\r\nRowVector[1]: 0\r\nRowVector[2]: 0\r\nColumnVector[0]: 0\r\nColumnVector[1]: 1\r\n",
           "ColumnVector[2]: 0\r\nPixelSpacingCol: 10\r\nPixelSpacingRow: 20\r\nSliceThickness: 30\r\n",
           "VOIPositionSag: ", left, "\r\nVOIPositionCor: ", back, "\r\nVOIPositionTra: ", up,
           "\r\nNumberOfAverages: 64\r\nModelName: Prisma_fit ", patient, "\r\nNucleus:"));
}

/// A column of `signals` for each of the file's signals.
inline std::string jmrui_file(const Eigen::MatrixXcd& signals, double mhz = 127.75, double bandwidth_hz = 2000) {
  std::string lines = text("jMRUI Data Textfile\n\nFilename: ", patient, ".txt\n\nPointsInDataset: ", signals.rows(),
                           "\nDatasetsInFile: ", signals.cols(), "\nSamplingInterval: ", 1000 / bandwidth_hz,
                           "\nTransmitterFrequency: ", mhz, "E6\nTypeOfNucleus: 1E0\nNameOfPatient: ", patient,
                           "\n\n\nSignal and FFT\nsig(real)\tsig(imag)\tfft(real)\tfft(imag)\n");
  for (Index k = 0; k < signals.cols(); ++k) {
    lines += text("Signal ", k + 1, " out of ", signals.cols(), " in file\n");
    for (const auto& point : signals.col(k))
      lines += text(std::setprecision(8), point.real(), '\t', -point.imag(), "\t0\t0\n");
  }
  return lines;
}

/// A NIfTI-1 file with the extension of NIfTI-MRS.
struct NiftiMrsFile {
  mrs::Signal signal;
  std::string json = text(R"({"SpectrometerFrequency": [127.75], "ResonantNucleus": ["1H"], "EchoTime": 0.03, )",
                          R"("RepetitionTime": 2, "MixingTime": null, "PatientName": ")", patient, "\"}");
  std::vector<short> dims{1, 1, 1, static_cast<short>(signal.size())};
  float dwell = 0.0005F;
  char time_unit = NIFTI_UNITS_SEC;
  int extension_code = 44;
  std::vector<float> sform{};  ///< Its three rows, or nothing.

  std::string bytes() const {
    std::string extension = json;
    extension.resize(round_up(std::ssize(json) + 8, 16) - 8);
    nifti_1_header header{};
    header.sizeof_hdr = sizeof header;
    header.dim[0] = static_cast<short>(dims.size());
    std::ranges::copy(dims, header.dim + 1);
    std::ranges::fill(header.pixdim, 1);
    header.pixdim[4] = dwell;
    header.xyzt_units = time_unit;
    header.sform_code = sform.empty() ? 0 : NIFTI_XFORM_SCANNER_ANAT;
    for (std::size_t i = 0; i < sform.size(); ++i)
      std::array{header.srow_x, header.srow_y, header.srow_z}[i / 4][i % 4] = sform[i];
    header.datatype = DT_COMPLEX64;
    header.bitpix = 64;
    header.vox_offset = static_cast<float>(sizeof header + 12 + extension.size());
    std::ranges::copy("n+1", header.magic);
    std::string file = bytes_of(header) + bytes_of(1) + bytes_of(static_cast<int>(extension.size() + 8)) +
                       bytes_of(extension_code) + extension;
    for (const auto& point : signal) file += bytes_of(std::complex<float>(point));
    return file;
  }
};

/// The message of what `work` throws, or nothing.
inline std::string error_of(const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

inline void check_mentions(const std::string& message, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    INFO("expected \"", std::string(part), "\" in: ", message);
    CHECK(message.find(part) != std::string::npos);
  }
}

}  // namespace mcdrop::test
