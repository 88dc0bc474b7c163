#pragma once

#include <string>
#include <string_view>

#include "common/html.hpp"
#include "embedded/mrs/page.css.hpp"
#include "embedded/mrs/quantify/spectrum.html.hpp"
#include "mcdrop/mrs/quantify/result.hpp"
#include "mrs/quantify/spectrum_figures.hpp"

namespace mcdrop::mrs::tool {

using tools::TextTable;

inline TextTable numbers_table(const Quantification& result) {
  using tools::decimals;
  const int digits = result.millimolar ? 2 : 3;
  TextTable table{{{"Metabolite", result.millimolar ? "mM" : "/tCr", "95 % interval", "%uncertainty", "Flag"}}};
  if (result.millimolar) table.rows[0].insert(table.rows[0].begin() + 3, "/tCr");
  for (const Estimate& estimate : result.estimates) {
    table.rows.push_back({estimate.name, decimals(estimate.concentration, digits),
                          text(decimals(estimate.low95, digits), " to ", decimals(estimate.high95, digits)),
                          decimals(estimate.uncertainty_percent, 1), std::string(name_of(estimate.flag))});
    if (result.millimolar) table.rows.back().insert(table.rows.back().begin() + 3, decimals(estimate.ratio_tcr, 3));
  }
  return table;
}

/// What the terminal shows of a single spectrum.
inline TextTable estimates_table(const Quantification& result) {
  return result.misfit.empty() ? numbers_table(result)
                               : TextTable{{{"No result: the spectrum is flagged as a misfit."}}};
}

inline TextTable prior_free_table(const Quantification& result) {
  const int digits = result.millimolar ? 2 : 3;
  TextTable table{{{"Metabolite", "Prior-free", "Cramér–Rao", "Shrinkage"}}};
  for (const Estimate& estimate : result.estimates) {
    table.rows.push_back({estimate.name, tools::decimals(estimate.prior_free, digits),
                          "± " + tools::decimals(estimate.crlb, digits),
                          tools::decimals(100 * estimate.shrinkage, 0) + " %"});
  }
  return table;
}

/// `setting` says how the spectrum was measured, and `scaling` what the concentrations are relative to.
inline std::string spectrum_page(std::string_view name, const Quantification& result, std::string_view setting,
                                 std::string_view scaling) {
  std::string notes, flagged;
  for (const std::string& note : result.notes) {
    const bool misfit = !result.misfit.empty() && note.ends_with(result.misfit);
    notes += text("<p class=\"warning", misfit ? " misfit" : "", "\">", tools::escape(note), "</p>\n");
  }

  for (const Estimate& estimate : result.estimates) {
    if (estimate.flag == Flag::prior) flagged += text(flagged.empty() ? "" : ", ", estimate.name);
  }
  using tools::decimals, tools::escape;
  const Quality& quality = result.quality;
  const std::string body =
      tools::fill(embedded::mrs_quantify_spectrum_html, {{"setting", escape(setting)},
                                                         {"scaling", escape(scaling)},
                                                         {"notes", notes},
                                                         {"misfit", result.misfit},
                                                         {"flagged", escape(flagged)},
                                                         {"estimator", text(name_of(result.estimator))},
                                                         {"snr", decimals(quality.snr, 0)},
                                                         {"linewidth", decimals(quality.linewidth_hz, 1)},
                                                         {"residual", decimals(quality.residual, 2)},
                                                         {"shift", decimals(quality.shift_ppm, 3)},
                                                         {"phase", decimals(quality.phase_degrees, 0)},
                                                         {"numbers", numbers_table(result).html()},
                                                         {"prior_free", prior_free_table(result).html()},
                                                         {"fit_figure", fit_figure(result.curves)},
                                                         {"prediction_figure", prediction_figure(result.curves)},
                                                         {"shares_figure", shares_figure(result)}});
  return tools::render({.title = name, .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
