#include <doctest/doctest.h>

#include <locale>
#include <string>

#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "mcdrop/mrs/formats/philips.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/formats/siemens_rda.hpp"
#include "mcdrop/mrs/signal/fourier.hpp"
#include "mrs/formats/folder.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"

namespace mcdrop::test::spectra {

using namespace mrs;

TEST_CASE("a written .RAW reads back, at any length and scale") {
  const SpectrumFolder folder;
  Random random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const Fid fid{random_signal(64 + random.below(2100), random, std::pow(10, random.uniform(-120, 120))),
                  {.mhz = random.uniform(60, 400),
                   .bandwidth_hz = random.uniform(1000, 6000),
                   .te_ms = 35,
                   .sequence = static_cast<Localisation>(trial % 5)}};
    write_raw(folder / "a.RAW", fid);
    const Fid back = read_fid(folder / "a.RAW");
    CHECK(relative_error(back.samples, fid.samples) < 1e-7);
    CHECK(back.mhz() == Approx(fid.mhz()).epsilon(1e-9));
    CHECK(back.bandwidth_hz() == Approx(fid.bandwidth_hz()).epsilon(1e-9));
    CHECK(back.acquisition.te_ms == 35);
    CHECK(back.acquisition.sequence == fid.acquisition.sequence);
  }
}

TEST_CASE_FIXTURE(SpectrumFolder, ".RAW files read alike however Fortran, converters and editors spell them") {
  const std::string clean = raw_file(signal), numbers = fortran_numbers(signal, 2, 15, 6);
  check_reads("a.RAW", clean);
  check_reads("RAW", clean);
  check_reads("a.RAW", clean.substr(0, clean.size() - 1));
  CHECK(read("a.RAW", " $SEQPAR HZPPPM=123250000 $END\n" + clean).mhz() == 123.25);
  check_reads("a.h2o", "\xEF\xBB\xBF" + replaced_everywhere(clean, "\n", "\r\n"));
  check_reads("a.RAW", "Exported by R&D for $5\n\n" + clean + "\n\n");
  check_reads("a.RAW", "&nmid\n id=scans/one two, fmtdat=(2E15.6), volume=,\n tramp = 1.0\n /\n" + numbers);
  check_reads("a.RAW", " $NMID ID='O''Brien $END, x=1', FMTDAT=\"(2E15.6)\"$END\n" + numbers);
  check_reads("a.RAW", " $NMID ! VOLUME=8, isn't it?\n TRAMP=1, ! or 2\n $END\n" + numbers);
  check_reads("a.RAW", " $NMID $END\n" + replaced_everywhere(numbers, "E", "D"));
  check_reads("a.RAW", " $NMID FMTDAT='(1P8E13.6)' $END\n" + fortran_numbers(signal, 8, 13, 6));
  check_reads("a.RAW", " $NMID TRAMP=2, VOLUME=8. $END\n" + fortran_numbers(4 * signal, 2, 15, 6));
  check_reads("a.RAW", " $NMID BRUKER=.TRUE. $END\n" + fortran_numbers(signal.conjugate(), 2, 15, 6));

  signal = signal.cwiseAbs() * Complex(1, 2);  // Positive numbers that touch have no sign between them.
  check_reads("a.RAW", " $NMID FMTDAT='(6E12.6)' $END\n" + fortran_numbers(signal, 6, 12, 6));
  CHECK(formats::parse_fortran("0.12345-101") == 0.12345e-101);
}

TEST_CASE_FIXTURE(SpectrumFolder, "a bad .RAW is refused with its cause") {
  const std::string clean = raw_file(signal);
  check_refused("a.RAW", "", "empty");
  check_refused("a.RAW", replaced(clean, "TRAMP=", "TRAMP\u00A0="), "line 2: a field's name is not plain ASCII");
  check_refused("a.RAW", "1 2\n3 4\n", "no $NMID");
  check_refused("a.RAW", clean.substr(0, 40), "cut short");
  check_refused("a.RAW", clean.substr(0, clean.size() - 17), "cut short");
  check_refused("a.RAW", " $SEQPAR NumberOfPoints=256 $END\n" + clean, "promises 256 points");
  check_refused("a.RAW", clean + "1,5 2,5\n", "line 132: expected a number, got \"1,5\"");
  check_refused("a.RAW", clean + "NaN 0\n", "NaN");
  check_refused("a.RAW", raw_file(0 * signal), "all zeros");
  check_refused("a.RAW", raw_file(signal.head(8)), "points, got 8");
  check_refused("a.RAW", clean + clean, "2 signals");
  check_refused("a.RAW", raw_file(lorentzian(300, 6, 1024, 2000).replicate(3, 1)), "3 signals end to end");
  check_refused("a.RAW", " $SEQPAR SEQ='MEGA-PRESS' $END\n" + clean, "edited");
  check_refused("a.RAW", clean.substr(0, clean.size() - 7), "the last line is not whole");
  check_refused("a.RAW", "\xFF\xFE" + replaced_everywhere(clean, " ", std::string(" \0", 2)), "UTF-16");
}

TEST_CASE_FIXTURE(SpectrumFolder, "supplied settings fill gaps and mend impossible values, but never overrule a file") {
  const std::string rda = rda_file(signal), in_seconds = replaced(rda, "TE: 30.000000", "TE: 0.03");
  CHECK(read("a.rda", rda, {.mhz = 64, .te_ms = 35}).mhz() == 123.25);
  CHECK(read("a.rda", replaced(rda, "TE: 30.000000", "TE:"), {.te_ms = 35}).acquisition.te_ms == 35);
  CHECK(read("a.rda", in_seconds, {.te_ms = 35}).acquisition.te_ms == 35);
  check_refused("a.rda", in_seconds, "echo time to lie between 1 and 1000 ms, got 0.03");
  CHECK_THROWS_AS(read("a.RAW", raw_file(signal), {.mhz = 127.75}), AcquisitionError);
  check_mentions(error_of([&] { read("a.RAW", raw_file(signal), {}); }), {"a.RAW", "frequency or its bandwidth"});
}

TEST_CASE("a sequence is recognised in the labels that scanners and users write") {
  CHECK(formats::sequence_in("SV_PRESS_35 unedited") == Localisation::press);
  CHECK(formats::sequence_in("eja_svs_slaser") == Localisation::slaser);
  CHECK(formats::sequence_in("semi-LASER") == Localisation::slaser);
  CHECK(formats::sequence_in("*svs_st") == Localisation::steam);
  CHECK(formats::sequence_in("water unsuppressed") == std::nullopt);
  CHECK(formats::sequence_in("PRESS_centrum_semiovale") == Localisation::press);
  CHECK(formats::sequence_in("PRESS_meditation") == Localisation::press);
  CHECK(formats::sequence_in("SV crisis study") == std::nullopt);
  CHECK(formats::sequence_in("probe-s") == Localisation::steam);
  CHECK(formats::sequence_in("probe-p") == Localisation::press);
  CHECK(formats::sequence_in("PROBE-sL") == Localisation::slaser);
  CHECK(formats::sequence_in("SV s-LASER 30") == Localisation::slaser);
  CHECK(formats::sequence_in("svPRESS30 non-edited") == Localisation::press);
  CHECK(formats::sequence_in("eja_svs_laser") == Localisation::laser);
  CHECK(formats::sequence_in("sSPECIAL") == Localisation::special);
  CHECK(formats::sequence_in("depression study") == std::nullopt);
  CHECK_THROWS_AS(formats::sequence_in("ISIS"), FileError);
  for (const char* label : {"MEGA-PRESS", "eja_svs_mpress", "svs_edit", "jpress"})
    CHECK(formats::labelled({}, {label}).editing == Editing::gaba);
  for (const char* label : {"SV_PRESS_35 unedited", "PRESS_meditation", "svPRESS30 non-edited"})
    CHECK(!formats::labelled({}, {label}).editing);
  CHECK(formats::labelled({}, {"HERMES"}).other_editing == "HERMES");
}

TEST_CASE("VAX floats have the values in DEC's tables") {
  using namespace std::string_view_literals;
  CHECK(formats::vax_float("\x80\x40\x00\x00"sv) == 1);
  CHECK(formats::vax_float("\x60\xC1\x00\x00"sv) == -3.5);
  CHECK(formats::vax_float("\x49\x41\xDB\x0F"sv) == Approx(std::numbers::pi).epsilon(1e-7));
  CHECK(formats::vax_float("\x00\x00\x12\x34"sv) == 0);
}

TEST_CASE_FIXTURE(SpectrumFolder, "a Philips pair reads from either half, in either case") {
  check_refused("a.SDAT", sdat_file(signal), "needs the .SPAR file");
  check_reads("a.spar", spar_file(128));
  const Acquisition stated = settings_of(read_fid(path() / "a.SDAT").acquisition);
  CHECK(stated == Acquisition{127.75, 2000, 30, 2000, Localisation::press, "1H"});

  check_refused("a.spar", replaced(spar_file(128), "rows : 1", "rows : 999999999"), "got 999999999");
  check_refused("a.spar", spar_file(128) + "volumes : 2", "multi-voxel");
  check_refused("a.spar", spar_file(128) + "rows : 4\nt2_measurement_enable : \"yes\"", "relaxation measurement");
  check_reads("a.spar", replaced(spar_file(128), "\"no\"", "\"yes\""));  // Some scanners write that for one voxel.
  check_refused("a.spar", spar_file(128) + "dim3_pnts : 8", "multi-voxel");
  check_refused("a.spar", spar_file(128) + "dim1_ext :[ppm]", "processed spectrum");
  check_refused("a.spar", spar_file(128) + "dim1_t0_point : 50", "dim1_t0_point");
  check_refused("a.spar", replaced(spar_file(128), "1H", "31P"), "31P");
  check_refused("a.spar", replaced(spar_file(128), "samples", "simples"), "no samples");
  write("a.spar", spar_file(256));
  check_refused("a.SDAT", sdat_file(signal), "cut short");
  write("a.spar", spar_file(64));
  check_refused("a.SDAT", sdat_file(signal), "promises 512 bytes, but there are 1024");
}

TEST_CASE_FIXTURE(SpectrumFolder, "an .rda header may have decimal commas, Latin-1 and lines with no value") {
  const std::string clean = rda_file(signal);
  const std::string german =
      replaced(replaced(clean, "123.25", "123,25"), patient, "M\xFCller\r\nStudyDescription:\r\nNote");
  check_reads("a.rda", german);
  CHECK(settings_of(read("a.RDA", german, {}).acquisition) ==
        Acquisition{123.25, 2000, 30, 2000, Localisation::press, "1H"});
  CHECK(read("a.rda", replaced(clean, "DwellTime: 500", "DwellTime: 833")).bandwidth_hz() == Approx(1e6 / 833.4));
  CHECK(read("a.rda", replaced(clean, "DwellTime: 500", "DwellTime: 820")).bandwidth_hz() == Approx(1e6 / 820));

  check_refused("a.rda", replaced(clean, "TR:", "ProtocolName: MEGA_PRESS_GABA\r\nTR:"), "edited");
  check_refused("a.rda", clean.substr(0, 100), "cut short");
  check_refused("a.rda", clean.substr(0, clean.size() - 1), "cut short");
  check_refused("a.rda", replaced(clean, "VectorSize: 128", "VectorSize: 999999999"), "points, got 999999999");
  check_refused("a.rda", replaced(clean, "[0]: 1", "[0]: 16"), "multi-voxel");
  check_refused("a.rda", replaced(clean, "123.25", "high"), "MRFrequency is \"high\"");
}

TEST_CASE_FIXTURE(SpectrumFolder, "NIfTI-MRS gives its signal and acquisition") {
  NiftiMrsFile file{signal};
  check_reads("a.nii", file.bytes());
  file.dims = {1, 1, 1, 128, 1, 1};
  file.dwell = 0.5;
  file.time_unit = NIFTI_UNITS_MSEC;
  CHECK(read("a.nii", file.bytes(), {}).acquisition == Acquisition{127.75, 2000, 30, 2000, std::nullopt, "1H"});
  file.json = replaced(file.json, "null", "0.01");
  CHECK(read("a.nii", file.bytes()).acquisition.sequence == Localisation::steam);
}

TEST_CASE_FIXTURE(SpectrumFolder, "NIfTI-MRS that is not one plain proton spectrum is refused") {
  const NiftiMrsFile clean{signal};
  const auto with = [&](std::string_view field) { return replaced(clean.json, "{", text('{', field, ',')); };
  const auto check = [&](const NiftiMrsFile& file, std::string_view cause) {
    check_refused("a.nii", file.bytes(), cause);
  };
  check({.signal = signal, .dims = {1, 1, 1, 64, 1, 1, 2}}, "neither coils nor transients");
  check({.signal = signal, .json = with(R"("dim_6_header": {"EchoTime": [0.03, 0.06]})"), .dims = {1, 1, 1, 64, 1, 2}},
        "2 values of EchoTime");
  check({.signal = signal, .dims = {1, 1, 1, 16384, 64, 1024}}, "signals of 16384 points, got 65536");
  check({.signal = signal, .dims = {1, 1, 1, 64, 1000}}, "coils, got 1000");
  check({.signal = signal, .json = with(R"("dim_5": "DIM_EDIT")"), .dims = {1, 1, 1, 64, 2}}, "edited");
  check({.signal = signal, .json = with(R"("EditCondition": ["ON"])")}, "edited");
  check({.signal = signal, .json = with(R"("EditPulse": {"ON": {"PulseOffset": 1.9}})")}, "edited");
  check({.signal = signal, .dims = {2, 1, 1, 64}}, "multi-voxel");
  check({.signal = signal, .dims = {1, 1, 1, 256}}, "cut short");
  check({.signal = signal, .json = replaced(clean.json, "1H", "13C")}, "13C");
  check({.signal = signal, .json = replaced(clean.json, "0.03", "30")}, "echo time");
  check({.signal = signal, .json = "{"}, "JSON");
  check({.signal = signal, .extension_code = 6}, "not NIfTI-MRS");
}

TEST_CASE_FIXTURE(SpectrumFolder, "coils and transients come apart in whichever order NIfTI-MRS has them") {
  const Eigen::MatrixXcd stored = random_signal(64 * 12, random).reshaped(64, 12);
  NiftiMrsFile file{.signal = stored.reshaped(), .dims = {1, 1, 1, 64, 2, 3, 2}};
  file.json = replaced(file.json, "{", R"({"dim_5": "DIM_DYN", "dim_6": "DIM_COIL", "dim_7": "DIM_MEAS",)");
  const Recording recording = read_recording({write("a.nii", file.bytes())});
  REQUIRE(recording.coils == 3);
  REQUIRE(recording.transients() == 4);
  CHECK(relative_error(recording.transient(1).col(0), stored.col(1)) < 1e-6);
  CHECK(relative_error(recording.transient(0).col(2), stored.col(4)) < 1e-6);
  CHECK(relative_error(recording.transient(2).col(1), stored.col(8)) < 1e-6);
}

TEST_CASE_FIXTURE(SpectrumFolder, "a BIDS sidecar gives what the NIfTI-MRS header leaves out") {
  NiftiMrsFile file{signal};
  file.json = replaced(file.json, "0.03", "null");
  write("a_svs.json", R"({"EchoTime": 0.035, "RepetitionTime": 9, "SequenceName": "PRESS"})");
  CHECK(read("a_svs.nii", file.bytes()).acquisition ==
        Acquisition{127.75, 1 / double{file.dwell}, 35, 2000, Localisation::press, "1H"});
}

TEST_CASE_FIXTURE(SpectrumFolder, "jMRUI text reads alike however its writers lay it out") {
  const std::string clean = jmrui_file(signal);
  check_reads("a.txt", clean);
  check_reads("a.TXT", "\xEF\xBB\xBF" + replaced_everywhere(clean, "\n", "\r\n"));
  check_reads("a.txt", replaced_everywhere(replaced_everywhere(clean, "\t0\t0", ""), "\t", "   "));
  check_reads("a.txt", replaced(replaced(clean, "Signal 1", "Signal number: 1"), "1E0", "1H"));
  check_reads("a.txt", replaced_everywhere(clean, ".", ","));
  CHECK(read("a.txt", clean, {}).acquisition == Acquisition{.mhz = 127.75, .bandwidth_hz = 2000, .nucleus = "1H"});

  check_refused("a.txt", "1 2\n", "not jMRUI's text format");
  check_refused("a.txt", replaced(clean, "1E0", "2E0"), "31P");
  check_refused("a.txt", replaced(clean, "DatasetsInFile: 1", "DatasetsInFile: 9999"), "promises 1279872 points");
  check_refused("a.txt", replaced(clean, "in file\n", "in file\n1 one\n"), "line 16: expected two numbers");
}

TEST_CASE_FIXTURE(SpectrumFolder, "both forms of DICOM give their signal and acquisition, under any name") {
  for (const bool standard : {false, true}) {
    CAPTURE(standard);
    DicomSpectrumFile file{.signal = signal, .standard = standard};
    for (const char* name : {"a.IMA", "a.dcm", "IM0001", "1.3.12.7"}) check_reads(name, file.bytes());
    const Acquisition stated = read("a.dcm", file.bytes(), {}).acquisition;
    CHECK(*stated.bandwidth_hz == Approx(2000));
    CHECK(stated == Acquisition{127.75, stated.bandwidth_hz, 30, 2000, Localisation::press, "1H"});

    check_refused("a.dcm", DicomSpectrumFile{.signal = signal, .standard = standard, .rows = 2}.bytes(), "multi-voxel");
    check_refused("a.dcm", replaced(file.bytes(), "COMPLEX", "REAL   "), "processed spectrum");
    file.description = "MEGA-PRESS";
    check_refused("a.dcm", file.bytes(), "edited");
  }
  check_refused("a.dcm", dicom_image_file(), "it is an image");
}

TEST_CASE_FIXTURE(SpectrumFolder, "the files of a DICOM series are one spectrum's transients") {
  for (int k = 1; k <= 3; ++k)
    write(text("series/", k), DicomSpectrumFile{.signal = k * signal, .instance = k}.bytes());
  write("series/localiser", dicom_image_file());
  const Recording recording = read_recording(recording_files(path() / "series"));
  REQUIRE(recording.transients() == 3);
  CHECK(relative_error(recording.signals.col(2), 3 * signal) < 1e-6);

  write("series/4", DicomSpectrumFile{.signal = signal, .te_ms = 60, .instance = 4}.bytes());
  check_mentions(error_of([&] { read_fid(path() / "series"); }), {"series/4", "not transients of one spectrum"});
  write("series/4", DicomSpectrumFile{.signal = signal, .series = "1.2.9"}.bytes());
  check_mentions(error_of([&] { read_fid(path() / "series"); }), {"a folder with 2"});
}

TEST_CASE_FIXTURE(SpectrumFolder, "GE and twix files get the command that converts them") {
  check_refused("P12345.7", "some bytes", text("spec2nii ge '", path().string(), "/P12345.7'"));
  check_refused("Jo's.dat", "some bytes", text("spec2nii twix -e image '", path().string(), R"(/Jo'\''s.dat')"));
  check_refused("a.mrui", "some bytes", "spec2nii");
}

TEST_CASE_FIXTURE(SpectrumFolder,
                  "in every format, a file that is empty, cut short, all zeros or NaN is refused by name") {
  write("a.SPAR", spar_file(128));
  Signal with_nan = signal;
  with_nan[5] = NAN;
  const auto whole = in_every_format(signal), zeros = in_every_format(0 * signal), nans = in_every_format(with_nan);
  for (const auto& entry : whole) {
    const std::string &name = entry.first, &bytes = entry.second;
    check_reads(name, bytes);
    check_refused(name, "", "empty");
    check_refused(name, std::string(bytes.size(), '\0'), "");
    check_refused(name, zeros.at(name), "all zeros");
    if (name != "a.SDAT") check_refused(name, nans.at(name), "NaN");  // VAX floats have none.
    for (int trial = 0; trial < 5; ++trial) {
      std::string cut = bytes.substr(0, bytes.size() / 2 + random.below(std::ssize(bytes) / 2 - 40));
      if (name == "a.RAW" && cut.ends_with('\n')) cut.pop_back();
      if (name == "a.RAW" && cut.size() - cut.rfind('\n') == 31) cut.pop_back();  // A whole line looks like the end.
      check_refused(name, cut, "cut short");
    }
  }
}

TEST_CASE_FIXTURE(SpectrumFolder, "a file past the limit is refused before it is read") {
  std::filesystem::resize_file(write("a.RAW", raw_file(signal)), std::uintmax_t{1} << 36);
  check_mentions(error_of([&] { read_fid(path() / "a.RAW"); }), {"a.RAW", "256 MiB"});
}

TEST_CASE_FIXTURE(SpectrumFolder, "the user's locale changes no number") {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const Fid fid{signal, some_scanner};
  const std::string plain = formats::format_raw(fid), rda = rda_file(signal);
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new German));
  CHECK(formats::format_raw(fid) == plain);
  CHECK(settings_of(formats::parse_raw(plain).acquisition) == some_scanner);
  CHECK(formats::parse_rda(rda).acquisition.mhz == 123.25);
  std::locale::global(before);
}

TEST_CASE("damaged files are read or refused, and nothing else") {
  Random random(3);
  const Signal signal = random_signal(64, random);
  Index refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const auto damaged = [&random](std::string bytes) {
      constexpr std::string_view troubling = "$&/'\"=,():\n -9E\xFF";
      for (int i = 0; i < 3; ++i) bytes[random.below(160)] = troubling[random.below(troubling.size())];
      return random.below(4) == 0 ? bytes.substr(0, random.below(200)) : bytes;
    };
    refused += error_of([&] { formats::parse_raw(damaged(raw_file(signal))); }).empty() ? 0 : 1;
    refused += error_of([&] { formats::parse_rda(damaged(rda_file(signal))); }).empty() ? 0 : 1;
    refused += error_of([&] { formats::parse_spar(damaged(spar_file(64))); }).empty() ? 0 : 1;
  }
  CHECK(refused > 500);
}

TEST_CASE("every format puts a healthy brain's tallest peak, NAA, at 2.0 ppm" * needs_data()) {
  for (const char* name :
       {"in-vivo/sub-01_ses-01_PRESS_raw-act_noID.SDAT", "in-vivo/SVS_30.rda", "in-vivo/SVS_30.IMA",
        "challenge2016/dataset1_WS.txt", "in-vivo/svs_preprocessed.nii.gz", "challenge2016/dataset1.RAW"}) {
    CAPTURE(std::string(name));
    const Fid fid = read_fid(data_path("mrs") / name, {.mhz = 123.2617, .bandwidth_hz = 4000});
    const Eigen::ArrayXd seconds =
        Eigen::ArrayXd::LinSpaced(fid.samples.size(), 0, fid.samples.size() / fid.bandwidth_hz());
    const Eigen::ArrayXd without_tails = seconds * (-seconds / 0.05).exp();  // Those of residual water are tall.
    const Eigen::VectorXd height = fft(fid.samples.array() * without_tails).cwiseAbs();
    const double hz_per_point = fid.bandwidth_hz() / height.size();
    double tallest = 0, tallest_ppm = 0;
    for (Index k = 0; k < height.size(); ++k) {
      const double ppm = to_ppm(std::remainder(k, height.size()) * hz_per_point, fid.mhz());
      if (std::abs(ppm - centre_ppm) > 1 && height[k] > tallest) {
        std::tie(tallest, tallest_ppm) = std::pair(height[k], ppm);
      }
    }
    CHECK(std::abs(tallest_ppm - 2.01) < 0.08);
  }
}

TEST_CASE("scans that were published in two formats have the same samples in both" * needs_data()) {
  const auto samples = [](const char* name) { return read_fid(data_path("mrs") / name, some_scanner).samples; };
  CHECK(relative_error(samples("in-vivo/SVS_30.IMA"), samples("in-vivo/SVS_30.rda")) < 1e-6);
  CHECK(relative_error(samples("challenge2016/dataset1_WS.txt"), samples("challenge2016/dataset1.RAW")) < 1e-5);
  CHECK(relative_error(samples("challenge2016/dataset1_nWS.txt"), samples("challenge2016/dataset1.H2O")) < 1e-5);
}

TEST_CASE("a NIfTI-2 spectrum has the values that nibabel reads" * needs_data()) {
  const Fid fid = read_fid(data_path("mrs/in-vivo/svs_preprocessed.nii.gz"));
  CHECK(std::abs(fid.samples[2] - Complex(4.6655678e-05, 2.245099e-05)) < 1e-11);
  CHECK(fid.samples.size() == 4096);
  CHECK(fid.mhz() == 297.219948);
  CHECK(fid.acquisition.te_ms == 11);
  CHECK(fid.acquisition.sequence == Localisation::steam);
}

}  // namespace mcdrop::test::spectra
