#pragma once

#include <string>
#include <vector>

#include "embedded/mrs/page.css.hpp"
#include "mcdrop/mrs/evaluate/degradation.hpp"
#include "mrs/chart.hpp"
#include "mrs/evaluation_tables.hpp"

namespace mcdrop::mrs::tool {

inline std::string degradation_csv(const std::vector<std::string>& names, const std::vector<Degraded>& series) {
  std::string csv =
      "file,step,snr,linewidth_hz,metabolite,concentration,change_percent,uncertainty_percent,low95,high95,flag\n";
  for (std::size_t i = 0; i < series.size(); ++i) {
    for (std::size_t step = 0; step < series[i].size(); ++step) {
      const Quantification& result = series[i][step];
      for (const Estimate& now : result.estimates) {
        csv +=
            tools::csv_row(names[i], step, result.quality.snr, result.quality.linewidth_hz, now.name, now.concentration,
                           100 * (now.concentration / series[i][0].at(now.name).concentration - 1),
                           now.uncertainty_percent, now.low95, now.high95, name_of(now.flag));
      }
    }
  }
  return csv;
}

inline Table changes_table(const Changes& changes) {
  using tools::decimals;
  const Index last = degradation_steps - 1;
  Table table{{{"Metabolite", "Last change %", "Last %uncertainty", "Last interval %", "r, %uncertainty", "r, interval",
                "Held %"}}};
  for (Index k = 0; k < changes.size.cols(); ++k) {
    const Eigen::VectorXd size = by_step(changes.size, k), uncertainty = by_step(changes.uncertainty, k),
                          width = by_step(changes.half_width, k);
    table.rows.push_back({changes.names[k], decimals(size[last], 1), decimals(uncertainty[last], 1),
                          decimals(width[last], 1), decimals(correlation(uncertainty, size), 2),
                          decimals(correlation(width, size), 2), percent(changes.held.col(k).mean(), 0)});
  }
  return table;
}

inline std::string degradation_page(const Changes& changes, std::string_view setting) {
  std::string figures;
  for (Index k = 0; k < changes.size.cols(); ++k) {
    const Eigen::VectorXd steps = Eigen::VectorXd::LinSpaced(degradation_steps, 1, degradation_steps);
    const Eigen::VectorXd size = by_step(changes.size, k), uncertainty = by_step(changes.uncertainty, k),
                          width = by_step(changes.half_width, k);
    Chart chart(changes.names[k], {1, degradation_steps, 0, "step"},
                {0, size.cwiseMax(uncertainty).cwiseMax(width).maxCoeff(), 0});
    chart.curve(steps, width, "background");
    chart.curve(steps, uncertainty, "fit");
    chart.curve(steps, size);
    figures += chart.svg(changes.names[k] + ": change against uncertainty");
  }
  const std::string body =
      text("<p>", tools::escape(setting), "</p>\n<h2>Change against uncertainty</h2>\n", changes_table(changes).html(),
           R"(<ul class="muted">
<li>Each step widens the lines by 1 Hz at 3 T and adds noise; the last has four times the first's.</li>
<li><b>Change</b> is the size of the difference from the spectrum as it was measured, which stands in for the truth.</li>
<li><b>Interval</b> is half the width of the 95 % interval, and <b>Held</b> how often that holds the first estimate.</li>
<li><b>r</b> is over the ten steps, after averaging the spectra. Below are its means over the metabolites, and those of
r over single spectra and steps.</li>
</ul>
)",
           agreement_table(changes.by_uncertainty, changes.by_interval).html(), R"(<h2>Step by step</h2>
<p class="muted">In percent: <span class="key share">Change</span> <span class="key fit">%uncertainty</span>
<span class="key background">Interval</span></p>
<div class="panels">
)",
           figures, "</div>\n");
  return tools::render({.title = "Degraded spectra", .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
