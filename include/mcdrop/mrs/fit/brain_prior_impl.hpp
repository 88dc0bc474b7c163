#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "mcdrop/mrs/basis/basis.hpp"
#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/basis/relaxation.hpp"
#include "mcdrop/mrs/fit/brain_prior.hpp"
#include "mcdrop/mrs/fit/literature.hpp"

namespace mcdrop::mrs {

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
    for (Index k = 0; k < count; ++k) {
      auto& parts = added.densities.emplace_back(log_normal(medians[k], sds[k])).components;
      parts.push_back({0, 3 * medians[k], 0.03});  // Any one compound may be lacking, or far raised.
    }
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
  for (Kind& kind : kinds_) {
    // An optional compound is either absent or has several mM, so its interval starts at 0 unless it is found.
    for (Index k = 0; k < count; ++k) {
      if (find_optional(names[k]) != nullptr) kind.densities[k] = {{{0, 0.001, 0.7}, {0, 8, 0.25}, {0, 25, 0.05}}};
    }
    // Every concentration keeps a small probability, so that clear data can overrule the prior.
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
  return blend(parts);
}

}  // namespace mcdrop::mrs
