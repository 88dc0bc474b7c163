#pragma once

#include <string>
#include <string_view>

#include "mcdrop/mrs/result.hpp"
#include "report/csv.hpp"

namespace mcdrop::mrs::tool {

/// New columns go at the end, so that the tables of earlier releases can be added to.
inline constexpr std::string_view results_heading =
    "file,metabolite,concentration,unit,correction,low95,high95,ratio_tcr,uncertainty_percent,snr,linewidth_hz,model,"
    "flag,residual,spectrum,water";

inline std::string unit_name(bool millimolar) { return millimolar ? "mM" : "/tCr"; }

/// Where a result came from.
struct Origin {
  std::string name, fingerprint, water, correction;
};

/// One spectrum's lines of results.csv. The calibrated interval and the flag are left empty.
inline std::string result_rows(const Origin& origin, const Quantification& result) {
  std::string rows;
  for (const Estimate& estimate : result.estimates) {
    rows += report::csv_row(origin.name, estimate.name, estimate.concentration, unit_name(result.millimolar),
                            origin.correction, "", "", estimate.ratio_tcr, estimate.uncertainty_percent,
                            result.quality.snr, result.quality.linewidth_hz, result.model, "", result.quality.residual,
                            origin.fingerprint, origin.water);
  }
  return rows;
}

}  // namespace mcdrop::mrs::tool
