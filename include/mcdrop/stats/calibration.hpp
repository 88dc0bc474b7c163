#pragma once

// Whether error bars mean what they say, and how to make them. A score is an error over its stated SD.

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// The share of the intervals that hold their truth.
inline double coverage(const Eigen::ArrayXXd& low, const Eigen::ArrayXXd& high, const Eigen::ArrayXXd& truth) {
  const auto fits = [&](const Eigen::ArrayXXd& x) { return x.rows() == truth.rows() && x.cols() == truth.cols(); };
  if (truth.size() == 0 || !fits(low) || !fits(high)) {
    fail<ShapeError>("coverage: expected an interval for each of some truths, got ", low.size(), " lows, ", high.size(),
                     " highs and ", truth.size(), " truths");
  }
  return (low <= truth && truth <= high).cast<double>().mean();
}

/// Split conformal prediction (Vovk et al. 2005): a new score, drawn as these were, is at most this with a probability
/// of at least `level`. It is infinite if the scores are too few to say. A NaN counts as the greatest score.
inline double conformal_quantile(Eigen::ArrayXd scores, double level) {
  if (!(level > 0 && level < 1)) fail<ArgumentError>("conformal quantile: expected a level in (0, 1), got ", level);
  const auto rank = static_cast<Index>(std::ceil(level * static_cast<double>(scores.size() + 1) - 1e-9));
  if (rank > scores.size()) return HUGE_VAL;
  scores = scores.isNaN().select(HUGE_VAL, scores);
  std::nth_element(scores.begin(), scores.begin() + rank - 1, scores.end());
  return scores[rank - 1];
}

/// The factor k for which estimate ± k SD holds the truth with the probability `level`.
inline double conformal_scale(const Eigen::ArrayXd& errors, const Eigen::ArrayXd& sds, double level) {
  if (errors.size() != sds.size()) {
    fail<ShapeError>("conformal scale: expected ", errors.size(), " SDs, one per error, got ", sds.size());
  }
  return conformal_quantile(errors.abs() / sds, level);
}

struct ReliabilityPoint {
  double stated, observed;
};

/// For Gaussian intervals of ±0 to ±3 SD: how often they claim to hold the truth, and how often they do.
inline std::vector<ReliabilityPoint> reliability_curve(const Eigen::ArrayXXd& scores, Index points = 31) {
  if (scores.size() == 0 || points < 2) {
    fail<ArgumentError>("reliability: expected scores and at least 2 points, got ", scores.size(), " and ", points);
  }
  std::vector<ReliabilityPoint> curve;
  for (const double reach : Eigen::ArrayXd::LinSpaced(points, 0, 3).eval()) {
    curve.push_back({std::erf(reach / std::numbers::sqrt2), (scores.abs() <= reach).cast<double>().mean()});
  }
  return curve;
}

/// Pearson's r, or 0 if either does not vary.
inline double correlation(const Eigen::VectorXd& x, const Eigen::VectorXd& y) {
  if (x.size() != y.size()) fail<ShapeError>("correlation: expected ", x.size(), " values, got ", y.size());
  return (x.array() - x.mean()).matrix().normalized().dot((y.array() - y.mean()).matrix().normalized());
}

/// The means of x, and of y, in equally filled bins of x.
inline std::pair<Eigen::VectorXd, Eigen::VectorXd> binned_means(const Eigen::VectorXd& x, const Eigen::VectorXd& y,
                                                                Index bins = 10) {
  if (x.size() != y.size() || bins < 2 || x.size() < bins) {
    fail<ArgumentError>("correlation: expected pairs for ", bins, " bins, got ", x.size(), " and ", y.size(),
                        " values");
  }
  std::vector<std::pair<double, double>> pairs(x.size());
  for (Index i = 0; i < x.size(); ++i) pairs[i] = {x[i], y[i]};
  std::ranges::stable_sort(pairs, {}, &std::pair<double, double>::first);
  Eigen::VectorXd x_sums = Eigen::VectorXd::Zero(bins), y_sums = x_sums, counts = x_sums;
  for (Index i = 0; i < x.size(); ++i) {
    const Index bin = i * bins / x.size();
    x_sums[bin] += pairs[i].first;
    y_sums[bin] += pairs[i].second;
    ++counts[bin];
  }
  return {x_sums.cwiseQuotient(counts), y_sums.cwiseQuotient(counts)};
}

/// Pearson's r of the means of x and y in equally filled bins of x. Binning averages chance away: for single Gaussian
/// errors, r between their size and a perfect SD cannot pass √(2/π) = 0.80.
inline double binned_correlation(const Eigen::VectorXd& x, const Eigen::VectorXd& y, Index bins = 10) {
  const auto [x_means, y_means] = binned_means(x, y, bins);
  return correlation(x_means, y_means);
}

/// The absolute errors, in percent of the truth.
inline Eigen::MatrixXd percent_errors(const Eigen::MatrixXd& estimate, const Eigen::MatrixXd& truth) {
  return 100 * (estimate.array() / truth.array() - 1).abs();
}

/// Pearson's r between percent error and a percent uncertainty: its mean over the quantities.
struct Agreement {
  double per_spectrum = 0, binned = 0;
};

/// Both matrices have a row per example and a column per quantity. The bins are tenths of the uncertainty.
inline Agreement agreement(const Eigen::MatrixXd& uncertainties, const Eigen::MatrixXd& errors) {
  Agreement mean;
  for (Index k = 0; k < errors.cols(); ++k) {
    mean.per_spectrum += correlation(uncertainties.col(k), errors.col(k)) / errors.cols();
    mean.binned +=
        binned_correlation(uncertainties.col(k), errors.col(k), std::min<Index>(errors.rows(), 10)) / errors.cols();
  }
  return mean;
}

}  // namespace mcdrop
