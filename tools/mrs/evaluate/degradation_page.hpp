#pragma once

#include <string>
#include <vector>

#include "common/pages/plot.hpp"
#include "embedded/mrs/evaluate/degradation.html.hpp"
#include "embedded/mrs/page.css.hpp"
#include "mcdrop/mrs/evaluate/degradation.hpp"
#include "mrs/evaluate/tables.hpp"

namespace mcdrop::mrs::tool {

inline std::string degradation_csv(const std::vector<std::string>& names, const std::vector<Degraded>& series) {
  std::string csv =
      "file,step,snr,linewidth_hz,metabolite,concentration,change_percent,uncertainty_percent,low95,high95,flag\n";
  for (std::size_t i = 0; i < series.size(); ++i) {
    for (std::size_t step = 0; step < series[i].size(); ++step) {
      const Quantification& result = series[i][step];
      for (const Estimate& now : result.estimates) {
        if (std::isnan(now.uncertainty_percent)) continue;
        csv +=
            tools::csv_row(names[i], step, result.quality.snr, result.quality.linewidth_hz, now.name, now.concentration,
                           100 * (now.concentration / series[i][0].at(now.name).concentration - 1),
                           now.uncertainty_percent, now.low95, now.high95, name_of(now.flag));
      }
    }
  }
  return csv;
}

inline TextTable changes_table(const Changes& changes) {
  const Index last = degradation_steps - 1;
  TextTable table{{{"Metabolite", "Last change %", "Last %uncertainty", "Last interval %", "r, %uncertainty",
                    "r, interval", "Held %"}}};
  for (Index k = 0; k < changes.size.cols(); ++k) {
    const Eigen::VectorXd size = by_step(changes.size, k), uncertainty = by_step(changes.uncertainty, k),
                          width = by_step(changes.half_width, k);
    table.rows.push_back({changes.names[k], decimals(size[last], 1), decimals(uncertainty[last], 1),
                          decimals(width[last], 1), decimals(step_correlation(changes, k), 2),
                          decimals(correlation(width, size), 2), percent(changes.held.col(k).mean(), 0)});
  }
  return table;
}

inline std::string steps_figure(const Changes& changes, Index k, bool with_interval) {
  const Eigen::VectorXd steps = Eigen::VectorXd::LinSpaced(degradation_steps, 1, degradation_steps);
  const Eigen::VectorXd size = by_step(changes.size, k), uncertainty = by_step(changes.uncertainty, k),
                        width = by_step(changes.half_width, k);
  const double top = std::max(size.cwiseMax(uncertainty).maxCoeff(), with_interval ? width.maxCoeff() : 0);
  tools::Plot chart(200, 200, {1, degradation_steps, "step"}, {0, top}, changes.names[k]);
  if (with_interval) chart.curve(steps, width, "background");
  chart.curve(steps, uncertainty, "fit");
  chart.curve(steps, size, "share");
  return chart.svg(changes.names[k] + ": change against uncertainty");
}

inline std::string degradation_page(const Changes& changes, std::string_view setting) {
  std::string figures;
  for (Index k = 0; k < changes.size.cols(); ++k) figures += steps_figure(changes, k, true);
  const std::string body =
      tools::fill(embedded::mrs_evaluate_degradation_html,
                  {{"setting", tools::escape(setting)},
                   {"changes", changes_table(changes).html()},
                   {"agreement", agreement_table(changes.by_uncertainty, changes.by_interval).html()},
                   {"figures", figures}});
  return tools::render({.title = "Degraded spectra", .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
