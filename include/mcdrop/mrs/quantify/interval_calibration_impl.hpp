#pragma once

#include <algorithm>
#include <vector>

#include "mcdrop/mrs/quantify/estimators.hpp"
#include "mcdrop/mrs/quantify/interval_calibration.hpp"
#include "mcdrop/stats/calibration.hpp"

namespace mcdrop::mrs {

MCDROP_DEFINITION void analyse_simulations(
    const Model& model, const SimulatedSet& source, Split split, Index count, const Sampling& options,
    const ProgressCallback& progress,
    const std::function<void(Index, const SimulatedCase&, const JointAnalysis&)>& visit) {
  constexpr Index chunk = 64;
  for (Index first = 0; first < count; first += chunk) {
    const std::vector<SimulatedCase> cases = source.cases(split, first, std::min(chunk, count - first));
    const NetworkPrediction found = model.network.predict(inputs_of(cases), options);
    side_by_side(std::ssize(cases), [&](Index i) {
      visit(first + i, cases[i], {model, cases[i].simulated.fid.acquisition, cases[i].data, found, i});
    });
    if (progress) progress(first + std::ssize(cases), count);
  }
}

MCDROP_DEFINITION void calibrate(Model& model, const CalibrateOptions& options) {
  const Index count = options.spectra;
  if (count < CalibrateOptions::least_spectra) {
    fail<ArgumentError>("calibration: expected at least ", CalibrateOptions::least_spectra, " spectra, got ", count);
  }
  const cpu::ThreadLimit limit(options.threads);
  const TrainingRecipe& settings = model.info.training;

  const Reported& reported = model.reported;
  const Index quantities = reported.weights.rows();
  std::vector scores(IntervalLimits::columns, Eigen::ArrayXXd(count, quantities));  // Negated for the low ends.
  Eigen::ArrayXd uncertainties(count);
  const auto record = [&](Index i, const SimulatedCase& known, const JointAnalysis& analysis) {
    uncertainties[i] = analysis.uncertainty_percent[reported.creatine];
    const Eigen::VectorXd truth = product(reported.weights, known.simulated.concentrations) / analysis.unit;
    for (const Estimator estimator : {Estimator::refined, Estimator::published}) {
      const Gaussian belief = analysis.estimates(estimator).distribution;
      for (const bool ratios : {false, true}) {
        const Index low = IntervalLimits::column(estimator, ratios), k = reported.creatine;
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
  model.intervals = {Eigen::MatrixXd(quantities, IntervalLimits::columns), count,
                     std::clamp(conformal_quantile(uncertainties, 0.98), 80.0, 999.0)};
  for (Index j = 0; j < IntervalLimits::columns; ++j) {
    const double pooled = conformal_quantile(scores[j].reshaped(), level);
    for (Index k = 0; k < quantities; ++k) {
      const double reach = own_share * conformal_quantile(scores[j].col(k), level) + (1 - own_share) * pooled;
      model.intervals.scores(k, j) = j % 2 == 0 ? -reach : reach;
    }
  }
  if (!model.intervals.scores.allFinite()) fail("calibration: the network's answers are not finite");
}

}  // namespace mcdrop::mrs
