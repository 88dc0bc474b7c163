#include "common/pages/plot.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "common/pages/html.hpp"

namespace mcdrop::tools {

/// A position to a tenth of a pixel. A page has some 12,000 of these, and a stream for each would be slow.
static std::string point(double x, double y) {
  const auto digits = [](double pixels) {
    std::array<char, 16> buffer{};
    const auto rounded = static_cast<float>(std::round(10 * pixels) / 10);
    return std::string(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), rounded).ptr);
  };
  return digits(x) + ',' + digits(y) + ' ';
}

/// The multiples of 1, 2 or 5 times a power of ten that lie on an axis, in at most `most` steps.
static std::vector<double> round_values(const Axis& axis, double most) {
  const auto [low, high] = std::minmax(axis.first, axis.last);
  const double least = (high - low) / most, power = std::pow(10, std::floor(std::log10(least)));
  const double step = power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
  std::vector<double> values;
  for (int i = 0; axis.ticks && i <= most && (std::ceil(low / step) + i) * step <= high; ++i) {
    values.push_back((std::ceil(low / step) + i) * step);
  }
  return values;
}

Axis Axis::around(const Eigen::VectorXd& values, std::string_view title) {
  if (values.size() == 0) return {0, 1, title};
  const double low = values.minCoeff(), high = values.maxCoeff();
  const double margin = std::max({0.05 * (high - low), 0.005 * std::abs(high), 1e-9});
  return {low - margin, high + margin, title};
}

Plot::Plot(double width, double height, const Axis& x, const Axis& y, std::string_view title)
    : width_(width),
      height_(height),
      x_{x, y.ticks && y.title.empty() ? 42.0 : 64.0, width - 12},
      y_{y, height - (x.title.empty() ? 24 : 42), title.empty() ? 8.0 : 26.0} {
  for (const double value : round_values(x, (x_.end - x_.start) / (width < 300 ? 30 : 50))) {
    path(point(x_(value), y_.start) + point(x_(value), y_.end), "grid");
    label(x_(value), y_.start + 17, text(value), "middle");
  }
  for (const double value : round_values(y, (y_.start - y_.end) / 28)) level(value, text(value));
  label(x_.start, 16, title, "title");
  label((x_.start + x_.end) / 2, height - 6, x.title, "middle");
  content_ += "<g transform=\"rotate(-90)\">";
  label(-(y_.start + y_.end) / 2, 12, y.title, "middle");
  content_ += "</g>\n";
}

void Plot::curve(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys, std::string_view style) {
  path(points(xs, ys), style);
}

void Plot::band(const Eigen::VectorXd& xs, const Eigen::VectorXd& lows, const Eigen::VectorXd& highs,
                std::string_view style) {
  path(points(xs, lows) + points(xs.reverse(), highs.reverse()) + "Z", style);
}

/// Each dot is a line of no length, which a round cap makes visible.
void Plot::dots(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys, std::string_view style) {
  std::string commands;
  for (Eigen::Index i = 0; i < xs.size(); ++i)
    commands.append(i == 0 ? "" : "M").append(point(x_(xs[i]), y_(ys[i]))).append("h0");
  path(commands, style);
}

void Plot::link(double x, double y, std::string_view name, std::string_view style) {
  content_ += text("<a href=\"", address(name), ".html\"><circle class=\"", style, "\" cx=\"", x_(x), "\" cy=\"", y_(y),
                   R"(" r="5"><title>)", escape(name), "</title></circle></a>\n");
}

void Plot::level(double y, std::string_view words) {
  path(point(x_.start, y_(y)) + point(x_.end, y_(y)), "grid");
  label(x_.start - 6, y_(y) + 4, words, "end");
}

std::string Plot::svg(std::string_view description) const {
  return text("<svg viewBox=\"0 0 ", width_, ' ', height_, R"(" role="img" aria-label=")", escape(description), "\">\n",
              content_, "</svg>\n");
}

std::string Plot::points(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys) const {
  std::string result;
  for (Eigen::Index i = 0; i < xs.size(); ++i) result += point(x_(xs[i]), y_(ys[i]));
  return result;
}

/// `commands` start with the point that the pen first moves to.
void Plot::path(const std::string& commands, std::string_view style) {
  if (commands.empty()) return;
  content_ += text("<path class=\"", style, "\" d=\"M", commands, "\"/>\n");
}

void Plot::label(double x, double y, std::string_view words, std::string_view style) {
  if (words.empty()) return;
  content_ += text("<text x=\"", x, "\" y=\"", y, "\" class=\"", style, "\">", escape(words), "</text>\n");
}

}  // namespace mcdrop::tools
