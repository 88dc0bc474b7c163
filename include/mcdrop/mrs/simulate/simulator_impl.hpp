#pragma once

#include <cmath>
#include <utility>

#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/simulate/artefacts.hpp"
#include "mcdrop/mrs/simulate/minor_singlets.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"

namespace mcdrop::mrs {

MCDROP_DEFINITION Simulator::Simulator(BasisSet bases, const SimulationOptions& options)
    : bases_(std::move(bases)), options_(options), mix_(bases_), compounds_(names()) {
  if (options.snr && !(options.snr->low > 0 && options.snr->low <= options.snr->high && options.snr->high < 1e9)) {
    fail<ArgumentError>("simulation: expected an SNR range with 0 < low <= high, got ", options.snr->low, " to ",
                        options.snr->high);
  }
  for (Index n = 0; n < std::ssize(bases_.variants); ++n) macromolecules_.emplace_back(bases_, options.left_out, n);
  for (const MinorSinglet& singlet : minor_singlets) {
    if (!index_of(compounds_, singlet.name)) compounds_.emplace_back(singlet.name);
  }
}

MCDROP_DEFINITION Simulated Simulator::relaxed(Random random) const {
  const Voxel whole = draw_brain(compounds_, options_.prior, random);
  const GridBasis& basis = bases_.variants.front();
  Voxel seen = whole;
  for (std::size_t k = 0; k < compounds_.size(); ++k)
    seen.concentrations[k] *= metabolite_relaxation(compounds_[k], basis.mhz).attenuation(basis.te_ms);
  Simulated result = scan(seen, random);
  result.concentrations = Eigen::VectorXd::Map(whole.concentrations.data(), bases_.size());
  return result;
}

MCDROP_DEFINITION Simulated Simulator::scan(const Voxel& voxel, Random& random) const {
  const Grid& grid = bases_.grid;
  const double worst = worst_case(voxel.tissue ? options_.prior : Prior::healthy);
  const double variety = random.uniform(0, worst);   // How far the tissue departs from the basis and the tables.
  const double severity = random.uniform(0, worst);  // How poor the scan is.
  const Index variant = random.below(std::ssize(bases_.variants));
  const GridBasis& basis = bases_.variants[variant];
  Signal lineshape = draw_lineshape(grid, severity, random);
  if (options_.broadening_hz > 0)
    lineshape.array() *= grid.signal({.lorentzian = random.uniform(0, options_.broadening_hz) * hz_at_3t}).array();

  Simulated result{.fid = {{},
                           {.mhz = basis.mhz,
                            .bandwidth_hz = grid.bandwidth_hz(basis.mhz),
                            .te_ms = basis.te_ms,
                            .sequence = basis.sequence,
                            .nucleus = "1H"}},
                   .concentrations = Eigen::VectorXd::Map(voxel.concentrations.data(), bases_.size()),
                   .snr = options_.snr ? options_.snr->uniform(random) : default_snr.log_uniform(random),
                   .shift_ppm = random.uniform() < 0.3 ? random.uniform(-0.3, 0.3) : random.normal(0, 0.03),
                   .phase = random.uniform(-std::numbers::pi, std::numbers::pi),
                   .diseased = voxel.diseased};

  Signal spectrum = grid.spectrum(mix_(variant, result.concentrations, variety, random).cwiseProduct(lineshape));
  const double peak = spectrum.segment(grid.bin(grid.window_ppm), grid.window_points).real().maxCoeff();
  if (voxel.tissue)
    spectrum += grid.spectrum(background(voxel, variant, variety, severity, random).cwiseProduct(lineshape));

  Signal water = Signal::Zero(grid.points);
  add_residual_water(grid, random, water);
  const Signal fid = grid.fid(spectrum.cwiseProduct(draw_response(grid, severity, random)));
  result.fid.samples = grid.shifted(fid + water.cwiseProduct(lineshape), result.shift_ppm, result.phase);
  record(result.fid.samples, peak / result.snr, severity, random);
  return result;
}

MCDROP_DEFINITION Signal Simulator::background(const Voxel& voxel, Index variant, double variety, double severity,
                                               Random& random) const {
  const Grid& grid = bases_.grid;
  Signal fid = macromolecules_[variant].in_tissue(variety, random);
  for (const auto& [name, ppm, protons] : minor_singlets) {
    const Index k = *index_of(compounds_, name);
    if (k >= bases_.size()) grid.add({ppm, protons * voxel.concentrations[k] * variety}, fid);
  }

  const bool necrotic = voxel.diseased && random.uniform() < 0.6;
  const double lipids = necrotic ? Range{20, 1500}.log_uniform(random) : 40 * severity * std::pow(random.uniform(), 2);
  const double lipid_decay = std::exp((30 - bases_.variants[variant].te_ms) / 80);
  add_tissue_lipids(grid, lipids * lipid_decay, random, fid);
  add_outer_lipids(grid, severity, random, fid);
  add_baseline(grid, severity, random, fid);
  return fid;
}

MCDROP_DEFINITION void Simulator::record(Signal& fid, double spectrum_sd, double severity, Random& random) const {
  const Grid& grid = bases_.grid;
  const double sd = spectrum_sd * grid.span_ppm / std::sqrt(grid.points);
  for (Complex& sample : fid) sample += complex_normal(sd, random);
  fid[0] *= 1.0 + complex_normal(0.3 * severity, random);
  fid[1] *= 1.0 + complex_normal(0.02 * severity, random);
  if (random.uniform() < 0.15 * severity) fid.tail(random.below(grid.points * 7 / 10)).setZero();
}

}  // namespace mcdrop::mrs
