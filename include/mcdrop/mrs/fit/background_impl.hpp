#pragma once

#include <array>
#include <functional>
#include <numbers>

#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/prepare/water_removal.hpp"
#include "mcdrop/mrs/signal/resample.hpp"
#include "mcdrop/mrs/simulate/artefacts.hpp"
#include "mcdrop/mrs/simulate/macromolecules.hpp"
#include "mcdrop/stats/principal_components.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The centre and the leading components of the family's early samples, after which it has decayed. The centre is the
/// mean, or the user's `own` shape if there is one. The components change only the shape, since the size has a
/// parameter of its own.
class MacromoleculeComponents {
 public:
  MacromoleculeComponents(const std::function<Signal()>& draw, Index draws, const Signal& own) {
    Eigen::MatrixXd early(2 * samples, draws);
    for (auto column : early.colwise()) column = stacked(draw().head(samples));
    centre_ = early.rowwise().mean();
    if (own.size() > 0) {
      const Eigen::VectorXd shape = stacked(own.head(samples)).normalized();
      centre_ = shape.dot(centre_) * shape;
    }
    early -= product(centre_, inner_products(centre_, early)) / centre_.squaredNorm();
    leading_ = leading_components(early, Background::macromolecule_components);
  }

  Eigen::MatrixXcd signals(const Grid& grid) const {
    Eigen::MatrixXcd result = Eigen::MatrixXcd::Zero(grid.points, 1 + leading_.variances.size());
    result.col(0).head(samples) = unstacked(centre_);
    for (Index j = 1; j < result.cols(); ++j) {
      result.col(j).head(samples) = std::sqrt(leading_.variances[j - 1]) * unstacked(leading_.directions.col(j - 1));
    }
    return result;
  }

  Signal remainder(Signal fid) const {
    Eigen::VectorXd centred = stacked(fid.head(samples));
    centred -= centre_.dot(centred) / centre_.squaredNorm() * centre_;
    fid.head(samples) =
        unstacked(centred - product(leading_.directions, inner_products(centred, leading_.directions).transpose()));
    return fid;
  }

 private:
  static constexpr Index samples = 192;

  Eigen::VectorXd centre_;
  PrincipalComponents leading_;
};

/// Line `number` of `count`, which cover the places and widths evenly. Random lines would leave chance correlations in
/// their covariance, and the fit of a real spectrum leans on that.
inline VoigtLine unfamiliar_line(Index number, Index count) {
  const double width = 0.045 * std::pow(5, std::fmod(number * std::numbers::phi, 1));
  const double lorentzian_share = std::fmod(number * std::numbers::sqrt2, 1);
  return {0.8 + 3.5 * number / count, 150 * width, lorentzian_share * width, (1 - lorentzian_share) * 1.2 * width};
}

/// Evenly spread lines for `Nuisance::coedited`. Its lines are strongest under the editing pulses, and need not be in
/// absorption.
inline VoigtLine coedited_line(Index number, Index count) {
  VoigtLine line = unfamiliar_line(number, count);
  line.ppm = 1.2 + 1.9 * number / count;
  if (line.ppm > 2.5) line.ppm += 1.1;
  line.amplitude *= std::polar(0.12 + 0.6 * std::exp(-std::pow((line.ppm - 1.9) / 0.4, 2)), number % 3 - 1.0);
  return line;
}

}  // namespace detail

MCDROP_DEFINITION Background learn_background(const BasisSet& bases) {
  const bool edited = bases.signals() > 1;
  const Index draws = 400, rank = edited ? 208 : 112,
              sources = edited ? Background::sources : static_cast<Index>(Nuisance::coedited);
  const Grid& grid = bases.grid;
  constexpr double usual = 0.5;  // How far a usual brain departs from the tables, and a usual scan from a good one.
  MacromoleculeFamily family(bases, {});
  family.add(macromolecules_without_echo());
  const WaterRemoval remove_water(grid);
  Random random(0);
  const auto macromolecules = [&] { return family.in_tissue(0.3, random); };
  const detail::MacromoleculeComponents components(macromolecules, 4 * draws, bases.macromolecules);

  const auto draw = [&](Nuisance source, Index number) -> Signal {
    const Signal lineshape = draw_lineshape(grid, usual, random);
    Signal fid = Signal::Zero(grid.points);
    switch (source) {
      case Nuisance::macromolecules:
        fid = components.remainder(macromolecules());
        break;
      case Nuisance::unfamiliar:
        fid = grid.signal(detail::unfamiliar_line(number, draws));
        break;
      case Nuisance::lipids:
        add_tissue_lipids(grid, 20 * usual, random, fid);
        break;
      case Nuisance::coedited:
        fid = grid.signal(detail::coedited_line(number, draws));
        break;
      case Nuisance::scalp:
      case Nuisance::subtracted_scalp:
        add_scalp_lipids(grid, 20 * usual, random, fid);
        break;
      case Nuisance::baseline:
      case Nuisance::subtracted_baseline:
        add_baseline(grid, usual, random, fid);
        break;
      case Nuisance::water:
      case Nuisance::subtracted_water: {
        const Signal noise = Signal::NullaryExpr(grid.points, [&] { return complex_normal(4, random); });
        add_residual_water(grid, random, fid);
        return remove_water(5000 * fid.cwiseProduct(lineshape).normalized() + noise) - noise;
      }
      case Nuisance::receiver:
        for (Index n = 1; n < 5; ++n) fid[n] = complex_normal(25 * usual * std::pow(0.4, n), random);
        return fid;
      case Nuisance::offset:
        fid[0] = complex_normal(1000, random);
        return fid;
    }
    const double shift = random.normal(0, 0.005), phase = random.normal(0, 0.2 * usual);  // What alignment leaves.
    return remove_water(grid.shifted(fid.cwiseProduct(lineshape), shift, phase));
  };

  const auto draw_all = [&](Nuisance source, Index number) -> Signal {
    Signal first = draw(source, number);
    if (!edited) return first;
    Signal both(2 * grid.points);
    both << (source == Nuisance::coedited  ? 0.0
             : source > Nuisance::coedited ? -1.0
                                           : 1.0) *
                first,
        source == Nuisance::offset ? draw(source, number) : first;
    return both;
  };

  // The directions must hold each source at its greatest strength, here in multiples of the usual one.
  constexpr std::array<double, Background::sources> greatest{2, 1, 30, 10, 3, 3, 1, 1, 4, 1, 1, 2};
  constexpr Index stride = 2;
  Eigen::MatrixXd windows(2 * bases.signals() * grid.window_points, sources * draws);
  Eigen::MatrixXd strongest(windows.rows(), windows.cols() / stride);
  for (Index j = 0; j < windows.cols(); ++j) {
    windows.col(j) = stacked(grid.window(draw_all(static_cast<Nuisance>(j / draws), j % draws)));
    strongest.col(j / stride) = greatest[j / draws] * windows.col(j);
  }
  Background background{components.signals(grid).replicate(bases.signals(), 1),
                        leading_components(strongest, rank).directions};
  const Eigen::MatrixXd along = inner_products(background.directions, windows);
  for (Index source = 0; source < sources; ++source) {
    background.covariances.push_back(second_moment(along.middleCols(source * draws, draws)));
  }
  return background;
}

MCDROP_DEFINITION Signal measured_macromolecules(const Fid& scan) {
  const Grid grid;
  Signal usual = Signal::Zero(grid.points);
  for (const MacromoleculeTable& table : macromolecule_tables()) {
    for (const auto& [ppm, area_percent, lorentzian_hz, gaussian_hz] : table.lines) {
      grid.add(
          {ppm, area_percent / 100 / macromolecule_tables().size(), lorentzian_hz * hz_at_3t, gaussian_hz * hz_at_3t},
          usual);
    }
  }
  // The match leaves out the first samples, which receivers spoil, and the late ones, which hold only noise.
  const auto telling = Eigen::seqN(3, 60);
  const WaterRemoval remove_water(grid);
  const Signal as_read = resample(scan, grid);
  Signal best;
  double likeness = 0;
  for (const Signal& fid : {as_read, Signal(as_read.conjugate())}) {
    for (int step = -40; step <= 40; ++step) {
      const Signal moved = remove_water(grid.shifted(fid, 0.005 * step));
      const Complex match = usual(telling).dot(moved(telling));
      const double cosine = std::abs(match) / usual(telling).norm() / moved(telling).norm();
      if (!(cosine > likeness)) continue;
      likeness = cosine;
      best = moved * usual(telling).squaredNorm() / match;
    }
  }
  if (likeness < 0.6)
    fail<ArgumentError>("it does not look like a brain's macromolecules: expected a metabolite-nulled spectrum");
  best.head(2) = usual.head(2);
  return best;
}

}  // namespace mcdrop::mrs
