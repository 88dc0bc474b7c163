#pragma once

#include <string>

#include "common/pages/html.hpp"
#include "common/results/csv.hpp"
#include "mcdrop/mrs/evaluate/scores.hpp"

namespace mcdrop::mrs::tool {

using tools::decimals, tools::TextTable;

inline std::string percent(double share, int digits = 1) { return decimals(100 * share, digits); }

inline TextTable scores_table(const Evaluation& evaluation) {
  TextTable table{{{"Metabolite", "MAPE %", "Network MAPE %", "Mid-range MAPE %", "Slope", "Held %", "Ratio held %",
                    "Prior %", "%uncertainty", "SNR for 10 %"}}};
  for (const Score& score : evaluation.scores) {
    table.rows.push_back({score.name, decimals(score.mape, 1), decimals(score.published_mape, 1),
                          decimals(score.mid_range_mape, 1), decimals(score.slope, 2), percent(score.coverage),
                          percent(score.ratio_coverage), percent(score.flagged_prior, 0),
                          decimals(score.uncertainty_percent, 1),
                          score.snr_for_10_percent ? decimals(*score.snr_for_10_percent, 0) : "-"});
  }
  table.rows.push_back({"Mean, without sums", decimals(evaluation.mean_mape, 1),
                        decimals(evaluation.mean_published_mape, 1), decimals(evaluation.mean_mid_range_mape, 1)});
  table.rows.back().resize(table.rows.front().size());
  return table;
}

inline TextTable subsets_table(const Evaluation& evaluation) {
  TextTable table{{{"Spectra", "Count", "Held %", "Misfit %"}}};
  for (const Subset& subset : evaluation.subsets) {
    table.rows.push_back({subset.name, text(subset.spectra), percent(subset.coverage), percent(subset.misfits)});
  }
  return table;
}

inline TextTable agreement_table(const Agreement& by_uncertainty, const Agreement& by_interval) {
  return {{{"Correlation with", "r per spectrum", "r binned"},
           {"%uncertainty", decimals(by_uncertainty.per_spectrum, 2), decimals(by_uncertainty.binned, 2)},
           {"The interval's width", decimals(by_interval.per_spectrum, 2), decimals(by_interval.binned, 2)}}};
}

inline TextTable passes_table(const Evaluation& evaluation) {
  TextTable table{{{"T", "Network MAPE %"}}};
  for (const auto& [passes, mape] : evaluation.by_passes) table.rows.push_back({text(passes), decimals(mape, 2)});
  return table;
}

inline std::string scores_csv(const Evaluation& evaluation) {
  std::string csv =
      "metabolite,mape,mid_range_mape,slope,uncertainty_percent,snr_for_10_percent,published_mape,coverage,"
      "ratio_coverage,flagged_prior\n";
  for (const Score& score : evaluation.scores) {
    csv += tools::csv_row(score.name, score.mape, score.mid_range_mape, score.slope, score.uncertainty_percent,
                          score.snr_for_10_percent, score.published_mape, score.coverage, score.ratio_coverage,
                          score.flagged_prior);
  }
  return csv;
}

inline std::string estimates_csv(const Evaluation& evaluation) {
  std::string csv =
      "spectrum,snr,metabolite,truth,estimate,uncertainty_percent,low95,high95,prior_free,published,diseased,misfit\n";
  for (Index i = 0; i < evaluation.truth.rows(); ++i) {
    for (Index k = 0; k < evaluation.truth.cols(); ++k) {
      csv += tools::csv_row(i, evaluation.snr[i], evaluation.scores[k].name, evaluation.truth(i, k),
                            evaluation.estimate(i, k), evaluation.uncertainty_percent(i, k), evaluation.low95(i, k),
                            evaluation.high95(i, k), evaluation.prior_free(i, k), evaluation.published(i, k),
                            evaluation.diseased[i], evaluation.misfit[i]);
    }
  }
  return csv;
}

}  // namespace mcdrop::mrs::tool
