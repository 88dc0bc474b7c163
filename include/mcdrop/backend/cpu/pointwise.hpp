#pragma once

// Sums, dropout and the ReLU's gradient, a plane at a time.

#include <algorithm>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/masks.hpp"
#include "mcdrop/backend/cpu/summary.hpp"

namespace mcdrop::cpu {

inline void sum(std::span<const Value<float>> values, const Output<float>& y) {
  struct Term {
    MaskedPlanes planes;
    std::vector<Index> index_of;  // Each channel's place among the live ones, or -1.
  };
  std::vector<Term> terms;
  for (const auto& value : values) {
    auto& [planes, index_of] = terms.emplace_back(Term{MaskedPlanes(value), std::vector<Index>(y.planes(), -1)});
    for (Index k = 0; k < planes.count(); ++k) index_of[planes.channels()[k]] = k;
  }
  const Index size = y.shape.plane_size();
  for_each_plane(y.shape.batch(), y.planes(), size, [&, size]<int W>(Index n, Index channel) MCDROP_INLINE {
    using F = Floats<W>;
    write_plane(y, n, channel, size, [&](Index begin, Index count, float* out) MCDROP_INLINE {
      // `so_far` is the running sum. An unmasked first term is read in place, which saves copying it to the output.
      host::Plane<float> so_far{nullptr, {}};
      for (const Term& term : terms) {
        if (term.index_of[channel] < 0) continue;
        const MaskedPlane next = term.planes(n, term.index_of[channel]);
        if (so_far.data) {
          const Reader<W> before(so_far);
          next.read<W>(begin, count,
                       [&](Index i, const F& x, Index lanes) MCDROP_INLINE { (before(i) + x).store(out + i, lanes); });
        } else if (next.mask) {
          next.copy<W>(begin, count, out);
        } else {
          so_far = {next.plane.data + begin, next.plane.pending};
          continue;
        }
        so_far = {out, {}};
      }
      if (!so_far.data)
        std::fill_n(out, count, 0.0F);
      else if (so_far.data != out)
        generate<W>(out, count, Reader<W>(so_far));
    });
  });
}

/// `drop` for the elements of a plain value whose examples share masks. Each mask is drawn once, as a row of factors.
inline void drop_alike(const Value<float>& x, const DropoutSite& site, const Draws& draws, const Output<float>& y) {
  const Index size = x.shape.example_size(), alike = draws.examples_per_mask();
  float* factors = scratch<struct Factors>(size);
  for (Index first = 0; first < x.shape.batch(); first += alike) {
    const Mask mask = draws.mask(site, first);
    vectorised([&]<int W>() MCDROP_INLINE {
      MaskCursor<W> masked(mask, 0);
      generate<W>(factors, size, [&](Index) MCDROP_INLINE { return masked(static_cast<float>(site.gain()), W); });
    });
    const float* from = x.data() + first * size;
    float* to = y.data() + first * size;
    for_each_plane(1, std::min(alike, x.shape.batch() - first), size, [=]<int W>(Index, Index n) MCDROP_INLINE {
      generate<W>(to + n * size, size, [=](Index i) MCDROP_INLINE {
        const auto factor = Floats<W>::load(factors + i);
        return if_greater(factor, 0.0F, Floats<W>::load(from + n * size + i) * factor, 0.0F);
      });
    });
  }
}

inline void drop(const Value<float>& x, const DropoutSite& site, const Draws& draws, const Output<float>& y) {
  if (draws.examples_per_mask() > 2 && x.is_plain() && !site.whole_channels && !y.ranges && !y.statistics)
    return drop_alike(x, site, draws, y);
  const Planes planes(x);
  const Index size = x.shape.plane_size(), examples_per_mask = draws.examples_per_mask();
  const auto gain = static_cast<float>(site.gain());
  std::vector<Mask> masks;
  for (Index n = 0; n < x.shape.batch(); n += examples_per_mask) masks.push_back(draws.mask(site, n));

  // Short planes are processed in groups, so that one mask cursor can run on from each plane to the next.
  const Index group = divide_up(stretch, size), groups = divide_up(planes.count(), group);
  for_each_plane(x.shape.batch(), groups, group * size, [&, size, gain]<int W>(Index n, Index g) MCDROP_INLINE {
    const Mask& mask = masks[n / examples_per_mask];
    Index next_channel = planes.channels()[g * group];
    MaskCursor<W> masked(mask, next_channel * size);
    for (Index k = g * group, last = std::min(k + group, planes.count()); k < last; ++k) {
      const Reader<W> in(planes(n, k));
      const Index channel = planes.channels()[k];
      const Floats<W> factor = site.whole_channels && !mask.keeps(channel) ? 0 : gain;
      if (std::exchange(next_channel, channel + 1) != channel) masked = {mask, channel * size};
      write_plane(y, n, k, size, [&](Index begin, Index count, float* out) MCDROP_INLINE {
        if (site.whole_channels)
          return generate<W>(out, count, [&](Index i) MCDROP_INLINE { return in(begin + i) * factor; });
        for_each_vector<W>(count, [&](Index i, Index lanes)
                                      MCDROP_INLINE { masked(in(begin + i) * factor, lanes).store(out + i, lanes); });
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
