#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/signal/names.hpp"
#include "mcdrop/mrs/signal/range.hpp"

namespace mcdrop::mrs {

/// What simulated brains and scans are like. `healthy` is the published ranges in well-behaved scans. `clinical` mixes
/// those with wider ranges, disease and poor scans.
enum class Prior { clinical, healthy };

inline constexpr std::array<std::string_view, 2> prior_names{"clinical", "healthy"};
constexpr std::string_view name_of(Prior prior) { return prior_names[static_cast<int>(prior)]; }
inline Prior prior_named(std::string_view name) { return enumerator_named<Prior>(name, prior_names, "prior"); }

/// Concentrations in mM.
struct MetabolitePrior {
  std::string_view name;
  Range healthy;  ///< As usual in the literature on quantification by networks.
  Range wide;     ///< Also holds what fits of real subjects give, from any region and at any age.
};

inline constexpr auto metabolite_priors = std::to_array<MetabolitePrior>({
    {"Ala", {0.1, 1.5}, {0.05, 1.5}}, {"Asp", {1, 2}, {0.5, 4}},     {"Cr", {4.5, 10.5}, {2.5, 10.5}},
    {"GABA", {1, 2}, {0.5, 2.5}},     {"Glc", {1, 2}, {0.2, 3}},     {"Gln", {3, 6}, {0.5, 7}},
    {"Glu", {6, 12.5}, {4, 15}},      {"GPC", {0.5, 2}, {0.2, 2.5}}, {"GSH", {1.5, 3}, {0.7, 3.5}},
    {"Lac", {0.2, 1}, {0.05, 1.5}},   {"mI", {4, 9}, {3, 11}},       {"NAA", {7.5, 17}, {5, 17}},
    {"NAAG", {0.5, 2.5}, {0.1, 3}},   {"PC", {0.5, 2}, {0.1, 2}},    {"PCr", {3, 5.5}, {2, 6}},
    {"PE", {1, 2}, {0.5, 3}},         {"Tau", {2, 6}, {0.5, 6}},     {"Ace", {0.02, 0.2}, {0.02, 0.4}},
    {"Asc", {0.5, 1.5}, {0.1, 2}},    {"Gly", {0.3, 1.2}, {0.1, 2}}, {"sI", {0.1, 0.6}, {0.05, 0.9}},
    {"MM3co", {1, 4}, {0.5, 5}},
});

/// A compound that a user's basis adds may be absent, or as plentiful as a minor metabolite.
inline MetabolitePrior metabolite_prior(std::string_view name) {
  const auto found = std::ranges::find(metabolite_priors, name, &MetabolitePrior::name);
  return found != metabolite_priors.end() ? *found : MetabolitePrior{name, {0.05, 2}, {0.05, 5}};
}

/// The middle of each healthy range.
inline Eigen::VectorXd usual_concentrations(const std::vector<std::string>& names) {
  return Eigen::VectorXd::NullaryExpr(std::ssize(names),
                                      [&](Index k) { return metabolite_prior(names[k]).healthy.middle(); });
}

/// A change that disease makes, with the chance that a diseased brain shows it.
struct Finding {
  std::array<std::string_view, 2> names;
  double chance = 0;
  Range factor{1, 1};
  Range added_mm{0, 0};
};

inline constexpr auto findings = std::to_array<Finding>({
    {.names = {"NAA", "NAAG"}, .chance = 0.45, .factor = {0.1, 0.8}},
    {.names = {"NAA", "NAAG"}, .chance = 0.3, .factor = {0.01, 0.15}},
    {.names = {"GPC", "PC"}, .chance = 0.5, .factor = {1, 3}},
    {.names = {"Cr", "PCr"}, .chance = 0.45, .factor = {0.15, 1}},
    {.names = {"Glu", "GABA"}, .chance = 0.4, .factor = {0.2, 1}},
    {.names = {"mI"}, .chance = 0.4, .factor = {0.1, 2}},
    {.names = {"Lac"}, .chance = 0.6, .added_mm = {0.5, 15}},
    {.names = {"Gln"}, .chance = 0.2, .added_mm = {0, 12}},
    {.names = {"Ala"}, .chance = 0.15, .added_mm = {0, 5}},
    {.names = {"Gly"}, .chance = 0.15, .added_mm = {0, 5}},
    {.names = {"Glc"}, .chance = 0.1, .added_mm = {0, 6}},
});

struct Voxel {
  std::vector<double> concentrations;  ///< In mM.
  bool diseased = false;
  bool tissue = true;  ///< If not, it has no macromolecules and no fat.
};

/// Concentrations from the healthy ranges, from the wide ones, or from the wide ones with findings.
enum class Brain { healthy, varied, diseased };

/// How often each kind of `Brain` is drawn.
constexpr std::array<double, 3> brain_shares(Prior prior) {
  return prior == Prior::healthy ? std::array{1.0, 0.0, 0.0} : std::array{0.45, 0.35, 0.2};
}

/// How far tissue departs from the basis, and a scan from a good one, at most: from 0 to 1.
constexpr double worst_case(Prior prior) { return prior == Prior::healthy ? 0.15 : 1; }

inline Voxel draw_brain(const std::vector<std::string>& names, Brain kind, Random& random) {
  Voxel brain{.concentrations = {}, .diseased = kind == Brain::diseased};
  for (const std::string& name : names) {
    const MetabolitePrior ranges = metabolite_prior(name);
    brain.concentrations.push_back((kind == Brain::healthy ? ranges.healthy : ranges.wide).uniform(random));
  }
  if (!brain.diseased) return brain;

  for (const Finding& finding : findings) {
    if (random.uniform() > finding.chance) continue;
    const double factor = finding.factor.uniform(random);
    const double added = finding.added_mm.uniform(random);
    for (const std::string_view name : finding.names) {
      if (const auto k = index_of(names, name)) brain.concentrations[*k] = factor * brain.concentrations[*k] + added;
    }
  }
  return brain;
}

inline Voxel draw_brain(const std::vector<std::string>& names, Prior prior, Random& random) {
  const auto [healthy, varied, diseased] = brain_shares(prior);
  const double drawn = prior == Prior::healthy ? 0 : random.uniform();
  const Brain kind = drawn < healthy ? Brain::healthy : drawn < healthy + varied ? Brain::varied : Brain::diseased;
  return draw_brain(names, kind, random);
}

inline Voxel draw_phantom(const std::vector<std::string>& names, Random& random) {
  Voxel phantom{.concentrations = {}, .tissue = false};
  const double share_present = random.uniform(-0.2, 0.8);
  for (const std::string& name : names) {
    const bool present = name == "Cr" || random.uniform() < share_present;
    const Range range = name == "Lac" ? Range{1, 10} : metabolite_prior(name).wide;
    phantom.concentrations.push_back(present ? range.uniform(random) : 0);
  }
  return phantom;
}

}  // namespace mcdrop::mrs
