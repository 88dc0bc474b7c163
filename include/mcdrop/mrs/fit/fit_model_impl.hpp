#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <iomanip>
#include <mutex>
#include <string>
#include <utility>

#include "mcdrop/mrs/fit/fit_model.hpp"

namespace mcdrop::mrs {

namespace detail {

inline std::shared_ptr<const FitModel> cached(const std::string& key, const std::function<FitModel()>& make) {
  constexpr std::size_t most = 32;
  static std::mutex mutex;
  static std::deque<std::pair<std::string, std::shared_ptr<const FitModel>>> recent;
  const std::scoped_lock lock(mutex);
  for (const auto& [known, model] : recent) {
    if (known == key) return model;
  }
  if (recent.size() == most) recent.pop_front();
  return recent.emplace_back(key, std::make_shared<const FitModel>(make())).second;
}

/// What a basis depends on. The field is rounded to 0.25 %, so that one scanner's spectra share a basis.
inline Acquisition protocol_of(const Acquisition& acquisition) {
  Acquisition protocol;
  protocol.mhz = std::exp(std::round(400 * std::log(required(acquisition, &Acquisition::mhz))) / 400);
  protocol.te_ms = std::round(10 * required(acquisition, &Acquisition::te_ms)) / 10;
  protocol.sequence = acquisition.sequence;
  if (protocol.sequence == Localisation::steam && acquisition.mixing_ms > 0) protocol.mixing_ms = acquisition.mixing_ms;
  return protocol;
}

inline std::string key_of(const Acquisition& protocol) {
  return text(*protocol.mhz, ' ', *protocol.te_ms, ' ', protocol.sequence ? name_of(*protocol.sequence) : "", ' ',
              protocol.mixing_ms.value_or(0), ' ');
}

inline std::string key_of(const Eigen::MatrixXcd& signals) {
  return text(std::setprecision(17), signals.sum(), signals.norm());
}

inline std::string key_of(const BasisSet& bases) {
  std::string key = describe(bases.coverage) + key_of(bases.macromolecules);
  for (const std::string& name : bases.names) key += name + ' ';
  for (const GridBasis& basis : bases.variants) key += key_of(basis.signals);
  return key;
}

}  // namespace detail

MCDROP_DEFINITION FitModel::FitModel(BasisSet own_bases, BrainPrior own_amounts, const SimulationOptions& simulation)
    : bases(std::move(own_bases)),
      amounts(std::move(own_amounts)),
      prior(simulation.prior),
      background(learn_background(bases, simulation)),
      reported(bases.names),
      preprocess(bases) {
  double total = 0;
  for (const GridBasis& basis : bases.variants) total += basis.share;
  for (GridBasis& basis : bases.variants) basis.share /= total;
  // The rivals need only the strong metabolites.
  constexpr std::array<std::string_view, 13> strong{"Asp", "Cr",  "Gln",  "Glu", "GPC", "GSH", "Lac",
                                                    "mI",  "NAA", "NAAG", "PC",  "PCr", "Tau"};
  for (const double rival_ms : {10, 30, 50, 70, 100, 140, 280}) {
    if (std::abs(rival_ms - te_ms()) < 18 || is_within(rival_ms / te_ms(), 0.75, 1.35)) continue;
    rivals.push_back(
        {simulate_on_grid(
             implementations({.mhz = mhz(), .te_ms = rival_ms, .sequence = bases.coverage.sequence}).front(), strong),
         BrainPrior({strong.begin(), strong.end()}, mhz(), rival_ms).typical()});
  }
}

MCDROP_DEFINITION std::shared_ptr<const FitModel> fit_model_for(const Acquisition& acquisition, const BasisSet* own,
                                                                const Signal& macromolecules) {
  const Acquisition protocol = detail::protocol_of(acquisition);
  return detail::cached(
      (own != nullptr ? detail::key_of(*own) : detail::key_of(protocol)) + detail::key_of(macromolecules), [&] {
        BasisSet bases = own != nullptr ? *own : protocol_basis_set(protocol, built_in_names);
        validate(bases);
        if (macromolecules.size() > 0) bases.macromolecules = macromolecules;
        BrainPrior amounts(bases.names, bases.coverage.low_mhz, bases.coverage.te_ms);
        FitModel model(std::move(bases), std::move(amounts));
        model.reported = Reported(model.bases.names, true);
        return model;
      });
}

MCDROP_DEFINITION std::shared_ptr<const FitModel> fit_model_for(const Acquisition& acquisition, const BasisSet& bases,
                                                                const SimulationOptions& simulation) {
  const Acquisition protocol = detail::protocol_of(acquisition);
  const bool range = bases.coverage.longest_te_ms.has_value();
  std::string key = text(range ? detail::key_of(protocol) : text(bases.nearest_mhz(*protocol.mhz)),
                         detail::key_of(bases), name_of(simulation.prior));
  for (const MacromoleculeSource source : simulation.left_out) key += name_of(source);
  return detail::cached(key, [&] {
    // A model for a range of echo times holds only samples of it, so the fit simulates the protocol itself.
    BasisSet own = range ? protocol_basis_set(protocol, metabolite_names) : bases;
    own.keep_nearest(*protocol.mhz);
    BrainPrior amounts(own.names, simulation.prior);
    return FitModel(std::move(own), std::move(amounts), simulation);
  });
}

}  // namespace mcdrop::mrs
