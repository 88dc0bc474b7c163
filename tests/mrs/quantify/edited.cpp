// MEGA-PRESS, from the editing pulses to GABA+.

#include <doctest/doctest.h>

#include "mcdrop/backend/cpu/side_by_side.hpp"
#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mrs/formats/folder.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"
#include "tools/mrs/workplace.hpp"

namespace mcdrop::test::edited {

using namespace mrs;
using enum Pulse::Shape;

TEST_CASE("editing pulses refocus the coupling to what they invert, and remove that itself") {
  const BasisOptions on{.te_ms = 68, .points = 1, .first_echo_ms = 14, .editing = Pulse{gaussian, 14, 88}};
  BasisOptions off = on;
  off.editing_ppm = 7.5;
  // Left alone, a weak coupling of 7 Hz turns a doublet by cos(π J TE).
  const Molecule pair{"", {{1, {1.9, 4.2}, {{0, 1, 7}}}}};
  CHECK(simulate_molecule(pair, off)[0].real() == Approx(2 * std::cos(std::numbers::pi * 7 * 0.068)).epsilon(0.1));
  CHECK(simulate_molecule(pair, on)[0].real() == Approx(1).epsilon(0.05));
  const auto left_at = [&](double ppm) { return simulate_molecule({"", {{1, {ppm}}}}, on)[0]; };
  CHECK(std::abs(left_at(1.9)) < 0.01);
  CHECK(left_at(1.9 + 44 / on.mhz).real() == Approx(0.25).epsilon(0.25));  // Each pulse inverts half.
  CHECK(std::abs(left_at(3.2) - 1.0) < 0.01);
}

/// Both conditions of one scanner.
struct Editor {
  explicit Editor(BasisOptions options) : on(options), off((options.editing_ppm = 7.46, options)) {}

  /// A brain, and its true GABA+. Its co-edited macromolecules have other widths and proportions than the fit expects.
  std::pair<Fid, double> brain(Random random) const {
    const double te_ms = *off.basis().acquisition.te_ms, mhz = off.basis().mhz();
    Amounts amounts = grey_matter;
    amounts.insert({{"Asc", 1}, {"Gly", 0.8}, {"sI", 0.3}});
    for (auto& [name, mm] : amounts)
      mm *= std::exp(random.normal(0, name == "GABA" ? 0.25 : 0.12) - te_ms / metabolite_relaxation(name, mhz).t2_ms);
    // GABA's area at 3 ppm is the signal at t = 0 of its lines there. The others lie over 0.6 ppm away.
    const Signal difference = on.basis().at("GABA") - off.basis().at("GABA");
    const Eigen::ArrayXd t = on.seconds(), angle = 2 * std::numbers::pi * 0.3 * mhz * t + 1e-9;
    Eigen::ArrayXd band = 4 * 0.3 * mhz * t[1] * angle.sin() / angle * on.line(4.65, 1, 8).real().array();
    band[0] /= 2;
    const double protons = on.line(3, 1).dot((difference.array() * band).matrix()).real();
    const double coedited = 0.65 * std::exp(random.normal(0, 0.25)), area = coedited * protons;

    const Signal shared = 0.25 * off.macromolecules() + off.line(1.3, random.uniform(0, 15), 18);
    struct Line {
      double ppm, area, hz;
    };
    Signal lines = -on.line(2.04, 10, 28);
    for (const auto& [ppm, share, hz] : {Line{random.normal(3, 0.005), 1, random.uniform(12, 16.5)},
                                         {0.915, random.uniform(1.2, 1.9), random.uniform(12, 17)},
                                         {1.42, random.uniform(0, 1), 18},
                                         {1.7, random.uniform(0, 2), 22},
                                         {2.3, random.uniform(0, 1), 20}})
      lines += on.line(ppm, share * area, hz);
    const auto water = [&] { return off.line(4.67, random.uniform(200, 300), 5); };
    Fid fid = off.scan(amounts, shared + water());
    fid.on = on.scan(amounts, shared + lines + water()).samples;
    return {fid, amounts.at("GABA") + coedited};
  }

  Scanner on, off;
};

const Editor& usual_editor() {
  static const Editor editor({.te_ms = 68,
                              .points = 2048,
                              .first_echo_ms = 15,
                              .refocusing = {sinc, 5, 1300, 170},
                              .editing = Pulse{gaussian, 17, 66},
                              .editing_ppm = 1.88});
  return editor;
}

/// Transients that drift in frequency and jump in phase. `is_on` says which are ON.
Recording series_of(const Fid& fid, Index count, const auto& is_on, double noise, Random random) {
  Recording recording{Eigen::MatrixXcd(fid.samples.size(), count), fid.acquisition};
  for (Index k = 0; k < count; ++k) {
    const double ppm = 0.04 * k / count + random.normal(0, 0.005), phase = random.normal(0, 0.15);
    const Fid moved = philips().shifted({is_on(k) ? fid.on : fid.samples, fid.acquisition}, ppm, phase);
    recording.signals.col(k) = with_noise(moved, noise, random.fork(k)).samples;
  }
  return recording;
}

bool in_turns(Index k) { return k % 2 == 0; }

Quantification in_mm(const Recording& recording, const Scanner& scanner = usual_editor().off) {
  return quantify(combine(recording).spectrum,
                  {.water = scanner.water(), .scaling = {.water_attenuation = 0.7}, .eddy_correction = false});
}

/// Checks some estimates of GABA+: their common scale, their MAPE after that scale, and how many intervals hold.
void check_scores(const std::vector<std::pair<Estimate, double>>& found, const std::string& name) {
  double scale = 0, mape = 0, held = 0;
  const double count = std::ssize(found);
  for (const auto& [estimate, truth] : found) scale += estimate.concentration / truth / count;
  for (const auto& [estimate, truth] : found) {
    mape += 100 * std::abs(estimate.concentration / scale / truth - 1) / count;
    held += is_within(truth, estimate.low95, estimate.high95) ? 100 / count : 0;
  }
  MESSAGE("GABA+ in ", name, ": MAPE ", mape, " % after a scale of ", scale, ", held ", held, " %");
  CHECK(is_within(scale, 0.85, 1.15));
  CHECK(mape <= 8);
  CHECK(held >= 92);
}

TEST_CASE("GABA+ is within 8 % under pulses that the fit does not know" * survey()) {
  const auto editor = [](double mhz, double te_ms, double first_ms, Pulse refocusing, Pulse editing, double ppm) {
    return Editor({.mhz = mhz,
                   .te_ms = te_ms,
                   .points = 2048,
                   .first_echo_ms = first_ms,
                   .refocusing = refocusing,
                   .editing = editing,
                   .editing_ppm = ppm});
  };
  const std::vector<std::pair<std::string, Editor>> editors{
      {"Gaussian pulses", usual_editor()},
      {"sinc pulses", editor(123.2, 68, 12, {sinc, 4, 2200}, {sinc, 15, 130}, 1.92)},
      {"TE 80", editor(127.74, 80, 13.4, {sinc, 7, 1450}, {gaussian, 20, 62}, 1.9)},
      {"longer sinc pulses", editor(123.2, 68, 15.5, {sinc, 5.2, 1150}, {sinc, 18, 110}, 1.89)},
      {"weak pulses", editor(127.74, 69, 13.6, {sinc, 6.9, 1600, 175}, {gaussian, 13, 95, 172}, 1.91)}};
  for (const auto& set : editors) {
    std::vector<std::pair<Estimate, double>> found(100);
    std::vector<std::string> misfits(found.size());
    side_by_side(std::ssize(found), [&](Index n) {
      Random random = Random(set.first[0]).fork(n);
      const auto [fid, truth] = set.second.brain(random.fork(0));
      const double noise = Range{0.2, 1.2}.log_uniform(random);  // The SNR is about 70 to 450, as in the set below.
      const Quantification result = in_mm(series_of(fid, 2, in_turns, noise, random.fork(1)), set.second.off);
      found[n] = {result.at("GABA+"), truth};
      misfits[n] = result.misfit;
    });
    for (const std::string& misfit : misfits) CHECK(misfit == "");
    check_scores(found, set.first);
  }
}

TEST_CASE("ON is told from OFF in any order, mirrored too, and by their order where each transient is too noisy") {
  const Fid fid = usual_editor().brain(Random(1)).first;
  const std::vector<std::function<bool(Index)>> orders{in_turns, [](Index k) { return k >= 16; },
                                                       [](Index k) { return k / 4 % 2 == 1; },
                                                       [](Index k) { return (0x9B2C'65D2U >> k & 1) == 1; }};
  const double exact = in_mm(series_of(fid, 2, in_turns, 0.05, Random(0))).at("GABA+").concentration;
  for (std::size_t n = 0; n < orders.size(); ++n) {
    CAPTURE(n);
    Recording recording = series_of(fid, 32, orders[n], 0.2, Random(n));
    if (n == 2) recording.signals = recording.signals.conjugate();
    const Measurement scans = combine(recording);
    REQUIRE(scans.drift.size() == 32);
    for (const auto& [number, hz, on] : scans.drift) {
      CHECK(on == orders[n](number));
      CHECK(std::abs((n == 2 ? hz : -hz) - 0.04 * fid.mhz() * (number - 15.5) / 32) < 2.5);
    }
    CHECK(scans.spectrum.acquisition.averages == 32);
    CHECK(in_mm(recording).at("GABA+").concentration == Approx(exact).epsilon(0.08));
  }
  const Measurement noisy = combine(series_of(fid, 128, orders[2], 45, Random(9)));
  REQUIRE(noisy.drift.size() > 100);
  for (const auto& [number, hz, on] : noisy.drift) CHECK(on == orders[2](number));
}

TEST_CASE("plain transients are not taken for edited ones, and the mean of ON and OFF is a misfit") {
  for (int n = 0; n < 8; ++n) {
    CAPTURE(n);
    Fid fid = usual_editor().brain(Random(n)).first;
    const Measurement plain = combine(series_of(
        fid, 2 + 9 * n, [](Index) { return false; }, 1 + 4 * n, Random(n)));
    CHECK(plain.spectrum.on.size() == 0);
    CHECK(quantify(plain.spectrum).misfit == "");
    fid.samples = (fid.samples + std::exchange(fid.on, {})) / 2;
    check_mentions(quantify(with_noise(fid, 1, Random(n))).misfit, {"mean of ON and OFF"});
  }
}

TEST_CASE_FIXTURE(SpectrumFolder, "every format that holds transients gives ON and OFF") {
  const Fid fid = usual_editor().brain(Random(2)).first;
  const Recording series = series_of(fid, 4, in_turns, 0.2, Random(3));
  const Fid expected = combine(series).spectrum;
  const Signal all = series.signals.reshaped();
  NiftiMrsFile nifti{.signal = all, .dims = {1, 1, 1, 2048, 2, 2}};
  nifti.json =
      replaced(replaced(nifti.json, "0.03", "0.068"), "{",
               R"({"dim_5": "DIM_EDIT", "dim_6": "DIM_DYN", "dim_5_header": {"EditCondition": ["OFF", "ON"]},)");
  write("a.nii", nifti.bytes());  // Its labels are the wrong way round.
  write("a.SPAR", replaced(replaced(spar_file(2048), "rows : 1", "rows : 4"), "echo_time : 30", "echo_time : 68"));
  write("a.SDAT", sdat_file(all));
  write("a.txt", jmrui_file(series.signals));
  for (Index k = 0; k < 4; ++k)
    write(text("dicom/", k, ".IMA"),
          DicomSpectrumFile{.signal = series.signals.col(k), .mhz = 127.75, .te_ms = 68}.bytes());
  for (const char* name : {"a.nii", "a.SDAT", "a.txt", "dicom"}) {
    INFO(name);
    const Fid found = read_fid(path() / name, {.te_ms = 68});
    CHECK(found.acquisition.editing == Editing::gaba);
    CHECK(relative_error(found.on, expected.on) < 0.01);
    CHECK(relative_error(found.samples, expected.samples) < 0.01);
  }
}

TEST_CASE_FIXTURE(Workplace, "OFF and ON in two files are one scan, and two unedited states stay apart") {
  const Fid fid = usual_editor().brain(Random(2)).first;
  const Eigen::MatrixXcd signals = series_of(fid, 4, in_turns, 0.2, Random(3)).signals;
  const auto write_scan = [&](const std::string& name, const Signal& signal) {
    write(name, replaced(rda_file(signal, 127.74), "TE: 30", "TE: 68"));
  };
  write_scan("in/a/gaba_ON.rda", signals.col(0));
  write_scan("in/a/gaba_OFF.rda", signals.col(1));
  write_scan("in/a/gaba_water.rda", usual_editor().off.water().samples);
  write_scan("task/light_on.rda", signals.col(1));
  write_scan("task/light_off.rda", signals.col(3));

  // The files are read in the order of their names, and the first sets the common phase.
  const Fid expected = combine({signals.leftCols(2).rowwise().reverse(), fid.acquisition}).spectrum;
  const Fid found = read_fid(path() / "in/a");
  CHECK(relative_error(found.on, expected.on) < 0.01);
  CHECK(relative_error(found.samples, expected.samples) < 0.01);
  succeed({"quantify", "in", "--out", "out"});
  CHECK(row_of(rows("out/results.csv"), "gaba_OFF", "GABA+").at("water") == "gaba_water.rda");
  CHECK(find_study({path() / "task"}).entries.size() == 2);
}

TEST_CASE_FIXTURE(SpectrumFolder, "other editing, and a series whose transients differ, are refused by name") {
  const Fid fid = usual_editor().brain(Random(4)).first;
  const auto refusal = [](const Recording& recording) {
    return error_of([&] { quantify(combine(recording).spectrum); });
  };
  Recording hermes = series_of(
      fid, 16, [](Index k) { return k / 2 % 2 == 0; }, 1, Random(5));
  Recording diffusion = series_of(
                fid, 16, [](Index) { return false; }, 1, Random(6)),
            other = diffusion;
  for (Index k = 0; k < 16; ++k) {
    hermes.signals.col(k) += philips().scan({}, philips().line(4.65, 5000 * (k % 2))).samples;
    diffusion.signals.col(k) *= std::exp(-0.15 * (k % 4));
  }
  check_mentions(refusal(hermes), {"HERMES"});
  check_mentions(refusal(diffusion), {"diffusion or functional"});
  other.acquisition.editing = Editing::gaba;
  check_mentions(refusal(other), {"is another compound edited?"});
  Recording adiabatic = series_of(fid, 2, in_turns, 1, Random(7));
  adiabatic.acquisition.sequence = Localisation::slaser;
  check_mentions(refusal(adiabatic), {"edited semi-LASER"});

  for (const auto& [fields, name] : std::map<std::string, std::string>{
           {R"("ProtocolName": "hermes_gaba_gsh")", "HERMES"},
           {R"("ProtocolName": "MEGA_GSH")", "glutathione"},
           {R"("dim_5": "DIM_EDIT")", "HERMES"},
           {R"("EditPulse": {"ON": {"PulseOffset": 4.56}})", "4.56 ppm"},
           {R"("EditPulse": {"ON": {"PulseOffset": 1.9}, "OFF": {"PulseOffset": 1.5}})", "1.5 ppm"},
           {R"("dim_5_header": {"b_value": {"Value": [0, 1, 2, 3]}})", "diffusion"},
           {R"("dim_5_header": {"Stimulus": {"Value": [0, 0, 1, 1]}})", "functional"}}) {
    NiftiMrsFile file{.signal = other.signals.leftCols(4).reshaped(), .dims = {1, 1, 1, 2048, 4}};
    file.json = replaced(file.json, "{", text(R"({"dim_5": "DIM_DYN",)", fields, ','));
    check_refused("a.nii", file.bytes(), name);
  }
}

TEST_CASE("GABA+ is within 8 % in spectra that were simulated outside the project's code" * needs_data()) {
  std::vector<std::pair<Estimate, double>> found;
  int means = 0;
  for (const Row& row : read_rows(data_path("mrs/edited/simulated.truth.csv"))) {
    const std::string stem = data_path("mrs/edited/simulated/" + row.at("file").substr(0, 4));
    Fid fid = read_fid(stem + "_svs.nii.gz");
    const Fid water = *combine({fid.samples, {.mhz = fid.mhz(), .bandwidth_hz = fid.bandwidth_hz()}},
                               read_recording({stem + "_mrsref.nii.gz"}))
                           .water;
    const Quantification result = quantify(fid, {.water = water, .scaling = {.water_attenuation = 1}});
    CHECK(result.misfit == "");
    found.emplace_back(result.at("GABA+"), std::stod(row.at("GABA+")));
    fid.samples = (fid.samples + std::exchange(fid.on, {})) / 2;
    fid.acquisition.editing.reset();
    means += quantify(fid).misfit.empty() ? 0 : 1;
  }
  check_scores(found, "the simulated set");
  CHECK(means == std::ssize(found));
}

TEST_CASE("a real series gets a healthy GABA+, and its halves agree" * needs_data()) {
  const Recording whole = read_recording({data_path("mrs/edited/siemens/te68_svs.nii.gz")});
  const Recording water = read_recording({data_path("mrs/edited/siemens/te68_mrsref.nii.gz")});
  const auto gaba_plus = [&](Index first, Index count) {
    Recording part = whole;  // It has 128 of ON, then 128 of OFF.
    part.signals.resize(whole.points(), 2 * count);
    part.signals << whole.signals.middleCols(first, count), whole.signals.middleCols(128 + first, count);
    const Measurement scans = combine(part, water);
    const Quantification result = quantify(scans.spectrum, {.water = scans.water, .scaling = unrelaxed});
    CHECK(result.misfit == "");
    MESSAGE("GABA+/tCr ", result.at("GABA+").ratio_tcr, " (", result.at("GABA+").ratio_low95, " to ",
            result.at("GABA+").ratio_high95, ")");
    return result.at("GABA+");
  };
  // Big GABA has 0.39 ± 0.04 in this convention, without a correction for relaxation (Zöllner et al. 2022).
  CHECK(is_within(gaba_plus(0, 128).ratio_tcr, 0.27, 0.51));
  const Estimate early = gaba_plus(0, 64), late = gaba_plus(64, 64);
  const auto [low, high] = std::ranges::minmax({early, late}, {}, &Estimate::concentration);
  CHECK(high.concentration - low.concentration <
        std::hypot(low.high95 - low.concentration, high.concentration - high.low95));
}

TEST_CASE_FIXTURE(Workplace,
                  "the tool reports GABA+, draws the difference and the drift, and lets --editing overrule") {
  const Fid fid = usual_editor().brain(Random(8)).first;
  const auto write_scan = [&](const std::string& name, const Eigen::MatrixXcd& signals) {
    NiftiMrsFile file{.signal = signals.reshaped(), .dims = {1, 1, 1, 2048, static_cast<short>(signals.cols())}};
    file.json =
        replaced(replaced(file.json, "0.03", "0.068"), "{", R"({"dim_5": "DIM_DYN", "SequenceName": "MEGA-PRESS",)");
    write(name, file.bytes());
  };
  write_scan("in/a_svs.nii", series_of(fid, 8, in_turns, 1, Random(9)).signals);
  write_scan("in/a_mrsref.nii", usual_editor().off.water().samples);
  succeed({"quantify", "in", "--tissue", "0.6,0.3,0.1", "--curves", "--out", "out"});
  const std::vector<Row> table = rows("out/results.csv");
  const auto mm = [&](const char* name) { return std::stod(row_of(table, "a_svs", name).at("concentration")); };
  CHECK(mm("GABA+") == Approx(mm("GABA") + mm("MM3co")).epsilon(1e-4));
  CHECK(row_of(table, "a_svs", "GABA+").at("editing") == "gaba");
  CHECK(row_of(table, "a_svs", "GABA+").at("correction") == "tissue");
  check_mentions(content("out/a_svs.html"), {"The difference spectrum", "The frequency of each transient"});
  check_mentions(content("out/index.html"),
                 {"with MEGA-PRESS", "the GABA that gives their area at 3 ppm", "<th>GABA+</th>"});
  check_mentions(content("out/a_svs.curves.csv"), {"difference_fit"});

  write_scan("off.nii", with_noise({fid.samples, fid.acquisition}, 1, Random(1)).samples);
  check_fails({"quantify", "off.nii", "--out", "off"}, 1, {"holds one signal"});
  succeed({"quantify", "off.nii", "--editing", "none", "--out", "off"});
  CHECK(row_of(rows("off/results.csv"), "off", "tNAA").at("editing") == "none");
  CHECK(row_of(rows("off/results.csv"), "off", "tNAA").at("flag") == "");
}

}  // namespace mcdrop::test::edited
