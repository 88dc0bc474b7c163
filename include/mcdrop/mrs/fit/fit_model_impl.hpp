#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <future>
#include <iomanip>
#include <mutex>
#include <string>
#include <utility>

#include "mcdrop/backend/cpu/side_by_side.hpp"
#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/fit/fit_model.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The first thread to ask for a key makes its model, and only those that want the same one wait for it.
inline std::shared_ptr<const FitModel> cached(const std::string& key, const std::function<FitModel()>& make) {
  using Future = std::shared_future<std::shared_ptr<const FitModel>>;
  constexpr std::size_t most = 32;
  static std::mutex mutex;
  static std::deque<std::pair<std::string, Future>> recent;
  std::packaged_task<std::shared_ptr<const FitModel>()> task([&] { return std::make_shared<const FitModel>(make()); });
  std::unique_lock lock(mutex);
  const auto found = std::ranges::find(recent, key, &std::pair<std::string, Future>::first);
  const bool is_new = found == recent.end();
  const Future model = is_new ? recent.emplace_back(key, task.get_future()).second : found->second;
  if (recent.size() > most) recent.pop_front();
  lock.unlock();
  if (is_new) task();
  return model.get();
}

/// What a basis depends on. The field is rounded to 0.25 %, so that one scanner's spectra share a basis.
inline Acquisition protocol_of(const Acquisition& acquisition) {
  Acquisition protocol;
  protocol.mhz = std::exp(std::round(400 * std::log(required(acquisition, &Acquisition::mhz))) / 400);
  protocol.te_ms = std::round(10 * required(acquisition, &Acquisition::te_ms)) / 10;
  protocol.sequence = acquisition.sequence;
  if (acquisition.editing == Editing::gaba) protocol.editing = Editing::gaba;
  if (protocol.sequence == Localisation::steam && acquisition.mixing_ms > 0) protocol.mixing_ms = acquisition.mixing_ms;
  if (protocol.sequence == Localisation::press) protocol.first_echo_ms = acquisition.first_echo_ms;
  return protocol;
}

inline std::string key_of(const Acquisition& protocol) {
  return text(*protocol.mhz, ' ', *protocol.te_ms, ' ', protocol.sequence ? name_of(*protocol.sequence) : "", ' ',
              protocol.mixing_ms.value_or(0), ' ', protocol.first_echo_ms.value_or(0),
              protocol.editing ? " edited " : " ");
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

/// Simulates what the spectrum would be if its header were wrong: another echo time, or an averaged edited series.
inline void add_rivals(FitModel& model) {
  // The rivals need only the strong metabolites.
  constexpr std::array<std::string_view, 13> strong{"Asp", "Cr",  "Gln",  "Glu", "GPC", "GSH", "Lac",
                                                    "mI",  "NAA", "NAAG", "PC",  "PCr", "Tau"};
  const double mhz = model.mhz(), te_ms = model.te_ms();
  const Localisation sequence = model.bases.coverage.sequence;
  const auto typical = [&](double ms) { return BrainPrior({strong.begin(), strong.end()}, mhz, ms).typical(); };
  for (const double rival_ms : {10, 30, 50, 70, 100, 140, 280}) {
    if (std::abs(rival_ms - te_ms) < 18 || is_within(rival_ms / te_ms, 0.75, 1.35)) continue;
    const BasisOptions rival = implementations({.mhz = mhz, .te_ms = rival_ms, .sequence = sequence}).front();
    model.rivals.push_back({simulate_on_grid(rival, strong), typical(rival_ms)});
  }
  if (sequence == Localisation::press && is_within(te_ms, least_edited_te_ms, 85)) {
    const GridBasis both = simulate_on_grid(edited_implementations({.mhz = mhz, .te_ms = te_ms}).front(), strong);
    const Signal brain = combination(both.signals, typical(te_ms));
    model.averaged_editing = (brain.tail(model.bases.grid.points) - brain.head(model.bases.grid.points)) / 2;
  }
}

}  // namespace detail

MCDROP_DEFINITION FitModel::FitModel(BasisSet own_bases)
    : bases(std::move(own_bases)),
      amounts(bases.names, bases.coverage.low_mhz, bases.coverage.te_ms),
      reported(bases.names, true),
      preprocess(bases) {
  double total = 0;
  for (const GridBasis& basis : bases.variants) total += basis.share;
  for (GridBasis& basis : bases.variants) basis.share /= total;
  side_by_side(2, [this](Index job) {  // The two take about equally long.
    if (job == 0) background = learn_background(bases);
    if (job == 1 && bases.signals() == 1) detail::add_rivals(*this);
  });
}

MCDROP_DEFINITION std::shared_ptr<const FitModel> fit_model_for(const Acquisition& acquisition, const BasisSet* own,
                                                                const Signal& macromolecules,
                                                                const std::vector<std::string>& added) {
  const Acquisition protocol = detail::protocol_of(acquisition);
  const std::vector<std::string_view> optional = optional_names(added);
  std::string key = (own != nullptr ? detail::key_of(*own) : detail::key_of(protocol)) + detail::key_of(macromolecules);
  for (const std::string_view name : optional) key += text(' ', name, ' ', protocol.first_echo_ms.value_or(0));
  return detail::cached(key, [&] {
    std::vector<std::string_view> names(built_in_names.begin(), built_in_names.end());
    names.insert(names.end(), optional.begin(), optional.end());
    BasisSet bases = own != nullptr ? *own : protocol_basis_set(protocol, names);
    add_simulated(bases, optional, protocol.first_echo_ms);
    validate(bases);
    if (macromolecules.size() > 0) bases.macromolecules = macromolecules;
    return FitModel(std::move(bases));
  });
}

}  // namespace mcdrop::mrs
