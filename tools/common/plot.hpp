#pragma once

#include <Eigen/Core>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>

#include "common/html.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop::tools {

/// Maps the values from `first` to `last`, which may fall, onto the pixels from `start` to `end`.
struct Scale {
  double first, last, start, end;

  double operator()(double value) const { return start + (end - start) * (value - first) / (last - first); }
};

/// An SVG drawing. A `style` is a class of page.css.
class Plot {
 public:
  Plot(double width, double height) : width_(width), height_(height) {}

  void curve(const Scale& x, const Scale& y, const Eigen::VectorXd& xs, const Eigen::VectorXd& ys,
             std::string_view style) {
    path("M" + points(x, y, xs, ys), style);
  }

  void band(const Scale& x, const Scale& y, const Eigen::VectorXd& xs, const Eigen::VectorXd& lows,
            const Eigen::VectorXd& highs, std::string_view style) {
    path("M" + points(x, y, xs, lows) + points(x, y, xs.reverse(), highs.reverse()) + "Z", style);
  }

  /// Lines of no length, which round caps turn into dots.
  void dots(const Scale& x, const Scale& y, const Eigen::VectorXd& xs, const Eigen::VectorXd& ys,
            std::string_view style) {
    std::string commands;
    for (Index i = 0; i < xs.size(); ++i) commands += "M" + point(x(xs[i]), y(ys[i])) + "h0";
    path(commands, style);
  }

  /// In pixels, as is `label`.
  void rule(double x1, double y1, double x2, double y2, std::string_view style) {
    path("M" + point(x1, y1) + point(x2, y2), style);
  }

  void label(double x, double y, std::string_view words, std::string_view style = "") {
    content_ += text("<text x=\"", x, "\" y=\"", y, "\" class=\"", style, "\">", escape(words), "</text>\n");
  }

  std::string svg(std::string_view description) const {
    return text("<svg viewBox=\"0 0 ", width_, ' ', height_, R"(" role="img" aria-label=")", escape(description),
                "\">\n", content_, "</svg>\n");
  }

 private:
  /// A page has some 12,000 of these, and a stream for each is slow.
  static std::string point(double x, double y) {
    const auto digits = [](double pixels) {
      std::array<char, 16> buffer{};
      const auto rounded = static_cast<float>(std::round(10 * pixels) / 10);
      return std::string(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), rounded).ptr);
    };
    return digits(x) + ',' + digits(y) + ' ';
  }

  static std::string points(const Scale& x, const Scale& y, const Eigen::VectorXd& xs, const Eigen::VectorXd& ys) {
    std::string result;
    for (Index i = 0; i < xs.size(); ++i) result += point(x(xs[i]), y(ys[i]));
    return result;
  }

  void path(const std::string& commands, std::string_view style) {
    content_ += text("<path class=\"", style, "\" d=\"", commands, "\"/>\n");
  }

  double width_, height_;
  std::string content_;
};

}  // namespace mcdrop::tools
