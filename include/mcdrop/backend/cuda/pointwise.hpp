#pragma once

// Operations in which each output position reads the same position of its inputs.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "mcdrop/backend/cuda/channel_runs.hpp"
#include "mcdrop/backend/cuda/statistics.hpp"
#include "mcdrop/backend/cuda/tables.hpp"

MCDROP_PORTABLE(
    cuda_pointwise, namespace mcdrop::cuda {
      /// Writes the live channels side by side.
      struct Gather {
        ChannelRun x;
        Dense<float> y;

        void operator()(const Thread& thread) const {
          const Plane in = x[thread.plane];
          float* out = y.plane(in.example, in.rank);
          in.data ? thread.fill(out, [&](int i) { return in[i]; }) : thread.for_each([&](int i) { out[i] = 0; });
        }
      };

      /// y = x + base in the live channels of x. `base` may be y, or null for zero.
      struct Add {
        ChannelRun x;
        Dense<const float> base;
        Dense<float> y;

        void operator()(const Thread& thread) const {
          const Plane in = x[thread.plane];
          float* out = y.plane(in.example, in.channel);
          if (!base.data) return thread.fill(out, [&](int i) { return in[i]; });
          const float* other = base.plane(in.example, in.channel);
          thread.fill(out, [&](int i) { return in[i] + other[i]; });
        }
      };

      /// Writes a function of the live channels side by side.
      struct Activate {
        ChannelRun x;
        elementwise::Unary f;
        Dense<float> y;

        void operator()(const Thread& thread) const {
          const Plane in = x[thread.plane];
          float* out = y.plane(in.example, in.rank);
          thread.for_each([&](int i) { out[i] = f(in[i]); });
        }
      };

      /// Applies dropout to the examples of up to `capacity` draws.
      struct Drop {
        static constexpr int capacity = 56;

        struct Draw {
          const unsigned* steps;
          unsigned period, offset;
          Circle circle;

          bool keeps(unsigned unit) const { return circle.keeps(unit, steps[(unit + offset) % period]); }
        };

        ChannelRun x;
        Dense<float> y;
        int first_example;
        Divisor examples_per_draw;
        float gain;
        bool whole_channels;
        Draw draws[capacity];

        void operator()(const Thread& thread) const {
          const Plane in = x[first_example * x.channels.count + thread.plane];
          const Draw draw = draws[(in.example - first_example) / examples_per_draw];
          float* out = y.plane(in.example, in.rank);
          if (whole_channels) {
            if (!draw.keeps(in.channel)) return thread.for_each([&](int i) { out[i] = 0; });
            return thread.fill(out, [&](int i) { return gain * in[i]; });
          }
          thread.fill(out, [&](int i) {
            const float value = gain * in[i];
            return draw.keeps(unsigned(in.channel) * y.size + i) ? value : 0;
          });
        }
      };

      struct ReluGradient {
        ChannelRun x;
        float slope;
        Dense<const float> dy;
        Dense<float> dx;

        void operator()(const Thread& thread) const {
          const Plane in = x[thread.plane];
          const float* from = dy.plane(in.example, in.channel);
          thread.fill(dx.plane(in.example, in.channel), [&](int i) { return from[i] * (in[i] > 0 ? 1 : slope); });
        }
      };
    })

namespace mcdrop::cuda {

/// Writes the live channels of x to an array (examples, live + blanks, spatial axes...), with zeros in the blanks.
inline void gather(In x, const Dense<float>& y, Index blanks = 0) {
  for (const ChannelRun& run : channel_runs(x, blanks)) {
    launch_on_runs(portable::cuda_pointwise, grid_over(run, x.shape), Gather{run, y});
  }
}

/// If one term is plain, the launch for another term adds it too, which saves a launch.
inline void sum(std::span<const Value<float>> terms, Out y) {
  const auto plain = terms.size() > 1 ? std::ranges::find_if(terms, &Value<float>::is_plain) : terms.end();
  const float* so_far = plain == terms.end() ? nullptr : plain->data();
  for (auto term = terms.begin(); term != terms.end(); ++term) {
    if (term == plain) continue;
    if (so_far != y.data() && std::ssize(term->live()) < y.planes()) {
      so_far ? Memory::copy(so_far, y.data(), y.shape.size()) : Memory::zero(y.data(), y.shape.size());
    }
    for (const ChannelRun& run : channel_runs(*term)) {
      launch_on_runs(portable::cuda_pointwise, grid_over(run, y.shape),
                     Add{run, dense(so_far, y.planes(), y.shape), dense(y)});
    }
    so_far = y.data();
  }
  measure(y);
}

inline void activate(In x, const elementwise::Unary& f, Out y) {
  for (const ChannelRun& run : channel_runs(x)) {
    launch_on_runs(portable::cuda_pointwise, grid_over(run, x.shape, 4), Activate{run, f, dense(y)});
  }
}

/// The GPU's copy of a table of steps. The host's tables are never freed, so their addresses serve as keys.
inline Table<std::uint32_t> table_of(const Steps& steps) {
  return lasting<Tables<const std::uint32_t*, Table<std::uint32_t>>>().get(steps.table,
                                                                           std::span(steps.table, steps.period));
}

inline void drop(In x, const DropoutSite& site, const Draws& draws, Out y) {
  const Index each = draws.examples_per_mask(), per_launch = Drop::capacity * each;
  for (const ChannelRun& run : channel_runs(x)) {
    for (Index first = 0; first < x.shape.batch(); first += per_launch) {
      const Index examples = std::min(per_launch, x.shape.batch() - first);
      Drop body{run, dense(y), int(first), each, float(site.gain()), site.whole_channels, {}};
      std::vector<Table<std::uint32_t>> tables;
      for (Index k = 0; k * each < examples; ++k) {
        const Mask mask = draws.mask(site, first + k * each);
        const Steps& steps = mask.steps();
        tables.push_back(table_of(steps));
        body.draws[k] = {tables.back().data.get(), unsigned(steps.period), unsigned(steps.position(0)), mask.circle()};
      }
      launch_on_runs(portable::cuda_pointwise, grid_over(run, x.shape.with_batch(examples)), body);
    }
  }
  measure(y);
}

inline void relu_gradient(In x, float slope, In dy, Out dx) {
  for (const ChannelRun& run : channel_runs(x)) {
    launch_on_runs(portable::cuda_pointwise, grid_over(run, x.shape), ReluGradient{run, slope, dense(dy), dense(dx)});
  }
}

}  // namespace mcdrop::cuda
