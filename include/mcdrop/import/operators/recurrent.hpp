#pragma once

// PyTorch's LSTM, GRU and plain recurrent layers: stacks of ops::Recurrent, in one direction or in both.

#include <optional>
#include <span>
#include <vector>

#include "mcdrop/graph/ops/recurrent.hpp"
#include "mcdrop/import/operators/layers.hpp"
#include "mcdrop/import/operators/parts.hpp"

namespace mcdrop::imported {

/// One layer in one direction, on x of shape (batch, steps, features). The weights are those of the input and of the
/// state, then their biases if any, and then an LSTM's projection if any.
template <Variable V>
V recurrent_sweep(const Call<V>& call, const ops::Recurrent& op, const V& x, const V& state,
                  std::span<const V> weights) {
  constexpr Index ops_per_step = 24;
  const Index steps = x.shape()[1];
  if (steps > Limits::list_length) fail<ShapeError>("expected at most ", Limits::list_length, " steps, got ", steps);
  call.tracing().unrolled_ops += ops_per_step * steps;
  const bool biased = weights.size() >= 4;
  const V shares = linear(x, weights[0], biased ? std::optional(weights[2]) : std::nullopt);
  const V bias = biased ? weights[3] : call.filled(0, {weights[1].shape()[0]});
  return weights.size() % 2 == 0 ? record(op, shares, state, weights[1], bias)
                                 : record(op, shares, state, weights[1], bias, weights.back());
}

/// The output at every step, and if the node has more outputs, the last states of all sweeps.
template <Variable V>
std::vector<V> recurrent_layers(const Call<V>& call) {
  static const Named<Cell> cells{
      {"lstm", Cell::lstm}, {"gru", Cell::gru}, {"rnn_tanh", Cell::tanh}, {"rnn_relu", Cell::relu}};
  const std::vector<V> first_parts = call.tensors("hx"), weights = call.tensors("params");
  const Index directions = call.flag("bidirectional") ? 2 : 1, sweeps = call.integer("num_layers") * directions;
  V x = call.input();
  if (x.shape().rank() != 3 || sweeps < 1 || std::ssize(weights) < 2 * sweeps) {
    fail<ShapeError>("expected weights for each layer and an input of 3 axes, got shape ", x.shape());
  }
  if (!call.flag("batch_first")) x = transpose(x, 0, 1);
  const Index steps = x.shape()[call.across(x, 1)], each = std::ssize(weights) / sweeps;
  const V first_states = concatenate<V>(first_parts, -1);  // (sweeps, batch, state)
  const Index hidden = first_parts.front().shape()[2];
  std::vector<V> last_states;
  for (Index sweep = 0; sweep < sweeps;) {
    if (sweep > 0 && call.number("dropout") != 0) x = dropout(x, dropout_site(call, call.number("dropout")));
    std::vector<V> outputs;
    for (Index direction = 0; direction < directions; ++direction, ++sweep) {
      const ops::Recurrent op{cells[call.op()], direction == 1, call.outputs() > 2};
      const V first = reshape(slice(first_states, 0, sweep, sweep + 1), without_axes(first_states.shape(), {0}));
      const V states = recurrent_sweep(call, op, x, first, std::span(weights).subspan(sweep * each, each));
      outputs.push_back(slice(states, 2, 0, hidden));
      last_states.push_back(transpose(channels(states, op.backwards ? 0 : steps - 1, 1), 0, 1));
    }
    x = concatenate<V>(outputs, 2);
  }
  std::vector<V> results{call.flag("batch_first") ? x : transpose(x, 0, 1)};
  const V last = concatenate<V>(last_states, 0);
  if (call.outputs() > 1) results.push_back(slice(last, 2, 0, hidden));
  if (call.outputs() > 2) results.push_back(slice(last, 2, hidden, last.shape()[2]));
  return results;
}

template <Variable V>
void add_recurrent_operators(Table<V>& table) {
  table.add("lstm gru rnn_tanh rnn_relu", "input hx params num_layers dropout bidirectional batch_first",
            [](const Call<V>& call) -> Result<V> { return recurrent_layers(call); });
}

}  // namespace mcdrop::imported
