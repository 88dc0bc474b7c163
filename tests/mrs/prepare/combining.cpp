#include <doctest/doctest.h>

#include <numbers>

#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/prepare/transients.hpp"
#include "mrs/formats/folder.hpp"
#include "support/approx.hpp"

namespace mcdrop::test::combining {

using namespace mrs;

constexpr Index points = 1024;

Signal line(double ppm, double protons, double fwhm_hz = 6) {
  const Eigen::ArrayXd seconds = Eigen::ArrayXd::LinSpaced(points, 0, (points - 1) / 2000.0);
  return protons * (seconds * std::numbers::pi * Complex(-fwhm_hz, 2 * (4.65 - ppm) * 127.75)).exp();
}

Signal brain() { return line(2.01, 33) + line(3.03, 24) + line(3.2, 16) + line(3.92, 16); }

/// Repeats of `signal` that drift over 12 Hz, each with any phase, noise, and residual water of its own.
/// `ideal` gains their mean with the true drift and phase taken out.
Recording drifting(const Signal& signal, Index count, double noise_sd, double water, Random& random,
                   Signal* ideal = nullptr) {
  Recording recording{Eigen::MatrixXcd(points, count), some_scanner};
  for (Index k = 0; k < count; ++k) {
    const Signal drift =
        line(4.65 + (12.0 * k / (count - 1) - 6) / 127.75, 1, 0) * std::polar(1.0, random.uniform(-3, 3));
    const Signal residue = line(4.65, water, 8) * std::polar(random.uniform(0.5, 1), random.uniform(-3, 3));
    recording.signals.col(k) = (signal + residue).cwiseProduct(drift) + random_signal(points, random, noise_sd);
    if (ideal != nullptr) *ideal += recording.signals.col(k).cwiseQuotient(drift) / count;
  }
  return recording;
}

/// The amplitude of `signal` in `fid`, at any phase. The window keeps the water's tails out.
double amount_of(const Signal& signal, const Signal& fid) {
  const Signal probe = signal.cwiseProduct(line(4.65, 1, 0) - line(4.65, 1, 20));
  return std::abs(probe.dot(fid) / probe.dot(signal));
}

TEST_CASE("transients that drift in frequency and phase average to the signal, mirrored or not") {
  Random random(1);
  for (int trial = 0; trial < 6; ++trial) {
    // The noise alone moves the amount by 1 %, so the oracle is the ideal average of the same transients.
    Signal ideal = Signal::Zero(points);
    Recording recording = drifting(brain(), 33, 10, 500, random, &ideal);
    CHECK(amount_of(brain(), recording.signals.rowwise().mean()) < 0.5);
    const bool mirrored = trial % 2 == 1;
    if (mirrored) recording.signals = recording.signals.conjugate();
    const Measurement result = combine(recording);
    CHECK(amount_of(mirrored ? brain().conjugate() : brain(), result.spectrum.samples) ==
          Approx(amount_of(brain(), ideal)).epsilon(0.01));
    CHECK(result.spectrum.samples.tail(256).norm() / std::sqrt(512) == Approx(10 / std::sqrt(33)).epsilon(0.05));
    CHECK(result.notes.empty());
  }
}

TEST_CASE("a water scan's transients are aligned on the water") {
  Random random(2);
  const Signal water = line(4.65, 50'000, 8);
  const Average average = average_transients(drifting(water, 3, 10, 0, random).signals, 2000, 127.75);
  CHECK(amount_of(water, average.samples) == Approx(1).epsilon(0.001));
  CHECK(average.drift_hz == Approx(12).epsilon(0.01));
}

TEST_CASE("noise is not aligned into a signal") {
  Random random(3);
  const Recording noise{random_signal(points * 32, random).reshaped(points, 32), some_scanner};
  const Measurement result = combine(noise);
  CHECK(relative_error(result.spectrum.samples, noise.signals.rowwise().mean()) < 1e-12);
  check_mentions(result.notes.at(0), {"too noisy to be aligned"});
}

TEST_CASE("empty rows, water scans and ruined transients among the others are left out") {
  Random random(4);
  Recording recording = drifting(brain(), 17, 3, 100, random);
  recording.signals.col(0) = line(4.65, 50'000);
  recording.signals.col(16).setZero();
  recording.signals.col(2) = line(2.4, 150, 12);
  const Measurement result = combine(recording);
  CHECK(amount_of(brain(), result.spectrum.samples) == Approx(1).epsilon(0.015));
  check_mentions(result.notes.at(0), {"Left out 3 of the 17"});
}

TEST_CASE("signals that are not repeats of one spectrum are refused") {
  Random random(5);
  Recording edited = drifting(brain(), 16, 3, 100, random);
  edited.signals.rightCols(8) = drifting(brain() - line(2.01, 33), 8, 3, 100, random).signals;
  edited.acquisition.te_ms = 30;  // No editing pulses fit into it.
  check_mentions(error_of([&] { combine(edited); }), {"16 signals", "edited"});

  SpectrumFolder folder;
  Eigen::MatrixXcd signals = drifting(brain(), 4, 3, 0, random).signals;
  CHECK(amount_of(brain(), folder.read("a.txt", jmrui_file(signals)).samples) > 0.9);
  signals.leftCols(2) *= 1.3;
  folder.check_refused("a.txt", jmrui_file(signals), "multi-voxel");
}

TEST_CASE("the rows of a Philips file are averaged") {
  const SpectrumFolder folder;
  folder.write("a.SPAR", replaced(spar_file(points), "rows : 1", "rows : 3"));
  const Fid fid = folder.read("a.SDAT", sdat_file(0.9 * brain()) + sdat_file(-1.1 * brain()) + sdat_file(0 * brain()));
  CHECK(amount_of(brain(), fid.samples) == Approx(1).epsilon(1e-4));
}

TEST_CASE("a water scan is given its spectrum's sign convention") {
  const Signal eddy = (Complex(0, 1.5) * line(4.65, 1, 10)).array().exp();
  const Signal spectrum = brain().cwiseProduct(eddy), water = line(4.65, 50'000).cwiseProduct(eddy);
  for (const bool mirrored : {false, true}) {
    for (const Signal& stored : {water, Signal(water.conjugate())}) {
      const Measurement result =
          combine({mirrored ? spectrum.conjugate() : spectrum, some_scanner}, Recording{stored, some_scanner});
      CHECK(relative_error(result.water->samples, mirrored ? water.conjugate() : water) == 0);
    }
  }
}

TEST_CASE("a good water scan is left as it is, at any offset that it shares with its spectrum") {
  Random random(7);
  for (int trial = 0; trial < 40; ++trial) {
    const Signal offset = line(4.65 + random.uniform(-0.25, 0.25), 1, 0);
    const Signal eddy = (Complex(0, random.uniform(-1, 1)) * line(4.65, 1, 10)).array().exp();
    const Signal water = line(4.65, 50'000).cwiseProduct(eddy).cwiseProduct(offset);
    Signal spectrum =
        (brain() + line(4.65, 300)).cwiseProduct(offset) + random_signal(points, random, random.uniform(0, 30));
    if (trial % 2 == 0) spectrum.array() *= eddy.array();  // Otherwise the scanner has corrected it.
    CHECK(relative_error(combine({spectrum, some_scanner}, Recording{water, some_scanner}).water->samples, water) == 0);
  }
}

TEST_CASE("coils with correlated noise combine to the best SNR, and the water stays on the spectrum's scale") {
  constexpr Index coils = 4;
  Random random(6);
  for (int trial = 0; trial < 4; ++trial) {
    // Coil c has its own noise of SD sd[c], and all share one of SD 3, so Ψ is known and Sherman-Morrison inverts it.
    const Signal gains = random_signal(coils, random);
    const Eigen::ArrayXd sd = Eigen::ArrayXd::LinSpaced(coils, 2, 8), precision = sd.square().inverse();
    const auto record = [&](const Signal& signal) {
      Recording recording{Eigen::MatrixXcd(points, coils), some_scanner, coils};
      const Signal shared = random_signal(points, random, 3);
      for (Index c = 0; c < coils; ++c)
        recording.signals.col(c) = gains[c] * signal + shared + random_signal(points, random, sd[c]);
      return recording;
    };
    const double best_snr = std::sqrt((gains.array().abs2() * precision).sum() -
                                      9 * std::norm((gains.array() * precision).sum()) / (1 + 9 * precision.sum()));
    const Signal water = line(4.65, 50'000, 12);
    const Measurement result = combine(record(10 * brain()), record(water));
    const double gain = amount_of(water, result.water->samples);
    CHECK(gain == Approx(gains.norm()).epsilon(0.001));
    CHECK(amount_of(10 * brain(), result.spectrum.samples) / gain == Approx(1).epsilon(0.005));
    CHECK(gain / (result.spectrum.samples.tail(256).norm() / std::sqrt(512)) > 0.9 * best_snr);
    CHECK(amount_of(10 * brain(), combine(record(10 * brain())).spectrum.samples) / gain == Approx(1).epsilon(0.01));
    check_mentions(error_of([&] { combine(record(brain()), Recording{water, some_scanner}); }), {"no common scale"});
  }
}

}  // namespace mcdrop::test::combining
