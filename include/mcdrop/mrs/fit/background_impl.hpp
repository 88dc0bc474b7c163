#pragma once

#include <array>
#include <functional>
#include <numbers>

#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/prepare/water_removal.hpp"
#include "mcdrop/mrs/simulate/artefacts.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The centre and the leading components of the family's early samples, after which it has decayed. The centre is the
/// mean, or the user's `own` shape if there is one.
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
    leading_ = principal_components(early.colwise() - centre_, Background::macromolecule_components);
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
    const Eigen::VectorXd centred = stacked(fid.head(samples)) - centre_;
    fid.head(samples) = unstacked(
        centred - product(leading_.directions, product(centred.transpose(), leading_.directions).transpose()));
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
  const double width = 0.05 * std::pow(5, std::fmod(number * std::numbers::phi, 1));
  const double lorentzian_share = std::fmod(number * std::numbers::sqrt2, 1);
  return {0.8 + 3.5 * number / count, 150 * width, lorentzian_share * width, (1 - lorentzian_share) * 1.2 * width};
}

}  // namespace detail

MCDROP_DEFINITION Background learn_background(const BasisSet& bases, const SimulationOptions& simulation) {
  constexpr Index draws = 1000, rank = Background::rank;
  const Grid& grid = bases.grid;
  const double usual = worst_case(simulation.prior) / 2;
  const MacromoleculeFamily family(bases, simulation.left_out);
  const WaterRemoval remove_water(grid);
  Random random(0);
  const auto macromolecules = [&] { return family.in_tissue(usual, random); };
  const detail::MacromoleculeComponents components(macromolecules, draws, bases.macromolecules);

  const auto draw = [&](Nuisance source, Index number) -> Signal {
    const Signal lineshape = draw_lineshape(grid, usual, random);
    Signal fid = Signal::Zero(grid.points);
    switch (source) {
      case Nuisance::macromolecules:
        fid = components.remainder(macromolecules());
        break;
      case Nuisance::unfamiliar:
        fid = unfamiliar_size(simulation.prior) * grid.signal(detail::unfamiliar_line(number, draws));
        break;
      case Nuisance::lipids:
        add_tissue_lipids(grid, 20 * usual, random, fid);
        break;
      case Nuisance::scalp:
        add_scalp_lipids(grid, 20 * usual, random, fid);
        break;
      case Nuisance::baseline:
        add_baseline(grid, usual, random, fid);
        break;
      case Nuisance::water: {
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

  // The directions must hold each source at its greatest strength, here in multiples of the usual one.
  constexpr std::array<double, Background::sources> greatest{2, 1, 30, 10, 3, 3, 1, 1};
  constexpr Index stride = 2;
  Eigen::MatrixXd windows(2 * grid.window_points, Background::sources * draws);
  Eigen::MatrixXd strongest(windows.rows(), windows.cols() / stride);
  for (Index j = 0; j < windows.cols(); ++j) {
    windows.col(j) = stacked(grid.window(draw(static_cast<Nuisance>(j / draws), j % draws)));
    strongest.col(j / stride) = greatest[j / draws] * windows.col(j);
  }
  const Eigen::MatrixXd directions = principal_components(strongest, rank).directions;
  Eigen::MatrixXd roots(rank, Background::sources * rank);
  for (Index source = 0; source < Background::sources; ++source) {
    Eigen::MatrixXd covariance =
        second_moment(product(directions.transpose(), windows.middleCols(source * draws, draws)));
    covariance.diagonal().array() += 1e-12 * covariance.trace();
    roots.middleCols(source * rank, rank) = cholesky_factor(covariance);
  }
  return {components.signals(grid), directions, roots};
}

}  // namespace mcdrop::mrs
