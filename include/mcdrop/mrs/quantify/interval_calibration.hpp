#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "mcdrop/mrs/network/dataset.hpp"
#include "mcdrop/mrs/quantify/analysis.hpp"
#include "mcdrop/stats/calibration.hpp"

namespace mcdrop::mrs {

using Progressed = std::function<void(Index done, Index total)>;

/// Analyses the first `count` spectra of a split, several at a time. `visit` is called with each one's number, and
/// from several threads at once.
template <class B = Cpu>
void analyse_simulations(const Model& model, const ExampleSource& source, Split split, Index count,
                         const PredictOptions& options, const Progressed& progress,
                         const std::function<void(Index, const Case&, const Analysis&)>& visit) {
  constexpr Index chunk = 64;
  const auto& network = network_on<B>(model.network, model.bases);
  for (Index first = 0; first < count; first += chunk) {
    const std::vector<Case> cases = source.cases(split, first, std::min(chunk, count - first));
    const Posterior found = posterior(network, inputs_of(cases), options);
    side_by_side(std::ssize(cases), [&](Index i) {
      visit(first + i, cases[i], {model, cases[i].simulated.fid.mhz(), cases[i].data, found, i});
    });
    if (progress) progress(first + std::ssize(cases), count);
  }
}

struct CalibrateOptions {
  static constexpr Index least_spectra = 64;

  Index spectra = 3000;
  int threads = 0;
  Progressed progress{};
};

/// Learns the background that the fit needs, and then where each interval must end, from simulations that neither
/// training nor evaluation sees. It is a pure function of the model's basis, settings and weights.
inline void calibrate(Model& model, const CalibrateOptions& options = {}) {
  const Index count = options.spectra;
  if (count < CalibrateOptions::least_spectra) {
    fail<ArgumentError>("calibration: expected at least ", CalibrateOptions::least_spectra, " spectra, got ", count);
  }
  const Cpu::ThreadLimit limit(options.threads);
  const TrainingSettings& settings = model.info.training;
  model.background = learn_background(model.bases, settings.simulation);

  const Reported& reported = model.network.reported();
  const Index quantities = reported.weights.rows();
  std::vector scores(Calibration::columns, Eigen::ArrayXXd(count, quantities));  // Negated for the low ends.
  Eigen::ArrayXd uncertainties(count);
  const auto record = [&](Index i, const Case& known, const Analysis& analysis) {
    uncertainties[i] = analysis.uncertainty_percent()[reported.creatine];
    const Eigen::VectorXd truth = reported.weights * known.simulated.concentrations / analysis.unit();
    for (const Estimator estimator : {Estimator::refined, Estimator::published}) {
      const Gaussian belief = analysis.opinion(estimator).amplitudes;
      for (const bool ratios : {false, true}) {
        const Index low = Calibration::column(estimator, ratios), k = reported.creatine;
        scores[low + 1].row(i) = ratios ? Skewed(belief.over(k)).score(truth / truth[k]) : Skewed(belief).score(truth);
        scores[low].row(i) = -scores[low + 1].row(i);
      }
    }
  };
  analyse_simulations(model, {model.bases, settings.simulation, settings.seed}, Split::calibration, count, {},
                      options.progress, record);

  // The tails are a little under 2.5 %, since real spectra hold surprises that simulated ones do not. With few spectra,
  // a quantity's own quantile is noisy, and leans on that of all.
  constexpr double level = 0.977;
  const double own_share = count / (count + 200.0);
  model.calibration = {Eigen::MatrixXd(quantities, Calibration::columns), count,
                       std::clamp(conformal_quantile(uncertainties, 0.98), 80.0, 999.0)};
  for (Index j = 0; j < Calibration::columns; ++j) {
    const double pooled = conformal_quantile(scores[j].reshaped(), level);
    for (Index k = 0; k < quantities; ++k) {
      const double reach = own_share * conformal_quantile(scores[j].col(k), level) + (1 - own_share) * pooled;
      model.calibration.limits(k, j) = j % 2 == 0 ? -reach : reach;
    }
  }
  if (!model.calibration.limits.allFinite()) fail("calibration: the network's answers are not finite");
}

}  // namespace mcdrop::mrs
