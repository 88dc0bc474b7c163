#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/mrs/artefacts.hpp"
#include "mcdrop/mrs/macromolecules.hpp"
#include "mcdrop/mrs/minor_singlets.hpp"

namespace mcdrop::mrs {

inline constexpr Range default_snr{8, 200};

struct SimulationOptions {
  Prior prior = Prior::clinical;
  std::optional<Range> snr{};  ///< Drawn uniformly. By default, `default_snr` is drawn log-uniformly.
  std::vector<MacromoleculeSource> left_out{};

  bool operator==(const SimulationOptions&) const = default;
};

struct Simulated {
  Fid fid;                         ///< On the grid and on the scale of `Basis`, before any preprocessing.
  Eigen::VectorXd concentrations;  ///< In mM, in the order of the basis's names.
  double snr = 0;                  ///< The tallest metabolite peak over the SD of the real spectrum's noise.
  double shift_ppm = 0;
  double phase = 0;  ///< In radians.
  bool diseased = false;
};

/// Draws brain spectra as a scanner would give them.
class Simulator {
 public:
  explicit Simulator(BasisSet bases, const SimulationOptions& options = {})
      : bases_(std::move(bases)), options_(options), macromolecules_(bases_, options.left_out), compounds_(names()) {
    if (options.snr && !(options.snr->low > 0 && options.snr->low <= options.snr->high && options.snr->high < 1e9)) {
      fail<ArgumentError>("simulation: expected an SNR range with 0 < low <= high, got ", options.snr->low, " to ",
                          options.snr->high);
    }
    for (const MinorSinglet& singlet : minor_singlets) {
      if (!index_of(compounds_, singlet.name)) compounds_.emplace_back(singlet.name);
    }
  }

  const std::vector<std::string>& names() const { return bases_.names; }

  /// A pure function of `random`.
  Simulated operator()(Random random) const {
    const Grid& grid = bases_.grid;
    const Brain brain = draw_brain(compounds_, options_.prior, random);
    const double severity = random.uniform(0, options_.prior == Prior::healthy ? 0.15 : 1);
    const GridBasis& basis = bases_.variants[random.below(std::ssize(bases_.variants))];
    const Signal lineshape = draw_lineshape(grid, severity, random);

    Simulated result{.fid = {{}, acquisition(basis.mhz)},
                     .concentrations = Eigen::VectorXd::Map(brain.concentrations.data(), bases_.size()),
                     .snr = options_.snr ? options_.snr->uniform(random) : default_snr.log_uniform(random),
                     .shift_ppm = random.uniform() < 0.3 ? random.uniform(-0.3, 0.3) : random.normal(0, 0.03),
                     .phase = random.uniform(-std::numbers::pi, std::numbers::pi),
                     .diseased = brain.diseased};

    const Signal metabolites = mix(basis, result.concentrations, severity, random).cwiseProduct(lineshape);
    Signal spectrum = grid.spectrum(metabolites);
    const double peak = spectrum.segment(grid.bin(grid.window_ppm), grid.window_points).real().maxCoeff();
    spectrum += grid.spectrum(background(brain, severity, random).cwiseProduct(lineshape));

    Signal water = Signal::Zero(grid.points);
    add_residual_water(grid, random, water);
    const Signal fid = grid.fid(spectrum.cwiseProduct(draw_response(grid, severity, random)));
    result.fid.samples = grid.shifted(fid + water.cwiseProduct(lineshape), result.shift_ppm, result.phase);
    record(result.fid.samples, peak / result.snr, severity, random);
    return result;
  }

 private:
  Acquisition acquisition(double mhz) const {
    return {.mhz = mhz,
            .bandwidth_hz = bases_.grid.bandwidth_hz(mhz),
            .te_ms = bases_.coverage.te_ms,
            .sequence = bases_.coverage.sequence,
            .nucleus = "1H"};
  }

  /// The sum of the metabolites, each with a width and a shift of its own.
  Signal mix(const GridBasis& basis, const Eigen::VectorXd& concentrations, double severity, Random& random) const {
    Signal steps(concentrations.size());
    for (Complex& step : steps) {
      const Complex hz{std::min(random.normal(0, 0.8 * severity), 1.2), random.normal(0, 0.9 * severity)};
      step = std::exp(std::numbers::pi * hz * hz_at_3t / bases_.grid.span_ppm);
    }
    Signal weights = concentrations;
    Signal fid(bases_.grid.points);
    for (Index n = 0; n < fid.size(); ++n) {
      fid[n] = basis.signals.row(n).transpose().cwiseProduct(weights).sum();
      weights.array() *= steps.array();
    }
    return fid;
  }

  /// All that comes from the voxel and is not reported.
  Signal background(const Brain& brain, double severity, Random& random) const {
    const Grid& grid = bases_.grid;
    const double area = std::exp(random.normal(std::log(330.0), 0.12 + 0.25 * severity));
    Signal fid = area * macromolecules_.draw(0.02 + 0.2 * severity, random);

    const auto concentration = [&](std::string_view name) {
      const auto k = index_of(compounds_, name);
      return k ? brain.concentrations[*k] : 0;
    };
    for (const auto& [name, ppm, protons] : minor_singlets) {
      if (!index_of(names(), name)) grid.add({ppm, protons * concentration(name) * severity}, fid);
    }
    // Creatine's methylene relaxes faster than its methyl, so part of it is lost and part is broadened.
    const double methylene = 2 * (concentration("Cr") + concentration("PCr")) * severity;
    const double lost = random.uniform(0, 0.3), broadened = random.uniform(0, 0.5);
    grid.add({creatine_methylene_ppm, -(lost + broadened) * methylene}, fid);
    grid.add({creatine_methylene_ppm, broadened * methylene, 5 * hz_at_3t}, fid);

    const double lipid_decay = std::exp((30 - bases_.coverage.te_ms) / 80);
    const bool necrotic = brain.diseased && random.uniform() < 0.6;
    const double lipids =
        necrotic ? Range{20, 1500}.log_uniform(random) : 40 * severity * std::pow(random.uniform(), 2);
    add_lipids(grid, lipids * lipid_decay, 0, random, fid);
    add_outer_lipids(grid, severity, random, fid);
    add_baseline(grid, severity, random, fid);
    return fid;
  }

  /// Adds noise with this SD in the spectrum, spoils the first points as receivers do, and at times stops early.
  void record(Signal& fid, double spectrum_sd, double severity, Random& random) const {
    const Grid& grid = bases_.grid;
    const double sd = spectrum_sd * grid.span_ppm / std::sqrt(grid.points);
    for (Complex& sample : fid) sample += complex_normal(sd, random);
    fid[0] *= 1.0 + complex_normal(0.3 * severity, random);
    fid[1] *= 1.0 + complex_normal(0.02 * severity, random);
    if (random.uniform() < 0.15 * severity) fid.tail(random.below(grid.points * 7 / 10)).setZero();
  }

  BasisSet bases_;
  SimulationOptions options_;
  MacromoleculeFamily macromolecules_;
  std::vector<std::string> compounds_;  // The basis's names, then the minor singlets that it lacks.
};

}  // namespace mcdrop::mrs
