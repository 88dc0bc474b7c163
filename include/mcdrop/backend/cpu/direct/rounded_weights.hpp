#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop::cpu::direct {

/// A convolution's weights in 8 bits, with a scale for each output. A word holds one tap of four inputs.
/// The words have the shape (outputs / 16, inputs / 4, taps, 16), so that a tap of 16 outputs is one cache line.
class RoundedWeights {
 public:
  static constexpr Index panel = max_width;

  RoundedWeights(const float* weight, Index outputs, Index inputs, Index taps, bool transposed)
      : inputs_(inputs),
        taps_(taps),
        scales_(outputs),
        words_(Shape{divide_up(outputs, panel), divide_up(inputs, 4), taps, panel}) {
    const Index count = inputs * taps;
    std::vector<Index> places(count);  // Where each weight of an output goes among its bytes.
    for (Index i = 0; i < count; ++i) places[i] = (i / taps / 4 * taps + i % taps) * panel * 4 + i / taps % 4;
    for_each_plane(1, outputs, count, [&]<int W>(Index, Index output) MCDROP_INLINE {
      using F = Floats<W>;
      float* row = scratch<RoundedWeights>(count + W);
      for (Index c = 0; transposed && c < inputs; ++c)
        std::copy_n(weight + (c * outputs + output) * taps, taps, row + c * taps);
      const float* own = transposed ? row : weight + output * count;
      F peak = 1e-30F;
      for (Index i = 0; i < count; i += W)
        peak = max(peak, max(F::load(own + i), F() - F::load(own + i)).first(count - i));
      const F inverse = 1 / (scales_[output] = peak.greatest() / 127);
      for (Index i = 0; i < count; i += W) mul_add(F::load(own + i), inverse, rounding_offset).store(row + i);
      auto* to = reinterpret_cast<unsigned char*>(words_.data() + offset_of(output, inputs));
      const auto* rounded = reinterpret_cast<const unsigned char*>(row);
      const Index* place = places.data();
      for (Index i = 0, end = count; i < end; ++i) to[place[i]] = rounded[4 * i];  // The lowest byte of each float.
    });
  }

  float scale(Index output) const { return scales_[output]; }

  /// Where an output's first word lies among the words for so many inputs.
  Index offset_of(Index output, Index inputs) const {
    return output / panel * divide_up(inputs, 4) * taps_ * panel + output % panel;
  }

  /// The words for the live inputs alone, laid out in the same way. They last until this thread's next call.
  const float* for_inputs(const Channels& live) const {
    const Index count = std::ssize(live), quads = divide_up(count, 4), panels = words_.shape()[0], size = taps_ * panel;
    if (count == inputs_ && std::ranges::is_sorted(live)) return words_.data();
    float* words = scratch<struct LiveWeights>(panels * quads * size);
    for_each_plane(panels, quads, 4 * size, [&, size]<int W>(Index p, Index quad) MCDROP_INLINE {
      using F = Floats<W>;
      using Words = typename F::Words;
      const auto channels = unrolled<4>([&](Index j) MCDROP_INLINE { return live[std::min(4 * quad + j, count - 1)]; });
      const float* first = words_.data() + offset_of(p * panel, inputs_);
      for (Index i = 0; i < size; i += W) {
        Words word{};
        MCDROP_UNROLL
        for (int j = 0; j < 4; ++j) {
          const auto from = reinterpret_cast<Words>(F::load(first + (channels[j] >> 2) * size + i).v);
          word |= (from >> static_cast<std::uint32_t>(8 * (channels[j] & 3)) & (4 * quad + j < count ? 0xffU : 0U))
                  << 8 * j;
        }
        F(reinterpret_cast<typename F::Native>(word)).store(words + (p * quads + quad) * size + i);
      }
    });
    return words;
  }

 private:
  Index inputs_, taps_;
  std::vector<float> scales_;
  Tensor<float> words_;
};

}  // namespace mcdrop::cpu::direct
