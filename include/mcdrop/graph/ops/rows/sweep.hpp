#pragma once

#include <algorithm>
#include <memory>

#include "mcdrop/graph/ops/recurrent.hpp"
#include "mcdrop/graph/ops/rows/dense.hpp"

namespace mcdrop::ops {

/// A recurrent layer without a projection, as two kernels for each step. It has no gradient.
///
/// If the weight is wider than the hidden vector, it is [W_ih W_hh]. The op's first input is then the layer's own input
/// x, in place of W_ih x + b_ih, which is never stored.
struct Sweep {
  static constexpr auto name = "sweep";
  Recurrent layer;
  std::shared_ptr<WeightForms> forms;

  static Traits traits() { return Recurrent::traits(); }

  Shape shape(const Shape& x, const Shape& state, const Shape& weight, const Shape& bias) const {
    return layer.shape(x.with(2, weight[0]), state, weight.with(1, weight[0] / layer.gates()), bias);
  }

  template <class T, RowKernels B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Index rows = step.shape[0], steps = step.shape[1], size = step.shape[2], state = step.input(1).shape[1];
    const Index gates = step.input(2).shape[0], width = gates / layer.gates(), length = step.input(2).shape[1],
                features = length - width;
    auto& workspace = *step.run.workspace;
    // `read` holds the weight's input at each step, and one more slot for the last hidden state. `memory` holds an
    // LSTM's cells, and `sums` the gates.
    const auto read = workspace.take((steps + 1) * rows * length), memory = workspace.take(rows * width),
               sums = workspace.take(rows * gates);
    for (Index row = 0; row < rows; ++row) {
      std::copy_n(step.data(1) + row * state, width, read.get() + row * length + features);
      std::copy_n(step.data(1) + (row + 1) * state - width, width, memory.get() + row * width);
    }
    const AnchoredProducts<T, B> multiply(step, {length, gates, step.data(2), false, step.data(3)}, *forms, read, steps,
                                          rows, step.needed_rows(rows));
    const auto y = step.allocate();
    for (Index i = 0; i < steps; ++i) {
      const Index time = layer.backwards ? steps - 1 - i : i;
      const Pitched<T> now{read.get() + i * rows * length, length}, hidden{now[rows] + features, length};
      for (Index row = 0; row < rows; ++row)
        std::copy_n(step.data(0) + (row * steps + time) * features, features, now[row]);
      multiply(i, sums.get());
      const Pitched<const T> shares{features > 0 ? nullptr : step.data(0) + time * gates, steps * gates};
      B::recur({layer.cell,
                rows,
                width,
                shares,
                {sums.get(), gates},
                {now[0] + features, length},
                hidden,
                {memory.get(), width}});
      for (Index row = 0; row < rows; ++row) {
        T* const rest = std::copy_n(hidden[row], width, y.data() + (row * steps + time) * size);
        std::copy_n(memory.get() + row * width, size - width, rest);
      }
    }
    return y.value();
  }
};

}  // namespace mcdrop::ops
