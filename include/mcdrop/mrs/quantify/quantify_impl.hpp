#pragma once

#include <string>
#include <vector>

#include "mcdrop/mrs/prepare/line_broadening.hpp"
#include "mcdrop/mrs/quantify/conclusion.hpp"
#include "mcdrop/mrs/quantify/corrections.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"

namespace mcdrop::mrs {

namespace detail {

inline std::vector<std::string> notes(const Quantification& result, const Analysis& analysis, const Fid& spectrum,
                                      const Preprocessed& data) {
  std::vector<std::string> lines;
  const auto note_if = [&](bool applies, const auto&... parts) {
    if (applies) lines.push_back(text(parts...));
  };
  note_if(!result.misfit.empty(), "Misfit: the model does not explain this spectrum, so its numbers are no result. ",
          result.misfit);
  note_if(data.mirrored, "The spectrum was mirrored about the water, so its signal was conjugated.");
  note_if(data.broadened, "The spectrum had been line-broadened, and that was undone for the fit.");
  if (!result.misfit.empty()) return lines;
  note_if(result.quality.snr < default_snr.low, "The SNR is below ", default_snr.low,
          ": these numbers say more about the prior than about the spectrum.");
  note_if(result.quality.linewidth_hz > 0.14 * spectrum.mhz(),
          "The lines are wider than 0.14 ppm, too wide to part creatine from choline well.");
  note_if(result.reference != "tCr", "Creatine does not stand out from the noise, so there are no ratios to it.",
          result.millimolar ? "" : " They are to " + result.reference + '.');
  note_if(result.reference == "tCr" && significance(analysis, "tCr") < 4,
          "Total creatine is poorly determined, and so is every ratio to it.");
  return lines;
}

inline Preprocessed preprocess(const Preprocessor& preprocessor, Fid spectrum, const QuantifyOptions& options) {
  const bool broadened = undo_line_broadening(spectrum);
  Preprocessed data = preprocessor(spectrum, options.water, options.corrects_eddy_currents(spectrum));
  data.broadened = broadened;
  return data;
}

inline NetworkPrediction predict(const Model& model, const Preprocessed& data, const QuantifyOptions& options) {
  const Tensor<float> input({1, 2, model.bases.grid.window_points}, std::span(data.input.data(), data.input.size()));
  return model.network.predict(input, {.passes = options.passes, .seed = options.seed, .threads = options.threads});
}

/// `factor` turns the network's amplitudes into mM.
inline void add_network(Quantification& result, const Model& model, const NetworkPrediction& found, double factor) {
  const std::vector<std::string>& names = model.reported.names;
  if (!result.millimolar) {
    const auto reference = index_of(names, result.reference);
    factor = reference ? 1 / found.amplitudes(*reference) : NAN;
  }
  for (Estimate& estimate : result.estimates) {
    const auto k = index_of(names, estimate.name);
    if (!k) continue;
    estimate.network = factor * found.amplitudes(*k);
    estimate.uncertainty_percent = found.uncertainty_percent(*k);
  }
  result.curves.predicted = found.mean;
  result.curves.aleatoric_sd = found.aleatoric_variance.cwiseSqrt();
  result.curves.epistemic_sd = found.epistemic_variance.cwiseSqrt();
  result.model = model.hash;
}

inline std::optional<double> water_scale(const Fid& spectrum, const QuantifyOptions& options) {
  if (!options.water) return {};
  return millimolar_per_unit(spectrum.acquisition, *options.water, options.scaling);
}

/// Adds the general notes and the corrections.
inline void finish(Quantification& result, const Analysis& analysis, const Fid& spectrum, const Preprocessed& data,
                   const QuantifyOptions& options) {
  // On the fit's scale, a brain's whole water has an amplitude of about 70,000. Its sidebands can pass for
  // metabolites and so lower that figure, but they never give a good fit.
  if (!(analysis.water < (analysis.misfit.empty() ? 28'000 : 12'000)) &&
      water_dominance(spectrum) > least_water_dominance)
    fail<ArgumentError>("the water is not suppressed: is this the water scan, and not the spectrum?");
  const std::vector<std::string> general = notes(result, analysis, spectrum, data);
  result.notes.insert(result.notes.begin(), general.begin(), general.end());
  result.eddy_correction = options.corrects_eddy_currents(spectrum);
  apply_corrections(result, analysis.reported, spectrum.acquisition, options.water, options.scaling);
}

}  // namespace detail

MCDROP_DEFINITION Quantification quantify(const Fid& spectrum, const QuantifyOptions& options) {
  const Acquisition& acquisition = spectrum.acquisition;
  validate(acquisition);
  const Coverage protocol = detail::needed_for(acquisition);
  if (options.estimator == Estimator::published) {
    if (options.network == nullptr) detail::refuse(protocol, "the published estimator needs a network that covers it");
    return quantify(*options.network, spectrum, options);
  }
  if (options.basis != nullptr &&
      !covers(options.basis->coverage, acquisition.completed_by({.sequence = options.basis->coverage.sequence}))) {
    fail<UnsupportedAcquisition>("the spectrum is ", describe(protocol), ", but the basis is for ",
                                 describe(options.basis->coverage));
  }
  const std::optional<double> mm_per_unit = detail::water_scale(spectrum, options);
  const auto model = fit_model_for(acquisition, options.basis, options.macromolecules);
  const Preprocessed data = detail::preprocess(model->preprocess, spectrum, options);
  const Analysis analysis = analyse(model, data, spectrum.mhz());
  Quantification result = conclude(analysis, *model, mm_per_unit);
  result.basis = options.basis != nullptr ? "own" : "simulated";
  if (!acquisition.sequence && options.basis == nullptr) {
    result.notes.emplace_back(
        "The file names no sequence, so the fit allows for any. Naming it narrows the intervals.");
  }
  if (const Model* network = options.network; network != nullptr && covers(network->info.coverage, acquisition)) {
    const Preprocessed input = network->preprocess(data.unaligned);
    detail::add_network(result, *network, detail::predict(*network, input, options),
                        mm_per_unit.value_or(1) * input.scale);
  }
  detail::finish(result, analysis, spectrum, data, options);
  return result;
}

MCDROP_DEFINITION Quantification quantify(const Model& model, const Fid& spectrum, const QuantifyOptions& options) {
  check_covered(model.info.coverage, spectrum.acquisition);
  const std::optional<double> mm_per_unit = detail::water_scale(spectrum, options);
  Preprocessed data = detail::preprocess(model.preprocess, spectrum, options);
  data.water_scan = {};  // The model's intervals were calibrated without the water's lineshape.
  const NetworkPrediction found = detail::predict(model, data, options);
  const JointAnalysis analysis(model, spectrum.acquisition, data, found);
  Quantification result = conclude(analysis, options.estimator, mm_per_unit);
  result.curves = analysis.curves(analysis.estimates(options.estimator).values);
  result.basis = "model";
  detail::add_network(result, model, found, mm_per_unit.value_or(1) * data.scale);
  if (!spectrum.acquisition.sequence && !model.info.coverage.longest_te_ms) {
    result.notes.emplace_back(
        "The file names no sequence, and this model takes it as PRESS. Without a model, the fit allows for any.");
  }
  if (model.info.training.simulation.prior == Prior::healthy) {
    result.notes.emplace_back("This model knows only healthy brains: it pulls a diseased one towards health.");
  }
  if (!model.intervals.stored) {
    result.notes.emplace_back(
        "This model's file has no calibration, so a rough one was made as it was read. `mcdrop-mrs calibrate` stores a "
        "better one, and saves that time.");
  }
  detail::finish(result, analysis, spectrum, data, options);
  return result;
}

}  // namespace mcdrop::mrs
