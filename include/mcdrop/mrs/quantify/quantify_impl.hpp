#pragma once

#include <string>
#include <vector>

#include "mcdrop/mrs/quantify/conclusion.hpp"
#include "mcdrop/mrs/quantify/corrections.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"

namespace mcdrop::mrs {

namespace detail {

inline std::vector<std::string> notes(const Quantification& result, const Model& model, const Fid& spectrum,
                                      const Preprocessed& data) {
  std::vector<std::string> lines;
  const auto note_if = [&](bool applies, const auto&... parts) {
    if (applies) lines.push_back(text(parts...));
  };
  const Quality& quality = result.quality;
  note_if(!result.misfit.empty(), "Misfit: the model does not explain this spectrum, so its numbers are no result. ",
          result.misfit);
  note_if(!spectrum.acquisition.sequence, "The file names no sequence, so it was taken as PRESS.");
  note_if(data.mirrored, "The spectrum was mirrored about the water, so its signal was conjugated.");
  note_if(!model.validated_in_vivo(), "This model (", describe(model.info.coverage), ") is not validated in vivo.");
  note_if(model.info.training.simulation.prior == Prior::healthy,
          "This model knows only healthy brains: it pulls a diseased one towards health.");
  note_if(!model.intervals.stored, "This model's file has no calibration, so a rough one was made as it was read. ",
          "`mcdrop-mrs calibrate` stores a better one, and saves that time.");
  if (!result.misfit.empty()) return lines;
  note_if(quality.snr < default_snr.low, "The SNR is below ", default_snr.low,
          ", the least in training: these numbers say more about the prior than about the spectrum.");
  note_if(quality.linewidth_hz > 0.14 * spectrum.mhz(),
          "The lines are wider than 0.14 ppm, which training seldom saw.");
  note_if(result.at("tCr").uncertainty_percent > 50,
          "Total creatine is poorly determined, and so is every ratio to it.");
  return lines;
}

}  // namespace detail

MCDROP_DEFINITION Quantification quantify(const Model& model, const Fid& spectrum, const QuantifyOptions& options) {
  check_covered(model.info.coverage, spectrum.acquisition);
  std::optional<double> mm_per_unit;
  if (options.water) mm_per_unit = millimolar_per_unit(spectrum.acquisition, *options.water, options.scaling);
  const bool eddy_correction = options.corrects_eddy_currents(spectrum);
  const Preprocessed data = model.preprocess(spectrum, eddy_correction ? options.water : std::nullopt);
  const Tensor<float> input({1, 2, model.bases.grid.window_points}, std::span(data.input.data(), data.input.size()));
  const NetworkPrediction found =
      model.network.predict(input, {.passes = options.passes, .seed = options.seed, .threads = options.threads});
  // A brain's metabolites come to some 50 mM, and its whole water gives some 900 times their amplitude.
  const double metabolites = data.scale * found.amplitudes.col(0).head(model.bases.size()).sum();
  if (data.water > 450 * metabolites) refuse_water_scan();

  const JointAnalysis analysis(model, spectrum.mhz(), data, found);
  Quantification result = conclude(analysis, options.estimator, mm_per_unit);
  result.curves = analysis.curves(analysis.estimates(options.estimator).values);
  result.curves.predicted = found.mean;
  result.curves.aleatoric_sd = found.aleatoric_variance.cwiseSqrt();
  result.curves.epistemic_sd = found.epistemic_variance.cwiseSqrt();
  result.notes = detail::notes(result, model, spectrum, data);
  result.eddy_correction = eddy_correction;
  apply_corrections(result, Reported(model.bases.names), spectrum.acquisition, options.water, options.scaling);
  return result;
}

}  // namespace mcdrop::mrs
