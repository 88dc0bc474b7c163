#include <doctest/doctest.h>

#include <limits>
#include <string>

#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/fourier.hpp"
#include "mrs/formats/files.hpp"
#include "support/data.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test::spectra {

using namespace mrs;

const Acquisition scanner{.mhz = 127.75, .bandwidth_hz = 2000};

struct Folder : Scratch {
  Random random{1};
  Signal signal = random_signal(128, random);

  Fid read(const std::string& name, std::string_view bytes, const Acquisition& supplied = scanner) const {
    return read_fid(write(name, bytes), supplied);
  }

  void check_reads(const std::string& name, std::string_view bytes) const {
    CHECK(relative_error(read(name, bytes).samples, signal) < 1e-5);
  }

  void check_refused(const std::string& name, std::string_view bytes, std::string_view cause) const {
    check_mentions(error_of([&] { read(name, bytes); }), {name, cause});
  }
};

TEST_CASE("a written .RAW reads back, at any length and scale") {
  const Folder folder;
  Random random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const Fid fid{random_signal(64 + random.below(2100), random, std::pow(10, random.uniform(-120, 120))),
                  {.mhz = random.uniform(60, 400),
                   .bandwidth_hz = random.uniform(1000, 6000),
                   .te_ms = 35,
                   .sequence = static_cast<Localisation>(trial % 3)}};
    write_raw(folder / "a.RAW", fid);
    const Fid back = read_fid(folder / "a.RAW");
    CHECK(relative_error(back.samples, fid.samples) < 1e-7);
    CHECK(back.mhz() == doctest::Approx(fid.mhz()).epsilon(1e-9));
    CHECK(back.bandwidth_hz() == doctest::Approx(fid.bandwidth_hz()).epsilon(1e-9));
    CHECK(back.acquisition.te_ms == 35);
    CHECK(back.acquisition.sequence == fid.acquisition.sequence);
  }
}

TEST_CASE_FIXTURE(Folder, ".RAW files read alike however Fortran, converters and editors spell them") {
  const std::string clean = raw_file(signal), numbers = fortran_numbers(signal, 2, 15, 6);
  check_reads("a.RAW", clean);
  check_reads("RAW", clean);
  check_reads("a.h2o", "\xEF\xBB\xBF" + replaced_everywhere(clean, "\n", "\r\n"));
  check_reads("a.RAW", "Exported by R&D for $5\n\n" + clean + "\n\n");
  check_reads("a.RAW", "&nmid\n id=scans/one two, fmtdat=(2E15.6), volume=,\n tramp = 1.0\n /\n" + numbers);
  check_reads("a.RAW", " $NMID ID='O''Brien $END, x=1', FMTDAT=\"(2E15.6)\"$END\n" + numbers);
  check_reads("a.RAW", " $NMID $END\n" + replaced_everywhere(numbers, "E", "D"));
  check_reads("a.RAW", " $NMID FMTDAT='(1P8E13.6)' $END\n" + fortran_numbers(signal, 8, 13, 6));
  check_reads("a.RAW", " $NMID TRAMP=2, VOLUME=8. $END\n" + fortran_numbers(4 * signal, 2, 15, 6));
  check_reads("a.RAW", " $NMID BRUKER=.TRUE. $END\n" + fortran_numbers(signal.conjugate(), 2, 15, 6));

  signal = signal.cwiseAbs() * Complex(1, 2);  // Positive numbers that touch have no sign between them.
  check_reads("a.RAW", " $NMID FMTDAT='(6E12.6)' $END\n" + fortran_numbers(signal, 6, 12, 6));
  CHECK(formats::parse_number("0.12345-101") == 0.12345e-101);
}

TEST_CASE_FIXTURE(Folder, "a bad .RAW is refused with its cause") {
  const std::string clean = raw_file(signal);
  check_refused("a.RAW", "", "empty");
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
  check_refused("a.dat", clean, "spec2nii");
}

TEST_CASE_FIXTURE(Folder, "supplied settings fill gaps and mend impossible values, but never overrule a file") {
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
  for (const char* label : {"MEGA-PRESS", "eja_svs_mpress", "svs_edit", "HERMES", "svs_laser", "SPECIAL"}) {
    CHECK_THROWS_AS(formats::sequence_in(label), FileError);
  }
}

TEST_CASE("VAX floats have the values in DEC's tables") {
  using namespace std::string_view_literals;
  CHECK(formats::vax_float("\x80\x40\x00\x00"sv) == 1);
  CHECK(formats::vax_float("\x60\xC1\x00\x00"sv) == -3.5);
  CHECK(formats::vax_float("\x49\x41\xDB\x0F"sv) == doctest::Approx(std::numbers::pi).epsilon(1e-7));
  CHECK(formats::vax_float("\x00\x00\x12\x34"sv) == 0);
}

TEST_CASE_FIXTURE(Folder, "a Philips pair reads from either half, in either case") {
  check_refused("a.SDAT", sdat_file(signal), "needs the .SPAR file");
  check_reads("a.spar", spar_file(128));
  const Acquisition stated = read_fid(path() / "a.SDAT").acquisition;
  CHECK(stated == Acquisition{127.75, 2000, 30, 2000, Localisation::press, "1H"});

  check_refused("a.spar", replaced(spar_file(128), "rows : 1", "rows : 32"), "32 transients");
  check_refused("a.spar", replaced(spar_file(128), "\"no\"", "\"yes\""), "multi-voxel");
  check_refused("a.spar", replaced(spar_file(128), "1H", "31P"), "31P");
  check_refused("a.spar", replaced(spar_file(128), "samples", "simples"), "no samples");
  write("a.spar", spar_file(256));
  check_refused("a.SDAT", sdat_file(signal), "cut short");
  write("a.spar", spar_file(64));
  check_refused("a.SDAT", sdat_file(signal), "promises 512 bytes, but there are 1024");
}

TEST_CASE_FIXTURE(Folder, "an .rda header may have decimal commas, Latin-1 and lines with no value") {
  const std::string clean = rda_file(signal);
  const std::string german =
      replaced(replaced(clean, "123.25", "123,25"), patient, "M\xFCller\r\nStudyDescription:\r\nNote");
  check_reads("a.rda", german);
  CHECK(read("a.RDA", german, {}).acquisition == Acquisition{123.25, 2000, 30, 2000, Localisation::press, "1H"});

  check_refused("a.rda", replaced(clean, "TR:", "ProtocolName: MEGA_PRESS_GABA\r\nTR:"), "edited");
  check_refused("a.rda", clean.substr(0, 100), "cut short");
  check_refused("a.rda", clean.substr(0, clean.size() - 1), "cut short");
  check_refused("a.rda", replaced(clean, "VectorSize: 128", "VectorSize: 999999999"), "points, got 999999999");
  check_refused("a.rda", replaced(clean, "[0]: 1", "[0]: 16"), "multi-voxel");
  check_refused("a.rda", replaced(clean, "123.25", "high"), "MRFrequency is \"high\"");
}

TEST_CASE_FIXTURE(Folder, "NIfTI-MRS gives its signal and acquisition") {
  NiftiMrsFile file{signal};
  check_reads("a.nii", file.bytes());
  file.dims = {1, 1, 1, 128, 1, 1};
  file.dwell = 0.5;
  file.time_unit = NIFTI_UNITS_MSEC;
  CHECK(read("a.nii", file.bytes(), {}).acquisition == Acquisition{127.75, 2000, 30, 2000, std::nullopt, "1H"});
  file.json = replaced(file.json, "null", "0.01");
  CHECK(read("a.nii", file.bytes()).acquisition.sequence == Localisation::steam);
}

TEST_CASE_FIXTURE(Folder, "NIfTI-MRS that is not one plain proton spectrum is refused") {
  const NiftiMrsFile clean{signal};
  const auto with = [&](std::string_view field) { return replaced(clean.json, "{", text('{', field, ',')); };
  const auto check = [&](const NiftiMrsFile& file, std::string_view cause) {
    check_refused("a.nii", file.bytes(), cause);
  };
  check({.signal = signal, .dims = {1, 1, 1, 64, 2}}, "2 coils");
  check({.signal = signal, .dims = {1, 1, 1, 64, 1, 2}}, "2 transients");
  check({.signal = signal, .json = with(R"("dim_5": "DIM_DYN")"), .dims = {1, 1, 1, 64, 2}}, "2 transients");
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
  for (const char* name : {"in-vivo/sub-01_ses-01_PRESS_raw-act_noID.SDAT", "in-vivo/SVS_30.rda",
                           "in-vivo/svs_preprocessed.nii.gz", "challenge2016/dataset1.RAW"}) {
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

TEST_CASE("a NIfTI-2 spectrum has the values that nibabel reads" * needs_data()) {
  const Fid fid = read_fid(data_path("mrs/in-vivo/svs_preprocessed.nii.gz"));
  CHECK(std::abs(fid.samples[2] - Complex(4.6655678e-05, 2.245099e-05)) < 1e-11);
  CHECK(fid.samples.size() == 4096);
  CHECK(fid.mhz() == 297.219948);
  CHECK(fid.acquisition.te_ms == 11);
  CHECK(fid.acquisition.sequence == Localisation::steam);
}

}  // namespace mcdrop::test::spectra
