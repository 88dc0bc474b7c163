#pragma once

#include <string>
#include <vector>

#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/mrs/fit/analysis.hpp"
#include "mcdrop/mrs/prepare/line_broadening.hpp"
#include "mcdrop/mrs/quantify/conclusion.hpp"
#include "mcdrop/mrs/quantify/corrections.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"

namespace mcdrop::mrs {

namespace detail {

inline std::vector<std::string> notes(const Quantification& result, const Analysis& analysis, const Fid& spectrum,
                                      const Preprocessed& data, const QuantifyOptions& options) {
  std::vector<std::string> lines;
  const auto note_if = [&](bool applies, const auto&... parts) {
    if (applies) lines.push_back(text(parts...));
  };
  note_if(!result.misfit.empty(), "Misfit: the model does not explain this spectrum, so its numbers are no result. ",
          result.misfit);
  note_if(data.mirrored, "The spectrum was mirrored about the water, so its signal was conjugated.");
  note_if(data.broadened, "The spectrum had been line-broadened, and that was undone for the fit.");
  if (!result.misfit.empty()) return lines;
  for (const StrayPeak& stray : result.strays) {
    lines.push_back(text("A peak at ", std::fixed, std::setprecision(2), stray.ppm, " ppm is not in the basis",
                         stray.compound.empty() ? "" : ", and may be ", stray.compound, ". It has ", stray.protons,
                         result.millimolar ? " mM of protons" : " protons for each " + result.reference,
                         ", and was fitted as a line of its own."));
  }
  note_if(result.quality.snr < default_snr.low, "The SNR is below ", default_snr.low,
          ": these numbers say more about the prior than about the spectrum.");
  note_if(result.quality.linewidth_hz > 0.14 * spectrum.mhz(),
          "The lines are wider than 0.14 ppm, too wide to part creatine from choline well.");
  note_if(result.reference != "tCr", "Creatine does not stand out from the noise, so there are no ratios to it.",
          result.millimolar ? "" : " They are to " + result.reference + '.');
  note_if(result.reference == "tCr" && significance(analysis, "tCr") < 4,
          "Total creatine is poorly determined, and so is every ratio to it.");
  note_if(!result.model.empty() && options.network->info.training.simulation.prior == Prior::healthy,
          "The network knows only healthy brains: its answer pulls a diseased one towards health.");
  note_if(!spectrum.acquisition.sequence && options.basis == nullptr && spectrum.on.size() == 0,
          "The file names no sequence, so the fit allows for any. Naming it narrows the intervals.");
  note_if(spectrum.acquisition.first_echo_ms && spectrum.acquisition.sequence != Localisation::press,
          "The first echo that was given is not used, since the sequence is not known to be PRESS.");
  return lines;
}

/// The spectrum's acquisition, whose editing says whether it has an ON signal.
inline Acquisition checked_acquisition(const Fid& spectrum, const QuantifyOptions& options) {
  Acquisition acquisition = spectrum.acquisition;
  validate(acquisition);
  if (spectrum.on.size() == 0 && acquisition.editing != Editing::gaba) return acquisition;
  if (spectrum.on.size() != spectrum.samples.size())
    fail<ArgumentError>("expected edited data to have ", spectrum.samples.size(), " points in ON as in OFF, got ",
                        spectrum.on.size());
  acquisition.editing = Editing::gaba;
  acquisition.sequence = acquisition.sequence.value_or(Localisation::press);
  const double te_ms = required(acquisition, &Acquisition::te_ms);
  if (acquisition.sequence != Localisation::press || !is_within(te_ms, least_edited_te_ms, longest_edited_te_ms)) {
    fail<ArgumentError>("this is edited ", title_of(*acquisition.sequence), " at TE ", te_ms,
                        " ms; only MEGA-PRESS at TE ", least_edited_te_ms, " to ", longest_edited_te_ms,
                        " ms can be quantified");
  }
  if (options.basis != nullptr || options.estimator == Estimator::published)
    fail<ArgumentError>("edited data is quantified only by the fit, with the built-in basis");
  return acquisition;
}

/// Adds the network's answers for a signal on the grid.
inline void add_network(Quantification& result, const Signal& fid, double mm_per_unit, const QuantifyOptions& options) {
  const Model& model = *options.network;
  const Preprocessed data = model.preprocess(fid);
  const Tensor<float> input({1, 2, model.bases.grid.window_points}, std::span(data.input.data(), data.input.size()));
  const NetworkPrediction found =
      model.network.predict(input, {.passes = options.passes, .seed = options.seed, .threads = options.threads});
  const auto amplitude = [&](std::string_view name) {
    const auto k = index_of(model.reported.names, name);
    return k ? found.amplitudes(*k) : NAN;
  };
  const double factor = result.millimolar ? mm_per_unit * data.scale : 1 / amplitude(result.reference);
  for (Estimate& estimate : result.estimates) {
    const auto k = index_of(model.reported.names, estimate.name);
    if (!k) continue;
    estimate.network = factor * found.amplitudes(*k);
    estimate.uncertainty_percent = found.uncertainty_percent(*k);
  }
  result.curves.predicted = found.mean;
  result.curves.aleatoric_sd = found.aleatoric_variance.cwiseSqrt();
  result.curves.epistemic_sd = found.epistemic_variance.cwiseSqrt();
  result.model = model.hash;
}

/// Makes the network's answers the estimates, and drops what it does not know. Each interval stays the fit's, and
/// stretches to its estimate where the two disagree.
inline void prefer_network(Quantification& result) {
  const auto known = [&](Index k) { return !std::isnan(result.estimates[k].uncertainty_percent); };
  std::vector<Index> shown;
  for (Index k = 0; k < result.curves.shares.cols(); ++k) {
    if (known(k)) shown.push_back(k);
  }
  result.curves.shares = result.curves.shares(Eigen::indexing::all, shown).eval();
  result.curves.background = result.curves.fit - result.curves.shares.rowwise().sum();
  std::erase_if(result.estimates, [](const Estimate& e) { return std::isnan(e.uncertainty_percent); });
  const double creatine = result.reference == "tCr" ? result.at("tCr").network : NAN;
  for (Estimate& e : result.estimates) {
    e.concentration = e.network;
    e.ratio_tcr = e.network / creatine;
    e.low95 = std::min(e.low95, e.concentration);
    e.high95 = std::max(e.high95, e.concentration);
    e.ratio_low95 = std::min(e.ratio_low95, e.ratio_tcr);
    e.ratio_high95 = std::max(e.ratio_high95, e.ratio_tcr);
  }
  result.estimator = Estimator::published;
}

}  // namespace detail

MCDROP_DEFINITION Quantification quantify(const Fid& spectrum, const QuantifyOptions& options) {
  const Acquisition acquisition = detail::checked_acquisition(spectrum, options);
  const Coverage protocol = detail::needed_for(acquisition);
  if (options.estimator == Estimator::published) {
    if (!options.added.empty()) fail<ArgumentError>("the published estimator knows no added compounds; use the fit");
    if (options.network == nullptr) detail::refuse(protocol, "the published estimator needs a network that covers it");
    check_covered(options.network->info.coverage, acquisition);
  }
  if (options.basis != nullptr &&
      !covers(options.basis->coverage, acquisition.completed_by({.sequence = options.basis->coverage.sequence}))) {
    fail<UnsupportedAcquisition>("the spectrum is ", describe(protocol), ", but the basis is for ",
                                 describe(options.basis->coverage));
  }
  WaterScaling scaling = options.scaling;
  scaling.relaxation = relaxation_for(scaling, acquisition.tr_ms.has_value());
  const std::optional<double> mm_per_unit =
      options.water ? millimolar_per_unit(acquisition, *options.water, scaling) : options.mm_per_unit;

  const cpu::ThreadLimit limit(options.threads);
  const auto model = fit_model_for(acquisition, options.basis, options.macromolecules, options.added);
  Fid sharpened = spectrum;
  const bool broadened = undo_line_broadening(sharpened);
  Preprocessed data =
      model->preprocess(sharpened, options.water, options.corrects_eddy_currents(spectrum), options.eddy_water);
  data.broadened = broadened;
  const Analysis analysis = analyse(model, data, spectrum.mhz());
  // On the fit's scale, a brain's whole water has an amplitude of about 70,000. Its sidebands can pass for
  // metabolites and so lower that figure, but they never give a good fit.
  if (!options.mm_per_unit && !(analysis.water < (analysis.misfit.empty() ? 28'000 : 12'000)) &&
      water_dominance(spectrum) > least_water_dominance)
    fail<ArgumentError>("the water is not suppressed: is this the water scan, and not the spectrum?");

  Quantification result = conclude(analysis, mm_per_unit);
  result.basis = options.basis != nullptr ? "own" : "simulated";
  result.eddy_correction = options.corrects_eddy_currents(spectrum);
  if (options.network != nullptr && spectrum.on.size() == 0 && covers(options.network->info.coverage, acquisition))
    detail::add_network(result, data.unaligned, mm_per_unit.value_or(1), options);
  result.notes = detail::notes(result, analysis, spectrum, data, options);
  apply_corrections(result, analysis.reported, acquisition, options.water, scaling);
  if (options.estimator == Estimator::published) detail::prefer_network(result);
  return result;
}

MCDROP_DEFINITION Quantification quantify(const Model& model, const Fid& spectrum, QuantifyOptions options) {
  check_covered(model.info.coverage, spectrum.acquisition);
  options.network = &model;
  if (!model.bases.built_in) options.basis = &model.bases;
  Quantification result = quantify(spectrum, options);
  if (!model.bases.built_in) result.basis = "model";
  return result;
}

}  // namespace mcdrop::mrs
