#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "mcdrop/mrs/basis/basis.hpp"
#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/fit/brain_prior.hpp"
#include "mcdrop/mrs/fit/literature.hpp"

namespace mcdrop::mrs {

namespace detail {

inline std::vector<UniformMixture> in_ranges(const std::vector<std::string>& names, Brain brain) {
  std::vector<UniformMixture> densities(names.size());
  for (std::size_t k = 0; k < names.size(); ++k) {
    const MetabolitePrior ranges = metabolite_prior(names[k]);
    const auto [low, high] = brain == Brain::healthy ? ranges.healthy : ranges.wide;
    densities[k].components = {{low, high, 1}};
  }
  return densities;
}

/// Densities that are uniform between the quantiles of simulated diseased brains.
inline std::vector<UniformMixture> in_disease(const std::vector<std::string>& names) {
  constexpr Index draws = 1000;
  constexpr std::array shares{0.0, 0.1, 0.25, 0.4, 0.6, 0.8, 0.88, 0.95, 1.0};
  Eigen::MatrixXd drawn(draws, names.size());
  Random random(0);
  for (auto row : drawn.rowwise()) {
    row = Eigen::RowVectorXd::Map(draw_brain(names, Brain::diseased, random).concentrations.data(), drawn.cols());
  }
  std::vector<UniformMixture> densities(names.size());
  for (Index k = 0; k < drawn.cols(); ++k) {
    std::sort(drawn.col(k).begin(), drawn.col(k).end());
    const auto quantile = [&](double share) { return drawn(std::lround(share * (draws - 1)), k); };
    for (std::size_t j = 1; j < shares.size(); ++j) {
      densities[k].components.push_back({quantile(shares[j - 1]), quantile(shares[j]), shares[j] - shares[j - 1]});
    }
  }
  return densities;
}

/// The moments of the parts' mixture, each weighted by its evidence.
inline Gaussian blend(const std::vector<Propagated>& parts, double best) {
  const Index size = parts.front().posterior.mean.size();
  Gaussian sum{Eigen::VectorXd::Zero(size), Eigen::MatrixXd::Zero(size, size)};
  double total = 0;
  for (const auto& [part, log_evidence] : parts) {
    const double weight = std::exp(log_evidence - best);
    if (!(weight > 0)) continue;
    total += weight;
    sum.mean += weight * part.mean;
    sum.covariance += weight * (part.covariance + part.mean * part.mean.transpose());
  }
  sum.mean /= total;
  return {sum.mean, sum.covariance / total - sum.mean * sum.mean.transpose()};
}

inline UniformMixture log_normal(double median, double log_sd) {
  constexpr std::array edges{-3.0, -2.0, -1.3, -0.7, -0.2, 0.3, 0.8, 1.3, 1.8, 2.4, 3.2};
  UniformMixture density;
  for (std::size_t j = 1; j < edges.size(); ++j) {
    density.components.push_back({median * std::exp(log_sd * edges[j - 1]), median * std::exp(log_sd * edges[j]),
                                  normal_cdf(edges[j]) - normal_cdf(edges[j - 1])});
  }
  return density;
}

}  // namespace detail

MCDROP_DEFINITION double signal_size(const std::vector<std::string>& names, const Eigen::VectorXd& amplitudes) {
  constexpr auto weights = std::to_array<std::pair<std::string_view, double>>({{"NAA", 1},
                                                                               {"NAAG", 1},
                                                                               {"Cr", 1},
                                                                               {"PCr", 1},
                                                                               {"GPC", 3},
                                                                               {"PC", 3},
                                                                               {"Cho", 3},
                                                                               {"mI", 0.3},
                                                                               {"Glu", 0.3},
                                                                               {"Gln", 0.3},
                                                                               {"Lac", 0.3}});
  double own = 0, usual = 0;
  for (const auto& [name, weight] : weights) {
    const auto k = index_of(names, name);
    own += k ? weight * amplitudes[*k] : 0;
    usual += k && name != "Cho" ? weight * metabolite_prior(name).healthy.middle() : 0;
  }
  return own / usual;
}

MCDROP_DEFINITION BrainPrior::BrainPrior(const std::vector<std::string>& names, Prior prior)
    : typical_(usual_concentrations(names)) {
  for (const Brain brain : {Brain::healthy, Brain::varied, Brain::diseased}) {
    const double share = brain_shares(prior)[static_cast<int>(brain)];
    if (share == 0) continue;
    Kind usual{share, brain == Brain::diseased ? detail::in_disease(names) : detail::in_ranges(names, brain)},
        bare = usual;
    // What a user's basis adds to the 17 may not be there at all.
    for (std::size_t k = 0; k < names.size(); ++k) {
      if (index_of(metabolite_names, names[k])) continue;
      bare.share = share / 2;
      bare.densities[k].components = {{0, 0.05, 1}};
    }
    if (bare.share < share) kinds_.push_back(bare);
    kinds_.push_back(usual);
  }
  add_tails();
}

MCDROP_DEFINITION BrainPrior::BrainPrior(const std::vector<std::string>& names, double mhz, double te_ms) {
  const Index count = std::ssize(names);
  const auto add = [&](double share, LogNormal PublishedAmounts::*kind, double widening) {
    Eigen::VectorXd medians(count), sds(count);
    for (Index k = 0; k < count; ++k) {
      const auto* found = std::ranges::find(published_amounts, names[k], &PublishedAmounts::name);
      // What a user's basis adds may be nearly absent, or as plentiful as a minor metabolite.
      const LogNormal amount = found != published_amounts.end() ? found->*kind : LogNormal{0.2, 1.4 / widening};
      const double decay = te_ms / metabolite_relaxation(names[k], mhz).t2_ms;
      medians[k] = amount.median_mm * std::exp(-decay);
      sds[k] = std::hypot(widening * amount.log_sd, 0.18 * decay);  // Studies disagree on T2s.
    }
    medians /= signal_size(names, medians);
    if (kinds_.empty()) typical_ = medians;
    Kind& added = kinds_.emplace_back(Kind{share, {}});
    for (Index k = 0; k < count; ++k) added.densities.push_back(detail::log_normal(medians[k], sds[k]));
  };
  add(0.67, &PublishedAmounts::adult, 1);
  add(0.1, &PublishedAmounts::adult, 1.8);
  add(0.07, &PublishedAmounts::infant, 1);
  add(0.08, &PublishedAmounts::tumour, 1);
  Kind& ranges = kinds_.emplace_back(Kind{0.05, {}});
  for (const std::string& name : names) {
    const auto [low, high] = index_of(metabolite_names, name)
                                 ? metabolite_prior(name).healthy
                                 : Range{0, name == "Cho" ? 0.1 : metabolite_prior(name).healthy.middle()};
    // These ranges are used as the amplitudes at TE 30 ms.
    const double left = std::exp(
        (30 - te_ms) * (1 / metabolite_relaxation(name, mhz).t2_ms - 1 / metabolite_relaxation("Cr", mhz).t2_ms));
    ranges.densities.push_back({{{left * low, left * high, 0.9}, {left * low / 1.4, left * high * 1.4, 0.1}}});
  }
  Kind& phantom = kinds_.emplace_back(Kind{0.03, {}});
  for (const double usual : typical_)
    phantom.densities.push_back({{{0, 0.02 * usual, 0.5}, {0, 2.5 * usual, 0.35}, {0, 15, 0.15}}});
  add_tails();
}

MCDROP_DEFINITION void BrainPrior::add_tails() {
  for (Kind& kind : kinds_) {
    for (UniformMixture& density : kind.densities) density.components.push_back({0, 40, 0.003});
  }
}

MCDROP_DEFINITION Gaussian BrainPrior::posterior(GaussianLikelihood likelihood, const Eigen::VectorXd& typical) const {
  const Eigen::VectorXd pull = likelihood.precision * typical;
  const double share = 0.95, variance = share / typical.dot(pull), gain = variance / (1 - share);
  likelihood.information += gain * typical.dot(likelihood.information) * pull;
  likelihood.precision += gain * pull * pull.transpose();
  Gaussian result = at_any_scale(likelihood);
  result.covariance += variance * result.mean * result.mean.transpose();
  return result;
}

MCDROP_DEFINITION Gaussian BrainPrior::at_any_scale(const GaussianLikelihood& likelihood) const {
  std::vector<Propagated> parts;
  double best = -HUGE_VAL;
  for (const Kind& kind : kinds_) {
    for (const int direction : {1, -1}) {
      double previous = -HUGE_VAL;
      for (int step = 0; step < 12; ++step) {
        const double scale = std::exp(direction * 0.1 * (step + 0.5));
        Propagated& part = parts.emplace_back(propagate_expectations(
            {scale * likelihood.information, scale * scale * likelihood.precision}, kind.densities));
        part.log_evidence += std::log(kind.share);
        part.posterior = {scale * part.posterior.mean, scale * scale * part.posterior.covariance};
        best = std::max(best, part.log_evidence);
        if (part.log_evidence < std::min(previous, best - 5)) break;
        previous = part.log_evidence;
      }
    }
  }
  return detail::blend(parts, best);
}

}  // namespace mcdrop::mrs
