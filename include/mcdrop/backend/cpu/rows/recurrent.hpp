#pragma once

#include "mcdrop/backend/cpu/functions.hpp"
#include "mcdrop/backend/row_kernels.hpp"

namespace mcdrop::cpu {

/// The gates of one step. ops::Recurrent has the same maths in simple ops. Each loop evaluates only one exponential, so
/// that the processor can overlap many iterations.
inline void recur(const RowStep<float>& step) {
  for_each_plane(1, step.rows, 4 * step.width, [step]<int W>(Index, Index row) MCDROP_INLINE {
    using F = Floats<W>;
    const Index width = step.width;
    const float* share = step.from_input.data ? step.from_input[row] : nullptr;
    float *gates = step.from_state[row], *hidden = step.hidden[row];
    const auto sigmoid = [](const F& x) MCDROP_INLINE { return F(1.0F) / (Functions<W>::exp_term(F() - x) + 1.0F); };
    const auto tanh = [&](const F& x) MCDROP_INLINE { return mul_add(sigmoid(x + x), 2.0F, -1.0F); };
    const auto gate = [=](Index number, Index i) MCDROP_INLINE { return F::load(gates + number * width + i); };
    const auto sum = [=](Index number, Index i) MCDROP_INLINE {
      return share ? F::load(share + number * width + i) + gate(number, i) : gate(number, i);
    };
    const auto open = [=](Index first, Index count, auto f) MCDROP_INLINE {
      generate<W>(gates + first * width, count * width, [=](Index i) MCDROP_INLINE { return f(sum(first, i)); });
    };
    if (step.cell == Cell::lstm) {
      float* memory = step.memory[row];
      open(0, 2, sigmoid), open(2, 1, tanh), open(3, 1, sigmoid);
      generate<W>(memory, width, [=](Index i) MCDROP_INLINE {
        return mul_add(gate(1, i), F::load(memory + i), gate(0, i) * gate(2, i));
      });
      generate<W>(hidden, width, [=](Index i) MCDROP_INLINE { return gate(3, i) * tanh(F::load(memory + i)); });
    } else if (step.cell == Cell::gru) {
      open(0, 2, sigmoid);
      generate<W>(hidden, width, [=](Index i) MCDROP_INLINE {
        const F candidate = tanh(mul_add(gate(0, i), gate(2, i), F::load(share + 2 * width + i)));
        return mul_add(gate(1, i), F::load(step.before[row] + i) - candidate, candidate);
      });
    } else {
      generate<W>(hidden, width, [=](Index i) MCDROP_INLINE {
        return step.cell == Cell::tanh ? tanh(sum(0, i)) : max(F(), sum(0, i));
      });
    }
  });
}

}  // namespace mcdrop::cpu
