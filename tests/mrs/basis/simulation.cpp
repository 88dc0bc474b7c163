#include "mcdrop/mrs/basis/simulation.hpp"

#include <doctest/doctest.h>

#include <numbers>
#include <string>
#include <vector>

#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/signal/fourier.hpp"
#include "mrs/formats/files.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"

namespace mcdrop::test::basis_simulation {

using namespace mrs;
using Matrix = Eigen::MatrixXcd;
using std::numbers::pi;

/// The textbook calculation, which shares no short cut with the library's: operators by Kronecker products, the
/// heteronucleus as a spin of its own, Taylor series for propagators, and real spoiling across a voxel.
class Textbook {
 public:
  Textbook(const SpinSystem& system, double mhz) : protons_(std::ssize(system.shifts_ppm)) {
    const auto& [spin, couplings_hz] = system.heteronuclei.at(0);
    const Matrix other_z = Signal::LinSpaced(std::lround(2 * spin + 1), -spin, spin).asDiagonal();
    levels_ = other_z.rows();
    const Matrix z = kronecker(Matrix::Identity(1 << protons_, 1 << protons_), other_z);
    h_ = Matrix::Zero(z.rows(), z.cols());
    for (Index i = 0; i < protons_; ++i)
      h_ += (4.65 - system.shifts_ppm[i]) * mhz * of(i, 2) + couplings_hz[i] * of(i, 2) * z;
    for (const auto& [i, j, hz] : system.couplings) {
      for (int axis = 0; axis < 3; ++axis) h_ += hz * of(i, axis) * of(j, axis);
    }
  }

  Signal signal(const BasisOptions& options) const {
    const double te = options.te_ms / 1000, te1 = options.first_echo_ms.value_or(12) / 1000;
    Matrix rho = turned(total(2), total(1), pi / 2);
    if (options.sequence == Localisation::steam) {
      rho = 2 * stimulated_echo(rho, te, options.mixing_ms / 1000);
    } else {
      const int pulses = options.sequence == Localisation::special ? 1
                         : options.sequence == Localisation::laser ? 6
                                                                   : 4;
      for (const double echo :
           options.sequence == Localisation::press ? std::vector{te1, te - te1} : std::vector(pulses, te / pulses)) {
        rho = waited(turned(waited(rho, echo / 2), total(0), pi), echo / 2);
      }
    }
    return received(rho, options);
  }

  /// One spin echo with a shaped pulse, in small steps of the whole Hamiltonian, summed over many places in the slice.
  /// Cycling the pulse's phase stands for the crushers.
  Signal shaped_echo(const BasisOptions& options) const {
    const Pulse& pulse = options.refocusing;
    const Signal field = pulse.waveform(40);
    const double wait = (options.te_ms - pulse.ms) / 2000;
    const Matrix before = waited(turned(total(2), total(1), pi / 2), wait);
    Matrix echo = 0 * before;
    for (int place = 0; place < 25; ++place) {
      const double hz = (place / 11.0 - 1.2) * pulse.bandwidth_hz;
      Matrix u = Matrix::Identity(h_.rows(), h_.cols());
      for (const Complex b1 : field)
        u = propagator(h_ + hz * total(2) + b1.real() * total(0), 2 * pi * pulse.ms / 40'000) * u;
      for (int step = 0; step < 4; ++step) {
        const Matrix cycled = turned(u, total(2), pi / 2 * step);
        echo += (step % 2 == 0 ? 1.0 : -1.0) * cycled * before * cycled.adjoint();
      }
    }
    return received(waited(echo, wait), options);
  }

 private:
  Signal received(Matrix rho, const BasisOptions& options) const {
    const Matrix receiver = total(0) + Complex(0, 1) * total(1);
    Signal samples(options.points);
    for (Complex& sample : samples) {
      sample = (receiver * rho).trace() / (of(0, 0) * of(0, 0)).trace();
      rho = waited(rho, 1 / options.bandwidth_hz);
    }
    return samples;
  }

  static Matrix kronecker(const Matrix& a, const Matrix& b) {
    return Matrix::NullaryExpr(a.rows() * b.rows(), a.cols() * b.cols(), [&](Index row, Index column) {
      return a(row / b.rows(), column / b.cols()) * b(row % b.rows(), column % b.cols());
    });
  }

  /// exp(−i angle A)
  static Matrix propagator(const Matrix& generator, double angle) {
    constexpr int squarings = 12;
    Matrix term = Matrix::Identity(generator.rows(), generator.cols()), u = term;
    for (int k = 1; k < 10; ++k) u += term = term * generator * Complex(0, -angle / (1 << squarings) / k);
    for (int k = 0; k < squarings; ++k) u *= u;
    return u;
  }

  static Matrix turned(const Matrix& rho, const Matrix& generator, double angle) {
    const Matrix u = propagator(generator, angle);
    return u * rho * u.adjoint();
  }

  Matrix waited(const Matrix& rho, double seconds) const { return turned(rho, h_, 2 * pi * seconds); }

  /// The mean over the places in a voxel, with equal gradients in the two halves of TE and another in TM.
  Matrix stimulated_echo(const Matrix& excited, double te, double tm) const {
    constexpr int places = 7;
    const auto spoiled = [&](const Matrix& rho, int place) { return turned(rho, total(2), 2 * pi * place / places); };
    Matrix echo = Matrix::Zero(excited.rows(), excited.cols());
    for (int x = 0; x < places; ++x) {
      const Matrix stored = waited(turned(spoiled(waited(excited, te / 2), x), total(1), pi / 2), tm);
      Matrix kept = 0 * echo;
      for (int y = 0; y < places; ++y) kept += spoiled(stored, y) / places;
      echo += spoiled(waited(turned(kept, total(1), -pi / 2), te / 2), x) / places;
    }
    return echo;
  }

  /// Iₓ, Iᵧ or I_z of one proton.
  Matrix of(Index proton, int axis) const {
    const Complex i(0, 1);
    const Matrix pauli = std::array{Matrix{{0, 1}, {1, 0}}, Matrix{{0, -i}, {i, 0}}, Matrix{{1, 0}, {0, -1}}}[axis];
    const Index before = 1 << proton, after = (1 << (protons_ - proton - 1)) * levels_;
    return kronecker(kronecker(Matrix::Identity(before, before), pauli / 2), Matrix::Identity(after, after));
  }

  Matrix total(int axis) const {
    Matrix sum = of(0, axis);
    for (Index i = 1; i < protons_; ++i) sum += of(i, axis);
    return sum;
  }

  Index protons_, levels_ = 0;
  Matrix h_;
};

TEST_CASE("every sequence matches the textbook calculation on random spin systems") {
  Random random(5);
  for (int trial = 0; trial < 10; ++trial) {
    CAPTURE(trial);
    const auto j = [&random] { return random.uniform(-16, 10); };
    const SpinSystem system{1,
                            {2.1, random.uniform(2, 2.4), random.uniform(1, 4)},
                            {{0, 1, j()}, {0, 2, j()}, {1, 2, j()}},
                            {{trial < 5 ? 0.5 : 1, {j(), j(), 0}}}};
    const BasisOptions options{.mhz = random.uniform(60, 300),
                               .te_ms = random.uniform(25, 150),
                               .sequence = static_cast<Localisation>(trial % 5),
                               .bandwidth_hz = 211,
                               .points = 16,
                               .linewidth_hz = 0};
    CHECK(relative_error(simulate_molecule({"x", {system}}, options), Textbook(system, options.mhz).signal(options)) <
          1e-4);
  }
}

TEST_CASE("a shaped pulse over the slice matches the textbook calculation") {
  const BasisOptions options{.te_ms = 90,
                             .sequence = Localisation::special,
                             .bandwidth_hz = 211,
                             .points = 16,
                             .linewidth_hz = 0,
                             .refocusing = {Pulse::Shape::sinc, 6, 1300}};
  const SpinSystem system{1, {1.3, 3.9}, {{0, 1, 7}}, {{0, {0, 0}}}}, lone{1, {3}, {}, {{0, {0}}}};
  const Signal expected =
      Textbook(system, options.mhz).shaped_echo(options) / Textbook(lone, options.mhz).shaped_echo(options)[0];
  CHECK(relative_error(simulate_molecule({"x", {system}}, options), expected) < 0.02);
  BasisOptions ideal = options;
  ideal.refocusing = {};
  CHECK(relative_error(simulate_molecule({"x", {system}}, ideal), expected) > 0.2);
}

TEST_CASE("adiabatic pulses keep singlets whole, and invert more of lactate at TE 144 ms than PRESS's narrow ones") {
  const auto start = [](Localisation sequence, std::string_view name) {
    return simulate_basis(implementations({.te_ms = 144, .sequence = sequence, .points = 1}).front(), std::array{name})
        .at(name)[0];
  };
  CHECK(std::abs(start(Localisation::slaser, "Cr") - 5.0) < 0.01);
  CHECK(start(Localisation::slaser, "Lac").real() < -3);
  CHECK(is_within(start(Localisation::press, "Lac").real(), -2, 0));
}

TEST_CASE("shaped pulses come much closer to Philips's bases than ideal ones" * needs_data()) {
  for (const char* file : {"3T_press_Philips_30ms_noMM", "3T_PRESS_Philips_35ms_noMM"}) {
    const BasisSet theirs = basis_set(read_basis(data_path(text("mrs/basis/", file, ".BASIS"))));
    const auto ways = implementations({.mhz = theirs.coverage.low_mhz, .te_ms = theirs.coverage.te_ms});
    const auto spectrum = [&](const Signal& fid) -> Signal {
      const Signal window = theirs.grid.window(
          fid.cwiseProduct(theirs.grid.signal({.lorentzian = 2 * hz_at_3t, .gaussian = 4 * hz_at_3t})));
      return (window.array() - window.mean()).matrix().normalized();
    };
    for (const std::string_view name : {"Asp", "GABA", "Gln", "Glu", "GSH", "Lac", "mI", "NAA"}) {
      const Signal expected = spectrum(theirs.variants[0].signals.col(*index_of(theirs.names, name)));
      const auto r = [&](const BasisOptions& way) {
        return spectrum(simulate_on_grid(way, std::array{name}).signals).dot(expected).real();
      };
      INFO(std::string(file), " ", name, ": ", r(ways.front()), " shaped, ", r(ways.back()), " ideal");
      CHECK(r(ways.front()) > 0.975);
      CHECK(1 - r(ways.front()) < 0.6 * (1 - r(ways.back())));
    }
  }
}

TEST_CASE("the built-in basis has the 17 metabolites, each starting at its count of protons") {
  const std::vector<double> protons{4, 3, 5, 6, 7, 5, 5, 18, 10, 4, 6, 7, 12, 13, 5, 4, 4};
  const Basis basis = simulate_basis({.te_ms = 1, .points = 1});
  REQUIRE(basis.metabolites.size() == protons.size());
  for (std::size_t k = 0; k < protons.size(); ++k) {
    CHECK(basis.metabolites[k].name == metabolite_names[k]);
    CHECK(std::abs(basis.metabolites[k].samples[0] / protons[k] - 1.0) < 0.005);
  }
}

TEST_CASE("lactate is upside down at TE = 1 / J, and upright at twice that") {
  const Molecule& lactate = *std::ranges::find(brain_molecules(), "Lac", &Molecule::name);
  CHECK(simulate_molecule(lactate, {.te_ms = 144, .points = 1})[0].real() == Approx(-4).epsilon(0.02));
  CHECK(simulate_molecule(lactate, {.te_ms = 288, .points = 1})[0].real() == Approx(4).epsilon(0.02));
}

TEST_CASE("a basis is not simulated for impossible settings") {
  CHECK_THROWS_AS(simulate_basis({.mhz = 3}), ArgumentError);
  CHECK_THROWS_AS(simulate_basis({.te_ms = 0.03}), ArgumentError);
  CHECK_THROWS_AS(simulate_basis({.mixing_ms = -1}), ArgumentError);
}

TEST_CASE("the simulated basis correlates with the fitting challenge's at a linewidth of 6 Hz" * needs_data()) {
  const Basis theirs = read_basis(data_path("mrs/basis/press3T_30ms.BASIS"));
  const Basis ours =
      simulate_basis({.mhz = theirs.mhz(), .bandwidth_hz = theirs.bandwidth_hz(), .points = theirs.points()});
  const auto spectrum = [](const Basis& basis, std::string_view name) -> Signal {
    const auto point = [&](double ppm) {
      return std::lround(to_hz(ppm, basis.mhz()) / basis.bandwidth_hz() * basis.points());
    };
    const Signal broadening = lorentzian(0, 6 - basis.linewidth_hz, basis.points(), basis.bandwidth_hz());
    const Signal window = fft(basis.at(name).cwiseProduct(broadening))(Eigen::seq(point(4.2), point(0.2)));
    return (window.array() - window.mean()).matrix().normalized();
  };
  for (const std::string_view name : metabolite_names) {
    CAPTURE(std::string(name));
    CHECK(spectrum(ours, name).dot(spectrum(theirs, name)).real() >= 0.96);
  }
}

}  // namespace mcdrop::test::basis_simulation
