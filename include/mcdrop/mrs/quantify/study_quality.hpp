#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "mcdrop/mrs/fit/findings.hpp"
#include "mcdrop/stats/outliers.hpp"

namespace mcdrop::mrs {

/// For each spectrum of a study, "low SNR", "broad lines", both, or nothing. A figure is an outlier if its logarithm
/// lies over three robust SDs on the worse side of the median. Fewer than five spectra have none.
inline std::vector<std::string> quality_outliers(const std::vector<Quality>& spectra) {
  std::vector<std::string> found(spectra.size());
  const auto mark = [&](double Quality::*figure, double worse, const char* words) {
    std::vector<double> logarithms;
    logarithms.reserve(spectra.size());
    for (const Quality& quality : spectra)
      logarithms.push_back(std::log(quality.*figure > 0.1 ? quality.*figure : 0.1));
    const std::vector<double> scores = robust_scores(logarithms, 0.1);
    for (std::size_t i = 0; i < spectra.size(); ++i) {
      if (spectra.size() >= 5 && worse * scores[i] > 3) found[i] += text(found[i].empty() ? "" : ", ", words);
    }
  };
  mark(&Quality::snr, -1, "low SNR");
  mark(&Quality::linewidth_hz, 1, "broad lines");
  return found;
}

}  // namespace mcdrop::mrs
