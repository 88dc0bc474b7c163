#include "common/pages/loss_curves.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "common/pages/html.hpp"
#include "common/pages/plot.hpp"
#include "common/results/csv.hpp"
#include "embedded/common/pages/loss_curves.html.hpp"

namespace mcdrop::tools {

std::string loss_table(const History& history) {
  struct Row {
    std::optional<double> recent, training, validation;
  };
  std::map<Index, Row> rows;
  for (Index i = 0; i < std::ssize(history.curve); ++i)
    rows[(i + 1) * history.steps_per_point].recent = history.curve[i];
  for (Index i = 0; i < std::ssize(history.epochs); ++i) {
    Row& row = rows[(i + 1) * history.steps_per_epoch];
    row.training = history.epochs[i].training;
    row.validation = history.epochs[i].validation;
  }
  std::string table = csv_row("step", "epoch", "loss", "epoch_loss", "validation_loss");
  for (const auto& [step, row] : rows) {
    table += csv_row(step, divide_up(step, history.steps_per_epoch), row.recent, row.training, row.validation);
  }
  return table;
}

/// The first losses are far above the rest, so the axis leaves out the top twentieth of the curve.
static std::string loss_figure(const History& history) {
  const auto vector = [](const std::vector<double>& values) {
    return Eigen::VectorXd::Map(values.data(), std::ssize(values));
  };
  const auto points = std::ssize(history.curve);
  std::vector<double> shown = history.curve, ends, held_out;
  std::ranges::sort(shown);
  shown.resize(points - points / 20);
  for (std::size_t i = 0; i < history.epochs.size(); ++i) {
    if (!history.epochs[i].validation) continue;
    ends.push_back(static_cast<double>(i + 1));
    shown.push_back(held_out.emplace_back(*history.epochs[i].validation));
  }
  const auto epochs = [&](Index steps) { return static_cast<double>(steps) / history.steps_per_epoch; };
  Plot plot(800, 345, {0, epochs(history.steps), "epochs"}, Axis::around(vector(shown), "loss"));
  plot.curve(Eigen::VectorXd::LinSpaced(points, 1, points) * epochs(history.steps_per_point), vector(history.curve),
             "training");
  plot.dots(vector(ends), vector(held_out), "validation");
  return plot.svg("The loss over the training");
}

std::string loss_page(const std::string& model, const History& history) {
  TextTable table{{{"Epoch", "Training", "Validation"}}};
  for (const auto& [training, validation] : history.epochs) {
    table.rows.push_back({text(table.rows.size()), decimals(training, 5), validation ? decimals(*validation, 5) : ""});
  }
  return render({"Training of " + model, fill(embedded::common_pages_loss_curves_html,
                                              {{"figure", history.curve.empty() ? "" : loss_figure(history)},
                                               {"steps", text(history.steps)},
                                               {"table", table.html()}})});
}

}  // namespace mcdrop::tools
