#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/core/draws.hpp"

namespace mcdrop::cpu {

/// Writes the planes to `to`, in rows of `stride` planes for each example.
inline void gather(const Planes& x, float* to, Index stride) {
  const Index size = x.shape().plane_size();
  for_each_plane(x, [&]<int W>(Index n, Index k)
                        MCDROP_INLINE { generate<W>(to + (n * stride + k) * size, size, Reader<W>(x(n, k))); });
}

inline void sum(std::span<const Value<float>> values, const Output<float>& y) {
  struct Term {
    Planes planes;
    std::vector<Index> index_of;  // For each channel; -1 where it is not live.
  };
  std::vector<Term> terms;
  for (const auto& value : values) {
    auto& [planes, index_of] = terms.emplace_back(Term{Planes(value), std::vector<Index>(y.planes(), -1)});
    for (Index k = 0; k < planes.count(); ++k) index_of[planes.channels()[k]] = k;
  }
  const Index size = y.shape.plane_size();
  for_each_plane(y.shape.batch(), y.planes(), size, [&]<int W>(Index n, Index channel) MCDROP_INLINE {
    float* out = y.plane(n, channel);
    if (terms.size() == 2 && terms[0].index_of[channel] >= 0 && terms[1].index_of[channel] >= 0) {
      const Reader<W> a(terms[0].planes(n, terms[0].index_of[channel])),
          b(terms[1].planes(n, terms[1].index_of[channel]));
      return generate<W>(out, size, [&](Index i) MCDROP_INLINE { return a(i) + b(i); });
    }
    bool written = false;
    for (const auto& [planes, index_of] : terms) {
      if (index_of[channel] < 0) continue;
      const Reader<W> in(planes(n, index_of[channel]));
      generate<W>(out, size, [&](Index i) MCDROP_INLINE { return written ? Floats<W>::load(out + i) + in(i) : in(i); });
      written = true;
    }
    if (!written) std::fill_n(out, size, 0.0F);
  });
}

inline constexpr std::array<std::uint32_t, max_width> lane_numbers{0, 1, 2,  3,  4,  5,  6,  7,
                                                                   8, 9, 10, 11, 12, 13, 14, 15};

inline void drop(const Value<float>& x, const DropoutSite& site, const Draws& draws, const Output<float>& y) {
  const Planes planes(x);
  const Index size = x.shape.plane_size();
  const auto gain = static_cast<float>(site.gain());
  std::vector<Mask> masks;
  for (Index n = 0; n < x.shape.batch(); ++n) {
    masks.push_back(n % draws.examples_per_draw == 0 ? draws.mask(site, n) : masks.back());
  }

  // Short planes go several at a time, so that each can take up the steps where the last left them.
  const Index group = divide_up(4096, size), groups = divide_up(planes.count(), group);
  for_each_plane(x.shape.batch(), groups, group * size, [&, size, gain]<int W>(Index n, Index g) MCDROP_INLINE {
    using F = Floats<W>;
    const Mask mask = masks[n];
    const Index period = mask.steps().period, last = std::min((g + 1) * group, planes.count());
    Index next_unit = -1, position = 0;
    float* out = y.plane(n, g * group);
    for (Index k = g * group; k < last; ++k, out += size) {
      const Reader<W> in(planes(n, k));
      const Index channel = planes.channels()[k];
      const F factor = site.whole_channels && !mask.keeps(channel) ? 0 : gain;
      if (site.whole_channels) {
        generate<W>(out, size, [&](Index i) MCDROP_INLINE { return in(i)*factor; });
        continue;
      }
      if (std::exchange(next_unit, (channel + 1) * size) != channel * size)
        position = mask.steps().position(channel * size);
      typename F::Words units, steps;
      std::memcpy(&units, lane_numbers.data(), sizeof units);
      units += static_cast<std::uint32_t>(channel * size);
      for_each_vector<W>(size, [&](Index i, Index lanes) MCDROP_INLINE {
        auto points = units;
        std::memcpy(&steps, mask.steps().table + position, sizeof steps);
        mask.place(points, steps);
        F(points >= mask.arc() ? (in(i)*factor).v : F().v).store(out + i, lanes);
        units += W;
        position += position + lanes < period ? lanes : lanes - period;
      });
    }
  });
}

/// Every channel of x is live.
inline void relu_gradient(const Value<float>& x, float slope, const Value<float>& dy, const Output<float>& dx) {
  const Planes planes(x), gradients(dy);
  for_each_plane(planes, [&]<int W>(Index n, Index k) MCDROP_INLINE {
    const Reader<W> in(planes(n, k));
    const float* from = gradients(n, k).data;
    generate<W>(dx.plane(n, k), x.shape.plane_size(), [&](Index i) MCDROP_INLINE {
      const auto gradient = Floats<W>::load(from + i);
      return if_greater(in(i), 0.0F, gradient, gradient * slope);
    });
  });
}

}  // namespace mcdrop::cpu
