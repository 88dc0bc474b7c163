#pragma once

// PyTorch's LSTM, GRU and plain recurrent layers, unrolled over the steps of the input.

#include <optional>
#include <span>
#include <vector>

#include "mcdrop/graph/ops/convolution.hpp"
#include "mcdrop/graph/ops/dropout.hpp"
#include "mcdrop/import/operators/parts.hpp"

namespace mcdrop::imported {

/// The state after one step, from the state before it and from the two linear maps of the input and of that state.
/// A state is the hidden vector, and for an LSTM also the cell.
template <Variable V>
std::vector<V> recurrent_step(std::string_view op, const V& input, const V& hidden, const std::vector<V>& state) {
  const Index width = state.back().shape().channels();
  const auto gate = [&](const V& all, Index i) { return channels(all, i * width, width); };
  const V sum = input + hidden;
  if (op == "lstm") {
    const V cell = sigmoid(gate(sum, 1)) * state.back() + sigmoid(gate(sum, 0)) * tanh(gate(sum, 2));
    return {sigmoid(gate(sum, 3)) * tanh(cell), cell};
  }
  if (op == "gru") {
    const V candidate = tanh(gate(input, 2) + sigmoid(gate(sum, 0)) * gate(hidden, 2));
    return {candidate + sigmoid(gate(sum, 1)) * (state.front() - candidate)};
  }
  return {op == "rnn_tanh" ? tanh(sum) : relu(sum)};
}

/// One layer in one direction, on x of shape (batch, steps, features). It leaves the last state in `state`.
/// The weights are those of the input and of the state, then their biases if any, and then an LSTM's projection if any.
template <Variable V>
V recurrent_sweep(std::string_view op, const V& x, std::span<const V> weights, bool backwards, std::vector<V>& state) {
  const auto bias = [&](std::size_t i) { return weights.size() < 4 ? std::nullopt : std::optional(weights[i]); };
  const V inputs = linear(x, weights[0], bias(2));
  const Index steps = x.shape()[1];
  if (steps > Limits::list_length) fail<ShapeError>("expected at most ", Limits::list_length, " steps, got ", steps);
  std::vector<V> outputs(steps, x);
  for (Index i = 0; i < steps; ++i) {
    const Index step = backwards ? steps - 1 - i : i;
    state = recurrent_step(op, flatten(channels(inputs, step, 1)), linear(state[0], weights[1], bias(3)), state);
    if (weights.size() % 2 != 0) state[0] = linear(state[0], weights.back());
    outputs[step] = unsqueezed(state[0], 1);
  }
  return joined<V>(outputs, 1);
}

/// The output at every step, and if the node has more outputs, the last states of all sweeps.
template <Variable V>
std::vector<V> recurrent_layers(const Call<V>& call) {
  const std::vector<V> first_states = call.tensors("hx"), weights = call.tensors("params");
  const Index directions = call.flag("bidirectional") ? 2 : 1, sweeps = call.integer("num_layers") * directions;
  V x = call.input();
  if (x.shape().rank() != 3 || sweeps < 1 || std::ssize(weights) < 2 * sweeps) {
    fail<ShapeError>("expected weights for each layer and an input of 3 axes, got shape ", x.shape());
  }
  if (!call.flag("batch_first")) x = transpose(x, 0, 1);
  call.across(x, 1);
  const Index each = std::ssize(weights) / sweeps;
  std::vector<std::vector<V>> last_states(call.outputs() > 1 ? first_states.size() : 0);
  for (Index sweep = 0; sweep < sweeps;) {
    if (sweep > 0 && call.number("dropout") != 0) {
      x = dropout(x, call.tracing().rates.emplace_back(call.number("dropout")), call.tracing().pass);
    }
    std::vector<V> outputs;
    for (Index direction = 0; direction < directions; ++direction, ++sweep) {
      std::vector<V> state = first_states;
      for (V& part : state) part = reshape(slice(part, 0, sweep, sweep + 1), without_axes(part.shape(), {0}));
      outputs.push_back(
          recurrent_sweep(call.op(), x, std::span(weights).subspan(sweep * each, each), direction == 1, state));
      if (state.size() != first_states.size()) fail<ArgumentError>("expected ", state.size(), " first states");
      for (std::size_t i = 0; i < last_states.size(); ++i) last_states[i].push_back(unsqueezed(state[i], 0));
      call.tracing().check_size();
    }
    x = joined<V>(outputs, 2);
  }
  std::vector<V> results{call.flag("batch_first") ? x : transpose(x, 0, 1)};
  for (const std::vector<V>& states : last_states) results.push_back(joined<V>(states, 0));
  return results;
}

template <Variable V>
void add_recurrent_operators(Table<V>& table) {
  table.add("lstm gru rnn_tanh rnn_relu", "input hx params num_layers dropout bidirectional batch_first",
            [](const Call<V>& call) -> Result<V> { return recurrent_layers(call); });
}

}  // namespace mcdrop::imported
