#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/evaluate/scores.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"

namespace mcdrop::mrs {

struct EvaluateOptions {
  Index spectra = 10000;
  Index passes = 50;
  std::optional<Prior> prior{};  ///< By default, the model's.
  std::optional<Range> snr{};    ///< By default, the model's.
  std::uint64_t seed = 0;
  int threads = 0;
  std::function<void(Index done, Index total)> progress{};
  Estimator estimator = Estimator::refined;
};

/// The start of the lowest step of 10 in SNR from which on the mean of `errors` is at most `limit` in every step.
/// Steps with fewer than `enough` spectra say nothing.
std::optional<double> least_snr(const Eigen::VectorXd& errors, const Eigen::VectorXd& snr, double limit,
                                Index enough = 30);

/// The network's answers for the same spectra, which takes no fit.
NetworkTest test_network(const Model& model, const EvaluateOptions& options = {});

/// Lee and Kim's test: quantifies simulated spectra that training has not seen, and scores the
/// concentrations and their intervals. Misfits count like any other spectrum.
Evaluation evaluate_model(const Model& model, const EvaluateOptions& options = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/evaluate/evaluate_impl.hpp"
#endif
