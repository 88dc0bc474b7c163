#pragma once

#include <optional>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop::ops {

/// The end of a transformer's block in one sweep: norm(dropout(x) + other), where the dropout or the norm may be
/// missing. Its inputs are those two, and the norm's weight and bias if it has them. It has no gradient.
struct Residual {
  static constexpr auto name = "residual";
  std::optional<DropoutSite> site;
  std::optional<double> epsilon{};

  Traits traits() const { return {.dropout = site, .row_inputs = 2}; }
  static Shape shape(const Shape& x, const auto&... /*rest*/) { return x; }

  template <class T, RowKernels B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Index length = step.shape[step.shape.rank() - 1], rows = step.shape.size() / length;
    const std::vector<Index> wanted = step.needed_rows(rows);
    const auto y = step.allocate();
    B::add_rows({length, rows / step.shape.batch(), step.data(0), step.data(1), wanted, step.dropout_at(site), epsilon,
                 step.data(2), step.data(3)},
                y.data());
    return y.value();
  }
};

}  // namespace mcdrop::ops
