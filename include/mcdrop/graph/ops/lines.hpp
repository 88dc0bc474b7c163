#pragma once

// Any function of the lines along one axis, such as a running sum, a sort or a Fourier transform. These are a small
// share of a network's work, so they run on the host and in double, whatever the back end. They have no gradient.

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "mcdrop/graph/ops/layout.hpp"

namespace mcdrop {

using LineFunction = std::function<void(std::span<const double> line, std::span<double> result)>;

namespace ops {

struct AlongLines {
  const char* name;
  LineFunction function;
  Index length;  ///< The length of a result's line.
  Element result = Element::real;

  Shape shape(const Shape& lines) const { return {lines[0], length}; }
  Element element(Element /*x*/) const { return result; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Shape& lines = step.input(0).shape;
    std::vector<T> results(step.shape.size());
    std::vector<double> from(lines[1]), to(length);
    on_host<B>(step.data(0), lines.size(), [&](std::span<const T> all) {
      for (Index line = 0; line < lines[0]; ++line) {
        std::ranges::copy(all.subspan(line * lines[1], lines[1]), from.begin());
        function(from, to);
        std::ranges::copy(to, results.begin() + line * length);
      }
    });
    const auto y = step.allocate();
    B::Memory::upload(results.data(), y.data(), y.shape.size());
    return y.value();
  }
};

}  // namespace ops

template <Variable V>
V along_lines(const V& x, Index axis, ops::AlongLines op) {
  const V moved = transpose(x, axis, -1);
  const Index last = moved.shape().rank() - 1;
  const Shape shape = moved.shape().with(last, op.length);
  const V lines = record(std::move(op), reshape(moved, around(moved.shape(), last, last)));
  return transpose(reshape(lines, shape), axis, -1);
}

}  // namespace mcdrop
