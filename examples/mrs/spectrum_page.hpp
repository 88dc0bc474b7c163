#pragma once

#include <string>
#include <string_view>

#include "embedded/mrs/page.css.hpp"
#include "mcdrop/mrs/result.hpp"
#include "mrs/spectrum_figures.hpp"
#include "mrs/table.hpp"

namespace mcdrop::mrs::tool {

inline Table estimates_table(const Quantification& result) {
  Table table{{{"Metabolite", "/tCr", "%uncertainty"}}};
  if (result.millimolar) table.rows[0].insert(table.rows[0].begin() + 1, "mM");
  for (const Estimate& estimate : result.estimates) {
    auto& row = table.rows.emplace_back(1, estimate.name);
    if (result.millimolar) row.push_back(report::decimals(estimate.concentration, 2));
    row.push_back(report::decimals(estimate.ratio_tcr, 3));
    row.push_back(report::decimals(estimate.uncertainty_percent, 1));
  }
  return table;
}

inline std::string quality_list(const Quality& quality) {
  const auto item = [](std::string_view name, double value, int digits, std::string_view unit = "") {
    return text("<div><dt>", name, "</dt><dd>", report::decimals(value, digits), unit, "</dd></div>\n");
  };
  return text("<dl>\n", item("SNR", quality.snr, 0), item("Linewidth", quality.linewidth_hz, 1, " Hz"),
              item("Residual / noise", quality.residual, 2), item("Shift", quality.shift_ppm, 3, " ppm"),
              item("Phase", quality.phase_degrees, 0, "°"), "</dl>\n");
}

inline std::string legend_key(std::string_view style, std::string_view words) {
  return text("<span class=\"key ", style, "\">", words, "</span> ");
}

inline std::string figure(std::string_view title, std::string_view svg, std::string_view caption) {
  return text("<h2>", title, "</h2>\n<figure>\n<div class=\"scroll\">", svg, "</div>\n<figcaption class=\"muted\">",
              caption, "</figcaption>\n</figure>\n");
}

/// `setting` says how the spectrum was measured, and `scaling` what the concentrations are relative to.
inline std::string spectrum_page(std::string_view name, const Quantification& result, std::string_view setting,
                                 std::string_view scaling) {
  std::string notes;
  for (const std::string& note : result.notes) notes += text("<p class=\"warning\">", report::escape(note), "</p>\n");

  const std::string table =
      text("<h2>Concentrations</h2>\n", estimates_table(result).html(), "<p class=\"muted\">", report::escape(scaling),
           "</p>\n<p class=\"muted\">%uncertainty is Lee and Kim's figure: the 2 SD spectrum regressed on the basis, "
           "as a share of "
           "the concentration. It is not a confidence interval. Where the spectrum says little about a metabolite, the "
           "network answers with what was usual in training: <code>mcdrop-mrs evaluate</code> shows for which.</p>\n");
  const std::string fit =
      figure("Spectrum and fit", fit_figure(result.curves),
             legend_key("measured", "Measured") + legend_key("fit", "Fit") +
                 legend_key("background", "Macromolecules, lipids and baseline") +
                 "<br>A residual with peaks in it, or well above the noise, means that the numbers cannot be trusted.");
  const std::string details =
      figure("Predicted metabolite spectrum", prediction_figure(result.curves),
             legend_key("measured", "Mean of the passes") +
                 legend_key("epistemic", "Epistemic: ±2 SD over the passes") +
                 legend_key("aleatoric", "Aleatoric: what the predicted variance adds") +
                 "<br>The network removes noise, background and line broadening. The lower trace shows the bands' "
                 "half-widths on a scale of its own.") +
      figure("Each metabolite's share", shares_figure(result), "All on one scale, in the measured lineshape.");

  const std::string body = text("<p class=\"muted\">", report::escape(setting), "</p>\n", quality_list(result.quality),
                                notes, "<div class=\"columns\">\n<section>\n", fit, "</section>\n<aside>\n", table,
                                "</aside>\n<section>\n", details, "</section>\n</div>\n");
  return report::render({.title = name, .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
