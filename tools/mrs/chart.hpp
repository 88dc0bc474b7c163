#pragma once

#include <string>
#include <string_view>

#include "common/plot.hpp"

namespace mcdrop::mrs::tool {

using tools::Scale;

/// A small square plot with a title, and the ends of its axes as labels.
class Chart {
 public:
  struct Axis {
    double low, high;
    int digits = 1;
    std::string_view name{};
  };

  Chart(std::string_view title, const Axis& x, const Axis& y)
      : x_{x.low, x.high > x.low ? x.high : x.low + 1, left, right},
        y_{y.low, y.high > y.low ? y.high : y.low + 1, bottom, top} {
    plot_.rule(left, top, left, bottom, "grid");
    plot_.rule(left, bottom, right, bottom, "grid");
    plot_.label(left, top - 8, title, "title");
    plot_.label(left - 4, top + 8, tools::decimals(y_.last, y.digits), "end");
    plot_.label(left - 4, bottom, tools::decimals(y_.first, y.digits), "end");
    plot_.label(left, bottom + 16, tools::decimals(x_.first, x.digits));
    plot_.label((left + right) / 2, bottom + 16, x.name, "middle");
    plot_.label(right, bottom + 16, tools::decimals(x_.last, x.digits), "end");
  }

  void dots(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys) { plot_.dots(x_, y_, xs, ys, "dots"); }
  void curve(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys, std::string_view style = "share") {
    plot_.curve(x_, y_, xs, ys, style);
  }
  void diagonal() { plot_.rule(left, bottom, right, top, "background"); }

  std::string svg(std::string_view description) const { return plot_.svg(description); }

 private:
  static constexpr double size = 200, left = 36, right = size - 6, top = 24, bottom = size - 22;

  Scale x_, y_;
  tools::Plot plot_{size, size};
};

}  // namespace mcdrop::mrs::tool
