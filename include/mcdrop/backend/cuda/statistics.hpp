#pragma once

// Sums over channels, in two launches: one leaves a partial sum for each group, and the next adds those up. They are
// taken in double, where a mean far above the spread does no harm.

#include <memory>

#include "mcdrop/backend/cuda/channel_runs.hpp"

MCDROP_PORTABLE(
    cuda_statistics, namespace mcdrop::cuda {
      /// An array (entries of a run, examples, parts). So the terms of a total lie together, for either scope.
      struct Partials {
        Sums* data;
        int examples, parts;

        void store(const ChannelRun& x, const Thread& thread, const Sums& sums) const {
          const int example = thread.plane / x.channels.length, entry = thread.plane % x.channels.length;
          data[(entry * examples + example) * parts + thread.part] = sums;
        }
      };

      /// The sums of x and of its square. On the way, it writes x to `copy`, unless that is null.
      struct SumPowers {
        ChannelRun x;
        Dense<float> copy;
        Partials partials;

        Sums sums(const Thread& thread) const {
          const Plane in = x[thread.plane];
          float* out = copy.data ? copy.plane(in.example, in.rank) : nullptr;
          Sums total{};
          thread.stream([&](int i) { return in[i]; },
                        [&](int i, float value) {
                          if (out) out[i] = value;
                          total += {value, double(value) * value};
                        });
          return total;
        }

        void store(const Thread& thread, const Sums& total) const { partials.store(x, thread, total); }
      };

      /// The sums of dy and of dy * z.
      struct SumGradients {
        ChannelRun z;
        Dense<const float> dy;
        Partials partials;

        Sums sums(const Thread& thread) const {
          const Plane in = z[thread.plane];
          const float* from = dy.plane(in.example, in.channel);
          return thread.total([&](int i) -> Sums { return {from[i], from[i] * in[i]}; });
        }

        void store(const Thread& thread, const Sums& total) const { partials.store(z, thread, total); }
      };

      /// Adds up partial sums. A row is an example, or the whole batch.
      struct Totals {
        const Sums* partials;
        int terms;
        Divisor rows;
        List channels;
        int channel_offset, channel_count;
        double scale;
        bool central;           ///< The second total becomes a variance about the first.
        float *first, *second;  ///< (rows, channels), or null.

        Sums sums(const Thread& thread) const {
          return thread.total([&](int i) { return partials[thread.plane * terms + i]; });
        }

        void store(const Thread& thread, const Sums& total) const {
          const int index = thread.plane % rows * channel_count + channel_offset + channels[thread.plane / rows];
          const double a = scale * total.first, b = scale * total.second;
          if (first) first[index] = float(a);
          if (second) second[index] = float(central ? (b < a * a ? 0 : b - a * a) : b);
        }
      };

      /// dx = weight / deviation * (dy - mean(dy) - z * mean(dy * z)). Null means count as zero.
      struct NormGradient {
        ChannelRun z;
        const float *weight, *mean_dy, *mean_dy_z;
        Dense<const float> dy;
        Dense<float> dx;

        void operator()(const Thread& thread) const {
          const Plane in = z[thread.plane];
          const int index = in.example * z.statistics_stride + in.channel;
          const float scale = in.scale * (weight ? weight[in.channel] : 1);
          const float a = mean_dy ? mean_dy[index] : 0, b = mean_dy_z ? mean_dy_z[index] : 0;
          const float* from = dy.plane(in.example, in.channel);
          thread.fill(dx.plane(in.example, in.channel), [&](int i) { return scale * (from[i] - a - in[i] * b); });
        }
      };
    })

namespace mcdrop::cuda {

/// What becomes of the two sums: they stay, become means, or become a mean and a variance.
enum class Summary { sums, means, moments };

/// The partial sums of one run.
class ChannelSums {
 public:
  /// Launches Body{run, array, partials}.
  template <class Body, class T>
  static ChannelSums take(const ChannelRun& run, const Shape& shape, const Dense<T>& array) {
    ChannelSums sums(run, shape);
    const Partials partials{sums.partials_.get(), int(shape.batch()), sums.grid_.parts.value};
    launch_on_runs(portable::cuda_statistics, sums.grid_, Body{run, array, partials});
    return sums;
  }

  void write(Scope scope, Summary summary, float* first, float* second) const {
    const Index rows = scope == Scope::example ? shape_.batch() : 1, examples = shape_.batch() / rows;
    const Index terms = examples * grid_.parts.value;
    const double scale = summary == Summary::sums ? 1 : 1 / static_cast<double>(examples * shape_.plane_size());
    launch_on_runs(portable::cuda_statistics, make_grid(run_.channels.count * rows, terms, terms),
                   Totals{partials_.get(), int(terms), rows, run_.channels, run_.channel_offset, int(shape_.channels()),
                          scale, summary == Summary::moments, first, second});
  }

 private:
  ChannelSums(const ChannelRun& run, const Shape& shape)
      : run_(run),
        shape_(shape),
        grid_(grid_over(run, shape, 32)),
        partials_(Memory::allocate<Sums>(group_count(grid_))) {}

  ChannelRun run_;
  Shape shape_;
  Grid grid_;
  std::shared_ptr<Sums> partials_;
};

/// Summarises the values and the squares of each live channel, and writes the values to `copy` if that is given.
inline void summarise(In x, Scope scope, Summary summary, float* first, float* second, const Dense<float>& copy = {}) {
  for (const ChannelRun& run : channel_runs(x)) {
    ChannelSums::take<SumPowers>(run, x.shape, copy).write(scope, summary, first, second);
  }
}

inline void measure(In x, const Statistics<float>& statistics, const Dense<float>& copy = {}) {
  summarise(x, statistics.scope, Summary::moments, statistics.mean.get(), statistics.variance.get(), copy);
}

/// Takes the statistics of an output that has been written, if it asks for them.
inline void measure(Out y) {
  if (y.statistics) measure(y.value(), *y.statistics);
}

inline void average(In x, float* result) {
  summarise(Value<float>::plain({1, 1, x.shape.size()}, borrowed(x.data())), Scope::batch, Summary::means, result,
            nullptr);
}

inline void norm_gradient(In x, const Norm<float>& norm, bool own_statistics, In dy, Out dx, float* weight,
                          float* bias) {
  auto standardised = Value<float>::plain(x.shape, borrowed(x.data()));
  standardised.sources.front().norm = {norm.statistics, norm.epsilon};
  const ChannelRun z = channel_runs(standardised).front();
  const auto sums = ChannelSums::take<SumGradients>(z, x.shape, dense(dy));
  if (weight || bias) sums.write(Scope::batch, Summary::sums, bias, weight);

  const Index count = own_statistics ? norm.statistics.rows(x.shape.batch()) * x.shape.channels() : 0;
  const auto mean_dy = Memory::allocate<float>(count), mean_dy_z = Memory::allocate<float>(count);
  if (own_statistics) sums.write(norm.statistics.scope, Summary::means, mean_dy.get(), mean_dy_z.get());
  launch_on_runs(portable::cuda_statistics, grid_over(z, x.shape),
                 NormGradient{z, norm.weight.get(), mean_dy.get(), mean_dy_z.get(), dense(dy), dense(dx)});
}

}  // namespace mcdrop::cuda
