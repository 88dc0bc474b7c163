#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/simulate/macromolecule_lines.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"

namespace mcdrop::mrs {

/// Random macromolecule signals: a blend of two measured shapes, with every line's height, width and place varied.
class MacromoleculeFamily {
 public:
  /// It has the field and the echo time of one variant of the bases.
  MacromoleculeFamily(const BasisSet& bases, const std::vector<MacromoleculeSource>& left_out, Index variant = 0)
      : grid_(bases.grid),
        te_ms_(bases.variants.at(variant).te_ms),
        // Couplings give part of a line's width, and that part does not grow with the field.
        ppm_per_hz_(hz_at_3t * std::sqrt(0.75 + 0.25 * std::pow(125 / bases.variants[variant].mhz, 2))),
        own_(bases.macromolecules) {
    for (const MacromoleculeTable& table : macromolecule_tables()) {
      if (std::ranges::count(left_out, table.source) > 0) continue;
      add(table);
    }
    if (tables_.empty()) fail<ArgumentError>("macromolecules: expected at least one source that is not left out");
  }

  void add(const MacromoleculeTable& table) {
    tables_.push_back(table);
    total_weight_ += table.weight;
  }

  /// A signal of about unit area at TE 30 ms. `variation` is the SD of a line's relative height.
  Signal draw(double variation, Random& random) const {
    const double t2_ms = random.uniform(25, 60);  // Relative to the metabolites, and with dephasing by couplings.
    const double decay = std::exp((30 - te_ms_) / t2_ms);
    const double minor_share = 0.5 * std::pow(random.uniform(), 2);
    Signal fid = Signal::Zero(grid_.points);
    for (const double share : {1 - minor_share, minor_share}) {
      if (own_.size() > 0 && random.uniform() < 0.6) {
        fid += share * decay * own_;
      } else {
        add_lines(pick(random), share * decay, variation, random, fid);
      }
    }
    return fid;
  }

  /// The signal of a brain that departs from the tables by `variety`, from 0 to 1.
  Signal in_tissue(double variety, Random& random) const {
    constexpr double usual_area = 330;  // In mM of protons.
    const double area = usual_area * std::exp(random.normal(0, 0.12 + 0.25 * variety));
    return area * draw(0.02 + 0.2 * variety, random);
  }

 private:
  const MacromoleculeTable& pick(Random& random) const {
    double rest = random.uniform(0, total_weight_);
    for (const MacromoleculeTable& table : tables_) {
      rest -= table.weight;
      if (rest < 0) return table;
    }
    return tables_.back();
  }

  void add_lines(const MacromoleculeTable& table, double area, double variation, Random& random, Signal& fid) const {
    // Neighbouring lines rise and fall together, and more so at echo times far from that of the tables.
    const double swell = random.normal(0, variation + std::min(std::abs(te_ms_ - 30) / 100, 0.5));
    const double waves_per_ppm = random.uniform(0.1, 0.8);
    const double crest_ppm = random.uniform(0, 10);
    for (const MacromoleculeLine& line : table.lines) {
      const double wave = swell * std::cos(2 * std::numbers::pi * waves_per_ppm * (line.ppm - crest_ppm));
      const double height = std::exp(wave + variation * random.normal());
      const double width = ppm_per_hz_ * std::exp(0.7 * variation * random.normal());
      grid_.add({random.normal(line.ppm, 0.05 * variation), area * height * line.area_percent / 100,
                 width * line.lorentzian_hz, width * line.gaussian_hz},
                fid);
    }
  }

  Grid grid_;
  double te_ms_, ppm_per_hz_;
  Signal own_;
  std::vector<MacromoleculeTable> tables_;
  double total_weight_ = 0;
};

}  // namespace mcdrop::mrs
