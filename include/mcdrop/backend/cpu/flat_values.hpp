#pragma once

// Values with no spatial axes, as linear layers have. Their planes are single numbers, so the kernels that work plane
// by plane get them rearranged: each example's features as one plane, or each feature's examples.

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/pointwise.hpp"
#include "mcdrop/backend/cpu/statistics.hpp"
#include "mcdrop/backend/cpu/transpose.hpp"

namespace mcdrop::cpu::flat {

inline bool applies(const Shape& shape) { return shape.rank() == 2; }

/// Adds a source to rows of `channels` floats.
inline void add_source(const Source<float>& source, Index examples, Index channels, float* to) {
  struct Stretch {
    Index first, count;  // A run of live channels that are adjacent in both the source and the result.
  };
  const auto& live = source.live;
  const Index count = std::ssize(live), pitch = count + max_width;
  if (count < 4) {  // A vector would span several rows, and each would wait for the last one's store.
    for (const auto& [channel, plane] : live) {
      const auto pending = host::pending_steps(source, 0, channel);
      for (Index n = 0; n < examples; ++n)
        to[n * channels + source.offset + channel] += pending(source.data.get()[n * source.planes + plane]);
    }
    return;
  }
  std::vector<Stretch> runs;
  std::vector<float> steps(4 * pitch);  // Four rows: scales, shifts, slopes and floor_under(slope).
  for (Index i = 0; i < count; ++i) {
    if (i == 0 || live[i].channel != live[i - 1].channel + 1) runs.push_back({i, 0});
    ++runs.back().count;
    const auto pending = host::pending_steps(source, 0, live[i].channel);
    steps[i] = pending.scale;
    steps[pitch + i] = pending.shift;
    steps[2 * pitch + i] = pending.slope;
    steps[3 * pitch + i] = floor_under(pending.slope);
  }
  for_each_plane(examples, std::ssize(runs), count, [&]<int W>(Index n, Index r) MCDROP_INLINE {
    using F = Floats<W>;
    const float* from = source.data.get() + n * source.planes + live[runs[r].first].plane;
    const float *scale = &steps[runs[r].first], *shift = scale + pitch, *slope = shift + pitch;
    float* out = to + n * channels + source.offset + live[runs[r].first].channel;
    generate<W>(out, runs[r].count, [&](Index i) MCDROP_INLINE {
      const F y = mul_add(F::load(from + i), F::load(scale + i), F::load(shift + i));
      return F::load(out + i) + if_greater(y, 0.0F, y, max(F::load(slope + pitch + i), y) * F::load(slope + i));
    });
  });
}

inline void sum(std::span<const Value<float>> terms, const Output<float>& y) {
  std::fill_n(y.data(), y.shape.size(), 0.0F);
  for (const auto& term : terms) {
    const Value<float> settled = unmasked(term);
    for (const auto& source : settled.sources) add_source(source, y.shape.batch(), y.shape.channels(), y.data());
  }
}

/// `data` as (examples, 1, features).
inline Output<float> as_rows(const Shape& shape, const float* data) {
  return borrowed_output({shape.batch(), 1, shape.channels()}, data);
}

/// x as (examples, 1, features), made plain in `spare` if it is a view.
inline Value<float> rows_of(const Value<float>& x, float* spare) {
  if (x.is_plain()) return as_rows(x.shape, x.data()).value();
  flat::sum(std::span(&x, 1), {x.shape, {}, borrowed(spare)});
  return as_rows(x.shape, spare).value();
}

/// The stored features of x, which has one source, as (1, features, examples) in the scratch that `Tag` names.
template <class Tag>
Value<float> columns_of(const Value<float>& x) {
  Value<float> columns{{1, x.shape.channels(), x.shape.batch()}, x.sources};
  Source<float>& source = columns.sources.front();
  float* data = scratch<Tag>(x.shape.size());
  transpose({source.data.get(), source.planes}, x.shape.batch(), source.planes, {data, x.shape.batch()});
  source.data = borrowed(data);
  return columns;
}

inline void drop(const Value<float>& x, const DropoutSite& site, const Draws& draws, const Output<float>& y) {
  if (y.planes() < x.shape.channels()) return cpu::drop(x, site, draws, y);
  cpu::drop(rows_of(x, y.data()), {site.number, site.rate, false}, draws, as_rows(y.shape, y.data()));
}

inline void relu_gradient(const Value<float>& x, float slope, const Value<float>& dy, const Output<float>& dx) {
  cpu::relu_gradient(rows_of(x, dx.data()), slope, rows_of(dy, nullptr), as_rows(dx.shape, dx.data()));
}

inline void norm_gradient(const Value<float>& x, const Norm<float>& norm, bool own_statistics, const Value<float>& dy,
                          const Output<float>& dx, float* weight_gradient, float* bias_gradient) {
  const auto gradient = columns_of<struct Gradient>(dy);
  cpu::norm_gradient(columns_of<struct Input>(x), norm, own_statistics, gradient,
                     borrowed_output(gradient.shape, gradient.data()), weight_gradient, bias_gradient);
  transpose({gradient.data(), x.shape.batch()}, x.shape.channels(), x.shape.batch(), {dx.data(), x.shape.channels()});
}

}  // namespace mcdrop::cpu::flat
