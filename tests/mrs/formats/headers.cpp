// The fields of a header that say what the samples mean, and where they come from.

#include <doctest/doctest.h>

#include "mcdrop/mrs/study/find.hpp"
#include "mrs/formats/folder.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"

namespace mcdrop::test::headers {

using namespace mrs;

NiftiMrsFile nifti_with(const Signal& signal, std::string_view fields) {
  NiftiMrsFile file{signal};
  file.json = replaced(file.json, "\"PatientName\"", text(fields, ", \"PatientName\""));
  return file;
}

/// `rows` are the three of a NIfTI affine.
void check_voxel(const Acquisition& scan, const std::array<double, 12>& rows) {
  const Eigen::Matrix<double, 3, 4> affine = Eigen::Matrix<double, 4, 3>::Map(rows.data()).transpose();
  REQUIRE(scan.voxel);
  CHECK((scan.voxel->centre - affine.col(3)).norm() < 1e-3);
  const Eigen::Matrix3d spread =
      affine.leftCols<3>() * affine.leftCols<3>().transpose();  // It is the same in any order.
  CHECK((scan.voxel->edges * scan.voxel->edges.transpose() - spread).norm() < 1e-4 * spread.norm());
}

TEST_CASE_FIXTURE(SpectrumFolder, "a value that is given for each signal counts if all have the same") {
  NiftiMrsFile file = nifti_with(signal, R"("dim_5": "DIM_INDIRECT_0", "dim_5_header": {"EchoTime": [0.045]})");
  file.dims = {1, 1, 1, 128, 1};
  CHECK(read("a.nii", file.bytes()).acquisition.te_ms == 45);
  for (const char* times : {"[0.04, 0.04]", R"({"start": 0.04, "increment": 0})", R"({"Value": [0.04, 0.04]})"}) {
    file = nifti_with(signal, text(R"("dim_5": "DIM_DYN", "dim_5_header": {"EchoTime": )", times, '}'));
    file.dims = {1, 1, 1, 64, 2};
    const Recording recording = read_recording({write("a.nii", file.bytes())});
    CHECK(recording.transients() == 2);
    CHECK(recording.acquisition.te_ms == 40);
  }
  file.json = replaced(file.json, R"({"Value": [0.04, 0.04]})", R"({"start": 0.04, "increment": 0.01})");
  check_refused("a.nii", file.bytes(), "2 values of EchoTime");
}

TEST_CASE_FIXTURE(SpectrumFolder, "a BIDS scan inherits from the sidecars above it, and its own count first") {
  NiftiMrsFile file{signal};
  file.json = replaced(replaced(file.json, "0.03", "null"), "\"RepetitionTime\": 2", "\"RepetitionTime\": null");
  write("svs.json",
        R"({"PulseSequenceType": "sLASER", "EchoTime": 0.02, "RepetitionTime": 5, "NumberOfTransients": 64})");
  write("sub-1/mrs/sub-1_svs.json", R"({"EchoTime": 0.028})");
  const Acquisition scan = read("sub-1/mrs/sub-1_svs.nii", file.bytes()).acquisition;
  CHECK(scan.sequence == Localisation::slaser);
  CHECK(scan.te_ms == 28);
  CHECK(scan.tr_ms == 5000);
  CHECK(scan.averages == 64);
}

TEST_CASE_FIXTURE(SpectrumFolder, "only a dwell time from an .rda file is taken to be rounded") {
  constexpr double hz = 1e6 / 208;
  CHECK(read("a.RAW", raw_file(signal), {.mhz = 297, .bandwidth_hz = hz}).bandwidth_hz() == hz);
  CHECK(read("a.txt", jmrui_file(signal, 297, hz)).bandwidth_hz() == Approx(hz).epsilon(1e-9));
  CHECK(read("a.nii", NiftiMrsFile{.signal = signal, .dwell = 208e-6F}.bytes()).bandwidth_hz() ==
        Approx(hz).epsilon(1e-6));
  NiftiMrsFile converted = nifti_with(signal, R"("OriginalFile": ["a.rda"])");
  converted.dwell = 833e-6F;
  CHECK(read("a.nii", converted.bytes()).bandwidth_hz() == Approx(1e6 / 833.4).epsilon(1e-9));
}

TEST_CASE_FIXTURE(SpectrumFolder, "a signal is moved to start at the echo, with water's shift at its centre") {
  const Signal line = lorentzian(337, 30, 128, 2000);
  Signal early(132);
  early << 0, 1, 2, 3, line;
  CHECK(relative_error(read("a.nii", nifti_with(early, R"("AcquisitionStartTime": -0.002)").bytes()).samples.head(120),
                       line.head(120)) < 1e-5);
  CHECK(relative_error(read("a.txt", replaced(jmrui_file(early), "TypeOf", "BeginTime: -2E0\nTypeOf")).samples, line) <
        1e-5);
  check_refused("a.nii", nifti_with(line, R"("AcquisitionStartTime": 0.01)").bytes(), "AcquisitionStartTime");

  // With the receiver at 2.65 ppm, a line at 2.01 ppm has a frequency of 0.64 ppm.
  const Signal seen = lorentzian(0.64 * 127.75, 30, 128, 2000), expected = lorentzian(2.64 * 127.75, 30, 128, 2000);
  CHECK(relative_error(read("a.nii", nifti_with(seen, R"("RxOffset": -2)").bytes()).samples, expected) < 1e-4);
  CHECK(relative_error(read("a.nii", nifti_with(seen, R"("SpecFreqChemShift": 2.65)").bytes()).samples, expected) <
        1e-4);
}

TEST_CASE_FIXTURE(SpectrumFolder, "what cannot be honoured is refused by name") {
  check_refused("a.nii", nifti_with(signal, R"("SpectralWidth": 4000)").bytes(), "SpectralWidth");
  check_refused("a.nii", NiftiMrsFile{.signal = signal, .time_unit = NIFTI_UNITS_PPM}.bytes(), "processed spectrum");
  NiftiMrsFile cycled = nifti_with(signal, R"("dim_5": "DIM_ISIS")");
  cycled.dims = {1, 1, 1, 64, 2};
  check_refused("a.nii", cycled.bytes(), "DIM_ISIS");
  const auto inverted = write("a.nii", nifti_with(signal, R"("InversionTime": 0.6)").bytes());
  check_mentions(error_of([&] { read_measurement({{inverted}}); }), {"inversion time of 600 ms"});
  check_refused("XX_0001", dicom_start("1.3.46.670589.11.0.0.12.1"), "spec2nii philips_dcm");

  const auto echo = [](double ms) {
    return dicom_sequence(0x0018'9114, dicom_element(0x0018'9082, "FD", bytes_of(ms)));
  };
  const std::string groups = dicom_sequence(0x5200'9230, echo(30), echo(60));
  check_refused("a.dcm",
                DicomSpectrumFile{.signal = signal, .standard = true, .frames = 2, .frame_groups = groups}.bytes(),
                "different echo times");
}

TEST_CASE_FIXTURE(SpectrumFolder, "DICOM files without instance numbers are still one series") {
  for (int k = 1; k <= 6; ++k)
    write(text("series/", k), DicomSpectrumFile{.signal = k * signal, .standard = true, .instance = 0}.bytes());
  CHECK(read_recording(recording_files(path() / "series")).transients() == 6);
}

TEST_CASE_FIXTURE(SpectrumFolder, "the second half of Philips' frames is the spectrum's water scan") {
  const Signal spectrum = brain_with_water(300), water = brain_with_water(50'000);
  Signal frames(4 * 512);
  frames << spectrum, spectrum, water, water;
  const Study study =
      find_study({write("a.dcm", DicomSpectrumFile{.signal = frames, .standard = true, .frames = 4}.bytes())});
  const Measurement scans = read_measurement(study.entries.at(0));
  CHECK(relative_error(scans.spectrum.samples, spectrum) < 1e-5);
  CHECK(relative_error(scans.water.value().samples, water) < 1e-5);
}

TEST_CASE_FIXTURE(SpectrumFolder, "each format gives the voxel in one frame") {
  // The centre is 1 mm to the left, 2 back and 3 up; the edges along those are 10, 20 and 30 mm.
  const std::array<double, 12> expected{10, 0, 0, -1, 0, 20, 0, -2, 0, 0, 30, 3};
  const Acquisition rda = read("a.rda", placed_rda_file(signal, 1, 2, 3)).acquisition;
  check_voxel(rda, expected);
  CHECK(rda.scanner == "Siemens Prisma");
  CHECK(rda.averages == 64);
  check_voxel(
      read("a.nii", NiftiMrsFile{.signal = signal, .sform = {expected.begin(), expected.end()}}.bytes()).acquisition,
      expected);
  write("a.SPAR", spar_file(128) +
                      "lr_size : 20\nap_size : 10\ncc_size : 30\nlr_off_center : 1\nap_off_center : 2\n"
                      "cc_off_center : 3\nlr_angulation : 0\nap_angulation : 0\ncc_angulation : 90\n");
  check_voxel(read("a.SDAT", sdat_file(signal)).acquisition, expected);

  const auto slab = [](double mm, std::array<double, 3> normal) {
    return dicom_element(0x0018'9104, "FD", bytes_of(mm)) + dicom_element(0x0018'9105, "FD", bytes_of(normal)) +
           dicom_element(0x0018'9106, "FD", bytes_of(std::array{1.0, 2.0, 3.0}));
  };
  DicomSpectrumFile philips{.signal = signal, .standard = true, .maker = "Philips Medical Systems"}, siemens = philips;
  philips.localisation = dicom_sequence(0x0018'9126, slab(30, {0, 0, 1}), slab(10, {-1, 0, 0}), slab(20, {0, 1, 0}));
  check_voxel(read("a.dcm", philips.bytes()).acquisition, expected);
  siemens.maker = "Siemens Healthineers";
  siemens.frame_groups =
      dicom_sequence(0x5200'9230, dicom_sequence(0x0020'9113, dicom_element(0x0020'0032, "DS", "1\\2\\3")) +
                                      dicom_sequence(0x0020'9116, dicom_element(0x0020'0037, "DS", R"(1\0\0\0\1\0)")) +
                                      dicom_sequence(0x0028'9110, dicom_element(0x0018'0050, "DS", "30") +
                                                                      dicom_element(0x0028'0030, "DS", "20\\10")));
  check_voxel(read("a.dcm", siemens.bytes()).acquisition, expected);

  CHECK(!read("a.rda", rda_file(signal)).acquisition.voxel);
  CHECK(!read("a.nii", NiftiMrsFile{.signal = signal, .sform = {1e4, 0, 0, 0, 0, 1e4, 0, 0, 0, 0, 1e4, 0}}.bytes())
             .acquisition.voxel);
}

TEST_CASE("real voxels lie where spec2nii 0.8.15 puts them" * needs_data()) {
  const auto scan = [](const char* name) { return read_fid(data_path("mrs/in-vivo") / name).acquisition; };
  check_voxel(scan("sub-01_ses-01_PRESS_raw-act_noID.SPAR"),
              {25.9579, 0.9584, 1.3004, 1.568, -1.432, 21.2525, 17.2028, -35.6472, -0.3716, -14.947, 24.5433, 30.2714});
  for (const char* name : {"SVS_30.IMA", "SVS_30.rda"}) {
    check_voxel(scan(name), {-19.3542, 9.818, -1.1471, -41.6029, 5.0282, 36.9406, -5.7936, -21.569, -0.3627, -11.7899,
                             -19.1081, -4.9588});
  }
}

}  // namespace mcdrop::test::headers
