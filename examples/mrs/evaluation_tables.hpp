#pragma once

#include <string>

#include "mcdrop/mrs/result.hpp"
#include "mrs/table.hpp"
#include "report/csv.hpp"

namespace mcdrop::mrs::tool {

inline Table scores_table(const Evaluation& evaluation) {
  using report::decimals;
  Table table{{{"Metabolite", "MAPE %", "Mid-range MAPE %", "Slope", "%uncertainty", "SNR for 10 %"}}};
  for (const Score& score : evaluation.scores) {
    table.rows.push_back({score.name, decimals(score.mape, 1), decimals(score.mid_range_mape, 1),
                          decimals(score.slope, 2), decimals(score.uncertainty_percent, 1),
                          score.snr_for_10_percent ? decimals(*score.snr_for_10_percent, 0) : "-"});
  }
  table.rows.push_back({"Mean, without sums", decimals(evaluation.mean_mape, 1),
                        decimals(evaluation.mean_mid_range_mape, 1), "", "", ""});
  return table;
}

inline std::string scores_csv(const Evaluation& evaluation) {
  std::string csv =
      report::csv_row("metabolite", "mape", "mid_range_mape", "slope", "uncertainty_percent", "snr_for_10_percent");
  for (const Score& score : evaluation.scores) {
    csv += report::csv_row(score.name, score.mape, score.mid_range_mape, score.slope, score.uncertainty_percent,
                           score.snr_for_10_percent);
  }
  return csv;
}

inline std::string estimates_csv(const Evaluation& evaluation) {
  std::string csv = report::csv_row("spectrum", "snr", "metabolite", "truth", "estimate", "uncertainty_percent");
  for (Index i = 0; i < evaluation.truth.rows(); ++i) {
    for (Index k = 0; k < evaluation.truth.cols(); ++k) {
      csv += report::csv_row(i, evaluation.snr[i], evaluation.scores[k].name, evaluation.truth(i, k),
                             evaluation.estimate(i, k), evaluation.uncertainty_percent(i, k));
    }
  }
  return csv;
}

}  // namespace mcdrop::mrs::tool
