#pragma once

// One recurrent layer in one direction, with PyTorch's gates and weights.

#include <optional>
#include <span>
#include <vector>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/graph/ops/linear.hpp"

namespace mcdrop {

namespace ops {

/// The inputs are: the input's term of the gates, W_ih x + b_ih, of shape (batch, steps, gates); the first state,
/// (batch, state); W_hh and b_hh; and an LSTM's projection if it has one. A state is the hidden vector, followed by an
/// LSTM's cell. The result is the hidden vector at each step, or with `whole_states` the whole state.
struct Recurrent {
  static constexpr auto name = "recurrent";
  Cell cell;
  bool backwards = false, whole_states = false;

  static Traits traits() { return {.row_inputs = 2}; }

  Index gates() const { return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1; }

  Shape shape(const Shape& shares, const Shape& state, const Shape& weight, const Shape& bias,
              const std::optional<Shape>& projection = {}) const {
    const Index width = weight[0] / gates(), hidden = weight[1], states = hidden + (cell == Cell::lstm ? width : 0);
    if (shares != Shape{shares[0], shares[1], gates() * width} || state != Shape{shares[0], states} ||
        weight != Shape{shares[2], hidden} || bias != Shape{shares[2]} ||
        (projection ? cell != Cell::lstm || *projection != Shape{hidden, width} : hidden != width)) {
      fail<ShapeError>("recurrent: gates of shape ", shares, " and a state of shape ", state,
                       " do not fit a weight of shape ", weight);
    }
    return shares.with(2, whole_states ? states : hidden);
  }

  template <Variable V>
  V lower(std::span<const V> inputs) const {
    const V &shares = inputs[0], &first = inputs[1], &weight = inputs[2];
    const Index steps = shares.shape()[1], width = weight.shape()[0] / gates(), size = weight.shape()[1];
    const auto gate = [&](const V& all, Index i) { return channels(all, i * width, width); };
    V hidden = channels(first, 0, size), memory = channels(first, first.shape()[1] - width, width);
    std::vector<V> results(steps, hidden);
    for (Index i = 0; i < steps; ++i) {
      const Index step = backwards ? steps - 1 - i : i;
      const V share = flatten(channels(shares, step, 1)), own = convolve(hidden, weight, inputs[3]), sum = share + own;
      if (cell == Cell::lstm) {
        memory = sigmoid(gate(sum, 1)) * memory + sigmoid(gate(sum, 0)) * tanh(gate(sum, 2));
        hidden = sigmoid(gate(sum, 3)) * tanh(memory);
        if (inputs.size() > 4) hidden = convolve(hidden, inputs[4]);
      } else if (cell == Cell::gru) {
        const V candidate = tanh(gate(share, 2) + sigmoid(gate(sum, 0)) * gate(own, 2));
        hidden = candidate + sigmoid(gate(sum, 1)) * (hidden - candidate);
      } else {
        hidden = cell == Cell::tanh ? tanh(sum) : relu(sum);
      }
      const V result = whole_states && cell == Cell::lstm ? concatenate(hidden, memory) : hidden;
      results[step] = reshape(result, {result.shape()[0], 1, result.shape()[1]});
    }
    return concatenate<V>(results, 1);
  }
};

}  // namespace ops
}  // namespace mcdrop
