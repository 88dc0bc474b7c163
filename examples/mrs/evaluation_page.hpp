#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "embedded/mrs/page.css.hpp"
#include "mrs/evaluation_tables.hpp"
#include "mrs/plot.hpp"

namespace mcdrop::mrs::tool {

inline constexpr Index plotted_spectra = 500;

/// Estimate against truth for the `k`th score.
inline std::string scatter_figure(const Evaluation& evaluation, Index k) {
  constexpr double size = 200, left = 36, right = size - 6, top = 24, bottom = size - 22;
  const Index count = std::min(evaluation.truth.rows(), plotted_spectra);
  const Eigen::VectorXd truth = evaluation.truth.col(k).head(count), estimate = evaluation.estimate.col(k).head(count);
  const double low = std::min(truth.minCoeff(), estimate.minCoeff()),
               high = std::max(truth.maxCoeff(), estimate.maxCoeff());

  Plot plot(size, size);
  plot.rule(left, top, left, bottom, "grid");
  plot.rule(left, bottom, right, bottom, "grid");
  plot.dots({low, high, left, right}, {low, high, bottom, top}, truth, estimate, "dots");
  plot.rule(left, bottom, right, top, "background");
  plot.label(left, top - 8, evaluation.scores[k].name, "title");
  plot.label(left - 4, top + 8, report::decimals(high, 1), "end");
  plot.label(left - 4, bottom + 16, report::decimals(low, 1), "end");
  plot.label(right, bottom + 16, report::decimals(high, 1), "end");
  return plot.svg(evaluation.scores[k].name + ": estimate against truth");
}

inline std::string evaluation_page(const Evaluation& evaluation, std::string_view setting) {
  std::string figures;
  for (Index k = 0; k < std::ssize(evaluation.scores); ++k) figures += scatter_figure(evaluation, k);
  const std::string body = text("<p>", report::escape(setting), "</p>\n<h2>Scores</h2>\n",
                                scores_table(evaluation).html(), R"(<ul class="muted">
<li><b>MAPE</b> is the mean absolute percent error.</li>
<li><b>Mid-range MAPE</b> is that of ignoring the spectrum and answering the middle of the healthy range.</li>
<li><b>Slope</b> is that of estimate on truth. Near 0 the network only repeats its prior, however good the MAPE.</li>
<li><b>%uncertainty</b> is the mean of Lee and Kim's figure.</li>
<li><b>SNR for 10 %</b> is the least SNR from which the MAPE stays at or under 10 %.</li>
<li>The spectra come from the simulator that trained the model, so errors on real spectra are larger.</li>
</ul>
<h2>Estimate against truth</h2>
<p class="muted">In mM, with the truth along the bottom, for at most )",
                                plotted_spectra, R"( spectra. The dashed line is equality.</p>
<div class="panels">
)",
                                figures, "</div>\n");
  return report::render({.title = "Evaluation", .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
