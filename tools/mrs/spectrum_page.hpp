#pragma once

#include <string>
#include <string_view>

#include "embedded/mrs/page.css.hpp"
#include "mcdrop/mrs/quantify/result.hpp"
#include "mrs/spectrum_figures.hpp"
#include "mrs/table.hpp"

namespace mcdrop::mrs::tool {

inline Table numbers_table(const Quantification& result) {
  using tools::decimals;
  const int digits = result.millimolar ? 2 : 3;
  Table table{{{"Metabolite", result.millimolar ? "mM" : "/tCr", "95 % interval", "%uncertainty", "Flag"}}};
  if (result.millimolar) table.rows[0].insert(table.rows[0].begin() + 3, "/tCr");
  for (const Estimate& estimate : result.estimates) {
    table.rows.push_back({estimate.name, decimals(estimate.concentration, digits),
                          text(decimals(estimate.low95, digits), " to ", decimals(estimate.high95, digits)),
                          decimals(estimate.uncertainty_percent, 1), std::string(name_of(estimate.flag))});
    if (result.millimolar) table.rows.back().insert(table.rows.back().begin() + 3, decimals(estimate.ratio_tcr, 3));
  }
  return table;
}

/// For the terminal.
inline Table estimates_table(const Quantification& result) {
  return result.misfit.empty() ? numbers_table(result) : Table{{{"No result: the spectrum is flagged as a misfit."}}};
}

inline Table prior_free_table(const Quantification& result) {
  const int digits = result.millimolar ? 2 : 3;
  Table table{{{"Metabolite", "Prior-free", "Cramér–Rao", "Shrinkage"}}};
  for (const Estimate& estimate : result.estimates) {
    table.rows.push_back({estimate.name, tools::decimals(estimate.prior_free, digits),
                          "± " + tools::decimals(estimate.crlb, digits),
                          tools::decimals(100 * estimate.shrinkage, 0) + " %"});
  }
  return table;
}

/// What the flags mean for this spectrum.
inline std::string prior_words(const Quantification& result) {
  std::string names;
  for (const Estimate& estimate : result.estimates) {
    if (estimate.flag == Flag::prior) names += text(names.empty() ? "" : ", ", estimate.name);
  }
  if (names.empty()) return "<p>No number is flagged: this spectrum says something about each.</p>\n";
  return text(
      "<p><b>Flagged prior:</b> ", tools::escape(names),
      ". Here the spectrum says little. Such a number is mostly what is usual in the simulated brains, and would "
      "hardly change if the subject's amount did.</p>\n");
}

/// A misfit's numbers are folded away.
inline std::string concentrations(const Quantification& result, std::string_view scaling) {
  const std::string numbers =
      text(numbers_table(result).html(), "<p class=\"muted\">", tools::escape(scaling),
           " The interval held the truth in 95 % of simulated spectra; it leaves out errors in water scaling and "
           "relaxation. %uncertainty is Lee and Kim's figure, which is no interval. The estimator is ",
           name_of(result.estimator), ".</p>\n");
  if (!result.misfit.empty()) {
    return text(
        "<h2>No result</h2>\n<p>The model does not explain this spectrum, so no concentration or interval can be "
        "trusted. Its rows in results.csv are flagged <code>misfit</code>: leave them out of any analysis.</p>\n"
        "<details><summary>The numbers of the failed fit, for finding the fault</summary>\n",
        numbers, "</details>\n");
  }
  return text("<h2>Concentrations</h2>\n", prior_words(result), numbers,
              "<h2>For comparing groups</h2>\n"
              "<p class=\"muted\">The numbers above lean on a prior, which hides the share of a true difference that "
              "is given as "
              "shrinkage. The prior-free fit hides none, but is noisier: average it over subjects, negative values "
              "included.</p>\n",
              prior_free_table(result).html());
}

inline std::string quality_list(const Quality& quality) {
  const auto item = [](std::string_view name, double value, int digits, std::string_view unit = "") {
    return text("<div><dt>", name, "</dt><dd>", tools::decimals(value, digits), unit, "</dd></div>\n");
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
  for (const std::string& note : result.notes) {
    const bool misfit = !result.misfit.empty() && note.ends_with(result.misfit);
    notes += text("<p class=\"warning", misfit ? " misfit" : "", "\">", tools::escape(note), "</p>\n");
  }

  const std::string table = concentrations(result, scaling);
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

  const std::string body = text("<p class=\"muted\">", tools::escape(setting), "</p>\n", quality_list(result.quality),
                                notes, "<div class=\"columns\">\n<section>\n", fit, "</section>\n<aside>\n", table,
                                "</aside>\n<section>\n", details, "</section>\n</div>\n");
  return tools::render({.title = name, .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
