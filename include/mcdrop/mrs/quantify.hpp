#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <string>
#include <vector>

#include "mcdrop/mrs/examples.hpp"
#include "mcdrop/mrs/fit.hpp"
#include "mcdrop/mrs/model_choice.hpp"
#include "mcdrop/mrs/posterior.hpp"
#include "mcdrop/mrs/preprocessing.hpp"
#include "mcdrop/mrs/quality.hpp"
#include "mcdrop/mrs/result.hpp"
#include "mcdrop/mrs/water_scaling.hpp"

namespace mcdrop::mrs {

struct QuantifyOptions {
  std::optional<Fid> water{};  ///< The voxel's unsuppressed scan: it corrects eddy currents, and gives mM.
  WaterScaling scaling{};
  Index passes = 50;
  std::uint64_t seed = 0;
  int threads = 0;
};

namespace detail {

/// Throws if the lines lie out of the alignment's reach, or if the network cannot make out creatine, which is how a
/// wrong alignment and a ruinous artefact show. A briefly trained model is unsure of every spectrum, so the uncertainty
/// is also held against that of a good one.
inline void check_recognised(const Model& model, const Preprocessed& data, const Posterior& found) {
  const Index creatine = *index_of(model.network.reported().names, "tCr");
  const auto on_a_good_spectrum = [&] {
    const ExampleSource source(model.bases, {.prior = Prior::healthy, .snr = Range{50, 50}}, 0);
    return posterior(model.network, source(Split::test, 0, 8).inputs, {.passes = 8})
        .uncertainty_percent.row(creatine)
        .mean();
  };
  const double uncertainty = found.uncertainty_percent(creatine, 0);
  if (std::abs(data.shift_ppm) < Aligner::reach_ppm && (uncertainty < 80 || uncertainty < 3 * on_a_good_spectrum()))
    return;
  fail<ArgumentError>("the spectrum is not recognised (its best match lies ", data.shift_ppm,
                      " ppm off, where creatine is uncertain by ", std::lround(uncertainty),
                      " %): it is over 0.3 ppm off frequency, has a large artefact, or shows no ",
                      "creatine. Check its frequency and bandwidth, and shift it so that water lies at 4.65 ppm");
}

/// Lays the estimates over the measurement, which gives the curves and the quality. `creatine` is an amplitude.
inline void explain(Quantification& result, const Model& model, double mhz, const Preprocessed& data,
                    const Posterior& found, double creatine) {
  const Grid& grid = model.bases.grid;
  const Signal measured = data.fid / data.scale;
  const double noise = std::max(noise_sd(measured, grid), 1e-4);  // A spectrum without noise still needs a weight.
  const Eigen::VectorXd amplitudes = found.amplitudes.col(0).head(model.bases.size());

  std::vector<Fit> fits;
  for (const GridBasis& basis : model.bases.nearest(mhz)) {
    const ShapeFitter fitter(grid, {grid, model.bases.names, basis.signals}, amplitudes, creatine);
    fits.push_back(fitter(measured, noise));
  }
  const Fit& fit = *std::ranges::min_element(fits, {}, &Fit::cost);
  const Complex turn = std::conj(fit.lineshape[0]);
  const auto curve = [&](const Signal& fid) { return grid.absorption(turn * fid); };
  Curves& curves = result.curves;
  curves = {.ppm = grid.fine_ppm(),
            .spectrum = curve(measured),
            .predicted = found.mean,
            .aleatoric_sd = found.aleatoric_variance.cwiseSqrt(),
            .epistemic_sd = found.epistemic_variance.cwiseSqrt(),
            .fit = curve(fit.total()),
            .background = curve(fit.background),
            .residual = curve(measured - fit.total()),
            .shares = Eigen::MatrixXd(grid.fine_points(), amplitudes.size())};
  for (Index k = 0; k < amplitudes.size(); ++k) curves.shares.col(k) = curve(fit.shares.col(k));

  constexpr double pi = std::numbers::pi;
  result.quality = {.snr = (curves.fit - curves.background).maxCoeff() / noise,
                    .linewidth_hz = linewidth_ppm(turn * fit.lineshape, grid) * mhz,
                    .residual = curves.residual.norm() / std::sqrt(grid.fine_points()) / noise,
                    .shift_ppm = data.shift_ppm,
                    .phase_degrees = std::remainder(data.phase - std::arg(turn), 2 * pi) * 180 / pi};
}

inline std::vector<std::string> notes(const Quantification& result, const Model& model, const Fid& spectrum,
                                      const Preprocessed& data) {
  std::vector<std::string> lines;
  const auto note_if = [&](bool applies, const auto&... parts) {
    if (applies) lines.push_back(text(parts...));
  };
  const Quality& quality = result.quality;
  note_if(!spectrum.acquisition.sequence, "The file names no sequence, so it was taken as PRESS.");
  note_if(data.mirrored, "The spectrum was mirrored about the water, so its signal was conjugated.");
  note_if(!model.validated_in_vivo(), "This model (", describe(model.info.coverage), ") is not validated in vivo.");
  note_if(model.info.training.simulation.prior == Prior::healthy,
          "This model knows only healthy brains: it reports a diseased one as healthy.");
  note_if(quality.snr < default_snr.low, "The SNR is below ", default_snr.low,
          ", the least in training: these numbers say more about the prior than about the spectrum.");
  note_if(quality.linewidth_hz > 0.14 * spectrum.mhz(),
          "The lines are wider than 0.14 ppm, which training seldom saw.");
  note_if(quality.residual > std::max(1.5, quality.snr / 100),
          "The residual is well above the noise: the fit does not explain this spectrum.");
  note_if(result.at("tCr").uncertainty_percent > 50,
          "Total creatine is poorly determined, and so is every ratio to it.");
  return lines;
}

}  // namespace detail

/// Quantifies one spectrum. It throws if the model does not cover the acquisition.
inline Quantification quantify(const Model& model, const Fid& spectrum, const QuantifyOptions& options = {}) {
  check_covered(model.info.coverage, spectrum.acquisition);
  if (options.water) check_same_acquisition(options.water->acquisition, spectrum.acquisition, options.scaling);
  const double mm_per_unit = options.water ? millimolar_per_unit(*options.water, options.scaling) : 0;
  const Preprocessed data = Preprocessor(model.bases)(spectrum, options.water);
  const Tensor<float> input({1, 2, model.bases.grid.window_points}, std::span(data.input.data(), data.input.size()));
  const Posterior found =
      posterior(model.network, input, {.passes = options.passes, .seed = options.seed, .threads = options.threads});

  const std::vector<std::string>& names = model.network.reported().names;
  const double creatine = found.amplitudes(*index_of(names, "tCr"), 0);
  const double factor = options.water ? mm_per_unit * data.scale : 1 / creatine;
  Quantification result;
  result.millimolar = options.water.has_value();
  result.model = model.hash;
  for (Index k = 0; k < std::ssize(names); ++k) {
    const double amplitude = found.amplitudes(k, 0);
    result.estimates.push_back({names[k], factor * amplitude, amplitude / creatine, found.uncertainty_percent(k, 0)});
  }
  detail::explain(result, model, spectrum.mhz(), data, found, creatine);
  result.notes = detail::notes(result, model, spectrum, data);

  // A brain's metabolites come to some 50 mM, and its whole water gives some 900 times their amplitude.
  const double metabolites = found.amplitudes.col(0).head(model.bases.size()).sum();
  if (data.water / data.scale > 450 * metabolites) refuse_water_scan();
  detail::check_recognised(model, data, found);
  if (result.millimolar && !(factor * metabolites > 2 && factor * metabolites < 400)) {
    fail<ArgumentError>("the metabolites come to ", factor * metabolites, " mM in all, where a brain has about 50: ",
                        "the water scan is not this spectrum's, is suppressed, or has another gain");
  }
  return result;
}

}  // namespace mcdrop::mrs
