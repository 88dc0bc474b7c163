#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "common/pages/plot.hpp"
#include "embedded/mrs/evaluate/evaluation.html.hpp"
#include "embedded/mrs/page.css.hpp"
#include "mrs/evaluate/tables.hpp"

namespace mcdrop::mrs::tool {

inline constexpr Index plotted_spectra = 500;

/// Estimate against truth for the `k`th score.
inline std::string scatter_figure(const Evaluation& evaluation, Index k) {
  const Index count = std::min(evaluation.truth.rows(), plotted_spectra);
  const Eigen::VectorXd truth = evaluation.truth.col(k).head(count), estimate = evaluation.estimate.col(k).head(count);
  const auto axis = tools::Axis::around((Eigen::VectorXd(2 * count) << truth, estimate).finished());
  const Eigen::Vector2d ends(axis.first, axis.last);
  tools::Plot chart(200, 200, axis, axis, evaluation.scores[k].name);
  chart.dots(truth, estimate, "dots");
  chart.curve(ends, ends, "background");
  return chart.svg(evaluation.scores[k].name + ": estimate against truth");
}

/// The values of one data member over all the items.
Eigen::VectorXd values_of(const auto& items, auto member) {
  return Eigen::VectorXd::NullaryExpr(std::ssize(items),
                                      [&](Index i) { return static_cast<double>(items[i].*member); });
}

inline std::string reliability_figure(const Evaluation& evaluation) {
  tools::Plot chart(240, 240, {0, 100, "stated, %"}, {0, 100}, "Held the truth, %");
  chart.curve(Eigen::Vector2d(0, 100), Eigen::Vector2d(0, 100), "background");
  chart.curve(100 * values_of(evaluation.reliability, &ReliabilityPoint::stated),
              100 * values_of(evaluation.reliability, &ReliabilityPoint::observed), "share");
  return chart.svg("Reliability: observed against stated coverage");
}

inline std::string passes_figure(const Evaluation& evaluation) {
  const Eigen::VectorXd passes = values_of(evaluation.by_passes, &Evaluation::AtPasses::passes);
  const Eigen::VectorXd mape = values_of(evaluation.by_passes, &Evaluation::AtPasses::mape);
  tools::Plot chart(240, 240, {0, passes.maxCoeff(), "passes, T"}, tools::Axis::around(mape), "MAPE, %");
  chart.curve(passes, mape, "share");
  chart.dots(passes, mape, "dots");
  return chart.svg("MAPE against the number of passes");
}

inline std::string evaluation_page(const Evaluation& evaluation, std::string_view setting) {
  std::string figures;
  for (Index k = 0; k < std::ssize(evaluation.scores); ++k) figures += scatter_figure(evaluation, k);
  const std::string body =
      tools::fill(embedded::mrs_evaluate_evaluation_html,
                  {{"setting", tools::escape(setting)},
                   {"scores", scores_table(evaluation).html()},
                   {"subsets", subsets_table(evaluation).html()},
                   {"reliability_figure", reliability_figure(evaluation)},
                   {"agreement", agreement_table(evaluation.by_uncertainty, evaluation.by_interval).html()},
                   {"passes", passes_table(evaluation).html()},
                   {"passes_figure", passes_figure(evaluation)},
                   {"plotted", text(plotted_spectra)},
                   {"figures", figures}});
  return tools::render({.title = "Evaluation", .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
