#pragma once

#include <cmath>

#include "mcdrop/core/random.hpp"
#include "mcdrop/stats/bayesian_optimisation.hpp"

namespace mcdrop {

namespace detail {

/// The best of random candidates, half of them anywhere and half near the best trial.
inline Eigen::VectorXd most_promising(const std::vector<Trial>& trials, Random& random) {
  double worst = -HUGE_VAL;
  for (const Trial& trial : trials) worst = std::isfinite(trial.value) ? std::max(worst, trial.value) : worst;
  Eigen::MatrixXd points(trials.front().point.size(), trials.size());
  Eigen::VectorXd values(trials.size());
  for (Index j = 0; j < values.size(); ++j) {
    points.col(j) = trials[j].point;
    values[j] = std::isfinite(worst) ? std::min(trials[j].value, worst) : 0;
  }
  Index leader = 0;
  const double best = values.minCoeff(&leader);
  const GaussianProcess process = GaussianProcess::fitted(points, values);

  Trial choice{{}, -HUGE_VAL};
  for (int candidate = 0; candidate < 2000; ++candidate) {
    Eigen::VectorXd point = points.col(leader);
    for (double& x : point) x = candidate % 2 == 0 ? random.uniform() : std::clamp(random.normal(x, 0.1), 0.0, 1.0);
    const double promise = expected_improvement(process(point), best);
    if (promise > choice.value) choice = {point, promise};
  }
  return choice.point;
}

}  // namespace detail

MCDROP_DEFINITION std::vector<Trial> minimise(const std::function<double(const Eigen::VectorXd&)>& objective,
                                              Index dimensions, const MinimiseOptions& options) {
  if (dimensions < 1 || options.trials < 1 || options.random_trials < 1) {
    fail<ArgumentError>("optimisation: expected at least 1 dimension, trial and random trial, got ", dimensions, ", ",
                        options.trials, " and ", options.random_trials);
  }
  Random random(options.seed);
  Eigen::MatrixXd design = Eigen::MatrixXd::Constant(dimensions, options.random_trials, 0.5);
  for (auto row : design.rowwise()) {
    Index column = 1;
    for (const Index cell : random.permutation(design.cols() - 1)) {
      row[column++] = (cell + random.uniform()) / (design.cols() - 1);
    }
  }
  std::vector<Trial> trials;
  for (Index j = 0; j < options.trials; ++j) {
    const Eigen::VectorXd point = j < design.cols() ? design.col(j) : detail::most_promising(trials, random);
    const double value = objective(point);
    trials.push_back({point, std::isfinite(value) ? value : HUGE_VAL});
  }
  return trials;
}

}  // namespace mcdrop
