#pragma once

#include <Eigen/Core>
#include <string>
#include <string_view>

namespace mcdrop::tools {

/// The values that an axis spans, from left to right or from bottom to top. They may fall.
struct Axis {
  double first, last;
  std::string_view title{};
  bool ticks = true;  ///< Whether round values get a grid line and a label.

  /// An axis that holds all of `values`, with a margin at both ends.
  static Axis around(const Eigen::VectorXd& values, std::string_view title = {});
};

/// An SVG drawing with two axes. Sizes are in pixels, and a `style` is a class in the page's style sheet.
class Plot {
 public:
  Plot(double width, double height, const Axis& x, const Axis& y, std::string_view title = {});

  void curve(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys, std::string_view style);
  void band(const Eigen::VectorXd& xs, const Eigen::VectorXd& lows, const Eigen::VectorXd& highs,
            std::string_view style);
  void dots(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys, std::string_view style);

  /// A dot that shows `name` under the pointer, and leads to the page NAME.html.
  void link(double x, double y, std::string_view name, std::string_view style = "");

  /// A grid line at `y`, with `words` in the left margin.
  void level(double y, std::string_view words);

  std::string svg(std::string_view description) const;

 private:
  /// Maps an axis onto the pixels from `start` to `end`.
  struct Scale : Axis {
    double start, end;
    double operator()(double value) const { return start + (end - start) * (value - first) / (last - first); }
  };

  std::string points(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys) const;
  void path(const std::string& commands, std::string_view style);
  void label(double x, double y, std::string_view words, std::string_view style);

  double width_, height_;
  Scale x_, y_;
  std::string content_;
};

}  // namespace mcdrop::tools
