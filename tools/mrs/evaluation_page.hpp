#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "embedded/mrs/page.css.hpp"
#include "mrs/chart.hpp"
#include "mrs/evaluation_tables.hpp"

namespace mcdrop::mrs::tool {

inline constexpr Index plotted_spectra = 500;

/// Estimate against truth for the `k`th score.
inline std::string scatter_figure(const Evaluation& evaluation, Index k) {
  const Index count = std::min(evaluation.truth.rows(), plotted_spectra);
  const Eigen::VectorXd truth = evaluation.truth.col(k).head(count), estimate = evaluation.estimate.col(k).head(count);
  const Chart::Axis axis{std::min(truth.minCoeff(), estimate.minCoeff()),
                         std::max(truth.maxCoeff(), estimate.maxCoeff())};
  Chart chart(evaluation.scores[k].name, axis, axis);
  chart.dots(truth, estimate);
  chart.diagonal();
  return chart.svg(evaluation.scores[k].name + ": estimate against truth");
}

/// One member of each item.
Eigen::VectorXd values_of(const auto& items, auto member) {
  return Eigen::VectorXd::NullaryExpr(std::ssize(items),
                                      [&](Index i) { return static_cast<double>(items[i].*member); });
}

inline std::string reliability_figure(const Evaluation& evaluation) {
  Chart chart("Held the truth, %", {0, 100, 0, "stated, %"}, {0, 100, 0});
  chart.diagonal();
  chart.curve(100 * values_of(evaluation.reliability, &ReliabilityPoint::stated),
              100 * values_of(evaluation.reliability, &ReliabilityPoint::observed));
  return chart.svg("Reliability: observed against stated coverage");
}

inline std::string passes_figure(const Evaluation& evaluation) {
  const Eigen::VectorXd passes = values_of(evaluation.by_passes, &Evaluation::AtPasses::passes);
  const Eigen::VectorXd mape = values_of(evaluation.by_passes, &Evaluation::AtPasses::mape);
  Chart chart("MAPE, %", {0, passes.maxCoeff(), 0, "passes, T"}, {mape.minCoeff() - 0.1, mape.maxCoeff() + 0.1});
  chart.curve(passes, mape);
  chart.dots(passes, mape);
  return chart.svg("MAPE against the number of passes");
}

inline std::string evaluation_page(const Evaluation& evaluation, std::string_view setting) {
  std::string figures;
  for (Index k = 0; k < std::ssize(evaluation.scores); ++k) figures += scatter_figure(evaluation, k);
  const std::string body = text(
      "<p>", tools::escape(setting), "</p>\n<h2>Scores</h2>\n", scores_table(evaluation).html(), R"(<ul class="muted">
<li><b>MAPE</b> is the mean absolute percent error. <b>Network</b> is that of the published estimator, and
<b>Mid-range</b> that of ignoring the spectrum and answering the middle of the healthy range.</li>
<li><b>Slope</b> is that of estimate on truth. Near 0 the estimate only repeats its prior, however good the MAPE.</li>
<li><b>Held</b> is how often the 95 % interval holds the truth, and <b>Prior</b> how often that flag is given.</li>
<li><b>%uncertainty</b> is the mean of Lee and Kim's figure.</li>
<li><b>SNR for 10 %</b> is the least SNR from which the MAPE stays at or under 10 %.</li>
<li>The spectra come from the simulator that trained the model, so errors on real spectra are larger.</li>
</ul>
<h2>Intervals</h2>
<p class="muted">Over all metabolites, without the sums. Misfits count like any other spectrum.</p>
<div class="beside">
)",
      subsets_table(evaluation).html(), reliability_figure(evaluation), R"(</div>
<h2>Error against uncertainty</h2>
<p class="muted">Pearson's r with the percent error, as a mean over the metabolites. Spectrum by spectrum, even a perfect
SD cannot pass 0.80. Binned is over the means of each tenth of the uncertainty.</p>
)",
      agreement_table(evaluation.by_uncertainty, evaluation.by_interval).html(), R"(<h2>MAPE against T</h2>
<p class="muted">The published estimator's mean MAPE for each number of passes, on at most 1,000 of the spectra.</p>
<div class="beside">
)",
      passes_table(evaluation).html(), passes_figure(evaluation), R"(</div>
<h2>Estimate against truth</h2>
<p class="muted">In mM, with the truth along the bottom, for at most )",
      plotted_spectra, R"( spectra. The dashed line is equality.</p>
<div class="panels">
)",
      figures, "</div>\n");
  return tools::render({.title = "Evaluation", .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
