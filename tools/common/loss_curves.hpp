#pragma once

// A training's losses as a table and as a page.

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "common/csv.hpp"
#include "common/plot.hpp"
#include "mcdrop/train/history.hpp"

namespace mcdrop::tools {

/// A row for each point of the curve and for each epoch's end.
inline std::string loss_table(const History& history) {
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

/// Up to ten multiples of 1, 2 or 5 times a power of ten, on a rising scale.
inline std::vector<double> round_numbers(const Scale& scale) {
  const double range = scale.last - scale.first, unit = std::pow(10, std::floor(std::log10(range)) - 1);
  const double step = unit * (range < 20 * unit ? 2 : range < 50 * unit ? 5 : 10);
  std::vector<double> numbers;
  for (auto i = static_cast<Index>(std::ceil(scale.first / step)); static_cast<double>(i) * step <= scale.last; ++i) {
    numbers.push_back(static_cast<double>(i) * step);
  }
  return numbers;
}

/// The first losses are far above the rest, so the axis leaves out the top twentieth of the curve.
inline std::string loss_figure(const History& history) {
  const auto points = std::ssize(history.curve);
  const double per_point = static_cast<double>(history.steps_per_point) / static_cast<double>(history.steps_per_epoch);
  std::vector<double> sorted = history.curve, ends, held_out;
  std::ranges::sort(sorted);
  double low = sorted.front(), high = sorted[points - 1 - points / 20];
  for (std::size_t i = 0; i < history.epochs.size(); ++i) {
    if (!history.epochs[i].validation) continue;
    ends.push_back(static_cast<double>(i + 1));
    held_out.push_back(*history.epochs[i].validation);
    low = std::min(low, held_out.back());
    high = std::max(high, held_out.back());
  }
  const double last = static_cast<double>(history.steps) / static_cast<double>(history.steps_per_epoch);
  const Scale x{0, last, 70, 780}, y{low, std::max(high, low + 1e-4 * std::abs(low) + 1e-30), 300, 10};

  Plot plot(800, 345);
  for (const double loss : round_numbers(y)) {
    plot.rule(x.start, y(loss), x.end, y(loss), "grid");
    plot.label(x.start - 8, y(loss) + 4, text(loss), "end");
  }
  for (const double epoch : round_numbers(x)) plot.label(x(epoch), 320, text(epoch), "middle");
  plot.label(x(last / 2), 340, "epochs", "middle");
  const auto vector = [](const std::vector<double>& values) {
    return Eigen::VectorXd::Map(values.data(), std::ssize(values));
  };
  plot.curve(x, y, Eigen::VectorXd::LinSpaced(points, per_point, per_point * static_cast<double>(points)),
             vector(history.curve), "training");
  plot.dots(x, y, vector(ends), vector(held_out), "validation");
  return plot.svg("The loss over the training");
}

inline std::string loss_page(const std::string& model, const History& history) {
  std::string body = history.curve.empty() ? "" : "<figure>" + loss_figure(history) + "</figure>\n";
  body += text("<p>The line is the loss in training, with dropout on, over ", history.steps,
               " steps. The dots are the loss on held-out data after each epoch, with dropout off.</p>\n",
               "<table><tr><th>Epoch</th><th>Training</th><th>Validation</th></tr>\n");
  for (std::size_t i = 0; i < history.epochs.size(); ++i) {
    const auto& [training, validation] = history.epochs[i];
    body += text("<tr><td>", i + 1, "</td><td>", decimals(training, 5), "</td><td>",
                 validation ? decimals(*validation, 5) : "", "</td></tr>\n");
  }
  return render({"Training of " + model, body + "</table>\n", R"(figure { max-width: 60rem; }
.training { --colour: var(--accent); }
.validation { --colour: var(--warning); stroke-width: 7; stroke-linecap: round; }
)"});
}

}  // namespace mcdrop::tools
