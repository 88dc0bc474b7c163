#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "embedded/mrs/evaluate/paper.html.hpp"
#include "mcdrop/mrs/evaluate/evaluate.hpp"
#include "mcdrop/mrs/network/dataset.hpp"
#include "mrs/evaluate/degradation_page.hpp"
#include "mrs/quantify/spectrum_figures.hpp"

namespace mcdrop::mrs::tool {

/// Lee and Kim's results, as a model gives them.
struct PaperResults {
  const Model& model;
  NetworkTest test;
  std::optional<Changes> changes;

  static constexpr std::array<std::string_view, 7> well_measured{"Cr", "GSH", "Gln", "Glu", "NAA", "mI", "Tau"};
  static constexpr std::array<std::string_view, 3> followed{"GABA", "Glx", "tNAA"};

  TextTable summary() const {
    TextTable table{{{"", "The paper", "Here"}}};
    for (const std::string_view name : well_measured) {
      if (const auto k = index_of(model.reported.names, name))
        table.rows.push_back({text("MAPE of ", name, ", %"), "at most 10", decimals(test.errors().col(*k).mean(), 1)});
    }
    table.rows.push_back(
        {"Binned r of error with %uncertainty", "0.83", decimals(test.agreement_of(0, model.bases.size()).binned, 2)});
    for (const std::string_view name : followed) {
      if (const auto k = changes ? index_of(changes->names, name) : std::nullopt)
        table.rows.push_back(
            {text("r of change with %uncertainty, ", name), "0.95", decimals(step_correlation(*changes, *k), 2)});
    }
    return table;
  }

  TextTable scores() const {
    TextTable table{{{"Metabolite", "MAPE %", "%uncertainty", "r per spectrum", "r binned"}}};
    for (Index k = 0; k < test.truth.cols(); ++k) {
      const Agreement r = test.agreement_of(k, 1);
      table.rows.push_back({model.reported.names[k], decimals(test.errors().col(k).mean(), 1),
                            decimals(test.uncertainty_percent.col(k).mean(), 1), decimals(r.per_spectrum, 2),
                            decimals(r.binned, 2)});
    }
    return table;
  }
};

/// The first test spectrum, with what the network makes of it.
inline std::string example_figures(const Model& model, std::uint64_t seed) {
  const auto cases = SimulatedSet(model.bases, model.info.training.simulation, seed).cases(Split::test, 0, 1);
  const auto& [simulated, data] = cases[0];
  const NetworkPrediction found = model.network.predict(inputs_of(cases), {.seed = seed});
  const Eigen::VectorXd ppm = model.bases.grid.fine_ppm(), input = model.bases.grid.absorption(data.fid);
  const Eigen::VectorXd error = found.mean - model.network.ideal_spectrum(simulated.concentrations / data.scale);
  const Eigen::VectorXd two_sd = 2 * (found.aleatoric_variance + found.epistemic_variance).cwiseSqrt();

  tools::Plot measured = spectrum_plot(ppm, input.minCoeff(), input.maxCoeff(), 240);
  measured.curve(ppm, input, "measured");
  const double reach = std::max(two_sd.maxCoeff(), error.cwiseAbs().maxCoeff());
  tools::Plot errors = spectrum_plot(ppm, -reach, reach, 240);
  errors.band(ppm, -two_sd, two_sd, "aleatoric");
  errors.curve(ppm, error, "fit");
  errors.level(0, "error");
  Curves curves{};
  curves.ppm = ppm;
  curves.predicted = found.mean;
  curves.aleatoric_sd = found.aleatoric_variance.cwiseSqrt();
  curves.epistemic_sd = found.epistemic_variance.cwiseSqrt();
  return measured.svg("The network's input") + prediction_figure(curves) + errors.svg("The prediction's error");
}

inline std::string error_figure(const Eigen::VectorXd& uncertainty, const Eigen::VectorXd& error,
                                const std::string& name) {
  const auto [xs, ys] = binned_means(uncertainty, error, std::min<Index>(error.size(), 10));
  tools::Plot chart(200, 200, {0, 1.1 * xs.maxCoeff()}, {0, 1.1 * ys.maxCoeff()}, name);
  chart.curve(xs, ys, "share");
  chart.dots(xs, ys, "dots");
  return chart.svg(name + ": error against %uncertainty");
}

inline std::string paper_page(const PaperResults& results, std::string_view setting, std::uint64_t seed) {
  std::string error_figures, step_figures;
  for (Index k = 0; k < results.model.bases.size(); ++k) {
    error_figures += error_figure(results.test.uncertainty_percent.col(k), results.test.errors().col(k),
                                  results.model.reported.names[k]);
  }
  TextTable steps{{{"Metabolite", "Last change %", "Last %uncertainty", "r"}}};
  for (Index k = 0; results.changes && k < std::ssize(results.changes->names); ++k) {
    const Changes& changes = *results.changes;
    if (index_of(PaperResults::followed, changes.names[k])) step_figures += steps_figure(changes, k, false);
    steps.rows.push_back({changes.names[k], decimals(by_step(changes.size, k).tail(1)[0], 1),
                          decimals(by_step(changes.uncertainty, k).tail(1)[0], 1),
                          decimals(step_correlation(changes, k), 2)});
  }
  const std::string body =
      tools::fill(embedded::mrs_evaluate_paper_html, {{"setting", tools::escape(setting)},
                                                      {"summary", results.summary().html()},
                                                      {"example", example_figures(results.model, seed)},
                                                      {"scores", results.scores().html()},
                                                      {"error_figures", error_figures},
                                                      {"step_figures", step_figures},
                                                      {"changes", results.changes ? steps.html() : ""}});
  return tools::render({.title = "Lee and Kim's experiment", .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
