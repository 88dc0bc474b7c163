#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "mcdrop/stats/calibration.hpp"

namespace mcdrop::mrs {

/// How well one metabolite, or one sum, is recovered from simulated spectra. Shares run from 0 to 1.
struct Score {
  std::string name;
  double mape = 0;            ///< The mean absolute percent error.
  double mid_range_mape = 0;  ///< The MAPE of always answering the middle of the prior's range.
  double slope = 0;           ///< The slope of estimate on truth: near 0 where the estimate only repeats its prior.
  double uncertainty_percent = 0;  ///< The mean of Lee and Kim's figure.
  /// The least SNR from which the MAPE is at most 10 % in every step of 10 in SNR, if there is one.
  std::optional<double> snr_for_10_percent{};
  double published_mape = 0;                ///< The MAPE of the network alone.
  double coverage = 0, ratio_coverage = 0;  ///< The share of the 95 % intervals that hold the truth.
  double flagged_prior = 0;
};

/// The share of all metabolites' intervals that hold the truth, and of the spectra that are flagged, in a subset.
struct Subset {
  std::string name;
  Index spectra = 0;
  double coverage = 0, misfits = 0;
};

/// A network's answers for simulated spectra: a row per spectrum and a column per reported quantity.
struct NetworkTest {
  Eigen::MatrixXd truth, published, uncertainty_percent;  ///< The first two are in mM.
  Eigen::VectorXd snr;

  /// The network's absolute errors, in percent.
  Eigen::MatrixXd errors() const { return percent_errors(published, truth); }

  /// How well the %uncertainty follows those errors, in `count` quantities from the `first` on.
  Agreement agreement_of(Index first, Index count) const {
    return agreement(uncertainty_percent.middleCols(first, count), errors().middleCols(first, count));
  }
};

struct Evaluation : NetworkTest {
  struct AtPasses {
    Index passes;
    double mape;
  };

  std::vector<Score> scores;  ///< The model's metabolites, then the sums.
  double mean_mape = 0;       ///< Over the metabolites, without the sums.
  double mean_mid_range_mape = 0, mean_published_mape = 0;
  /// A row per spectrum and a column per score. Concentrations are in mM.
  Eigen::MatrixXd estimate, low95, high95, prior_free;
  Eigen::ArrayXi diseased, misfit;

  std::vector<Subset> subsets;  ///< All spectra, each third of the SNR range, and the diseased.
  std::vector<ReliabilityPoint> reliability;
  Agreement by_uncertainty;         ///< That of the published estimator's error with Lee and Kim's figure.
  Agreement by_interval;            ///< That of the chosen estimator's error with the width of its interval.
  std::vector<AtPasses> by_passes;  ///< The published estimator's mean MAPE, on at most 1,000 of the spectra.
};

}  // namespace mcdrop::mrs
