#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "mcdrop/mrs/network/dataset.hpp"
#include "mcdrop/mrs/network/trained_network.hpp"
#include "mcdrop/stats/bayesian_optimisation.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::mrs {

struct TuningTrial {
  TrainingRecipe settings;  ///< Those of a whole training with the trial's hyperparameters.
  double error_percent;     ///< The mean over the metabolites of the absolute error over the mean truth.
};

struct TuneOptions {
  Index trials = 12;
  Index spectra = 40000;  ///< How many each trial learns from, in one epoch.
  TrainOptions run{};
  std::function<void(const TuningTrial&)> report{};
};

/// The settings at a point of the unit cube, whose axes are depth, width, kernel, dropout and learning rate.
inline TrainingRecipe settings_at(const Eigen::VectorXd& point, TrainingRecipe settings) {
  const auto one_of = [](double x, Index count) { return std::min(static_cast<Index>(x * count), count - 1); };
  const auto between = [](double x, double low, double high) { return low * std::pow(high / low, x); };
  const Index width = 8 * std::lround(between(point[1], 3, 12));
  ResNetOptions& net = settings.architecture;
  net.stem.channels = width;
  net.blocks.assign(1 + one_of(point[0], 4), {width, 1});
  net.blocks.front().stride = 2;
  std::ranges::fill(net.hidden, 14 * width / 3);
  net.kernel = 3 + 2 * one_of(point[2], 3);
  net.dropout = between(point[3], 0.004, 0.1);
  settings.learning_rate = between(point[4], 6e-4, 1.5e-2);
  return settings;
}

/// Searches for the network's hyperparameters by Bayesian optimisation. Each trial is a short training, scored on
/// validation spectra. It gives the trials, best first.
template <class B = Cpu>
std::vector<TuningTrial> tune(const BasisSet& bases, const TrainingRecipe& settings, const TuneOptions& options = {}) {
  validate(settings);
  const cpu::ThreadLimit limit(options.run.threads);
  const LabelledInputs held_out = SimulatedSet(bases, settings.simulation, settings.seed)(
      Split::validation, 0, std::clamp<Index>(settings.validation_spectra, 2, 2000));
  const Eigen::ArrayXXd truth = held_out.concentrations;

  std::vector<TuningTrial> trials;
  const auto objective = [&](const Eigen::VectorXd& point) {
    TuningTrial& trial = trials.emplace_back(TuningTrial{settings_at(point, settings), 0});
    TrainingRecipe brief = trial.settings;
    brief.epochs = 1;
    brief.spectra = options.spectra;
    brief.validation_spectra = 0;
    try {
      const Eigen::MatrixXd found =
          train_network<B>(bases, brief, options.run).amplitudes(held_out.inputs, {.passes = 8});
      const Eigen::ArrayXXd errors = (found * held_out.scales.asDiagonal()).array() - truth;
      trial.error_percent = 100 * (errors.abs().rowwise().sum() / truth.rowwise().sum()).mean();
    } catch (const Diverged&) {
      trial.error_percent = HUGE_VAL;  // This fails the trial, but not the search.
    }
    if (options.report) options.report(trial);
    return std::log(trial.error_percent);
  };
  minimise(objective, 5, {.trials = options.trials, .seed = settings.seed});
  std::ranges::stable_sort(trials, {}, &TuningTrial::error_percent);
  return trials;
}

}  // namespace mcdrop::mrs
