#pragma once

#include <string>
#include <string_view>

#include "common/csv.hpp"
#include "mcdrop/mrs/quantify/result.hpp"

namespace mcdrop::mrs::tool {

/// New columns go at the end, so that the tables of earlier releases can be added to.
inline constexpr std::string_view results_heading =
    "file,metabolite,concentration,unit,correction,low95,high95,ratio_tcr,uncertainty_percent,snr,linewidth_hz,model,"
    "flag,residual,spectrum,water,ratio_low95,ratio_high95,prior_free,crlb,prior_free_ratio_tcr,shrinkage,"
    "estimator";

inline std::string unit_name(bool millimolar) { return millimolar ? "mM" : "/tCr"; }

/// Where a result came from.
struct Origin {
  std::string name, fingerprint, water, correction;
};

/// One spectrum's lines of results.csv.
inline std::string result_rows(const Origin& origin, const Quantification& result) {
  std::string rows;
  for (const Estimate& estimate : result.estimates) {
    rows += tools::csv_row(origin.name, estimate.name, estimate.concentration, unit_name(result.millimolar),
                           origin.correction, estimate.low95, estimate.high95, estimate.ratio_tcr,
                           estimate.uncertainty_percent, result.quality.snr, result.quality.linewidth_hz, result.model,
                           name_of(estimate.flag), result.quality.residual, origin.fingerprint, origin.water,
                           estimate.ratio_low95, estimate.ratio_high95, estimate.prior_free, estimate.crlb,
                           estimate.prior_free_ratio_tcr, estimate.shrinkage, name_of(result.estimator));
  }
  return rows;
}

}  // namespace mcdrop::mrs::tool
