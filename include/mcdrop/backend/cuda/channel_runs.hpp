#pragma once

// A value as kernels read it: in runs of channels, each small enough to be a kernel's argument.

#include <algorithm>
#include <cmath>
#include <vector>

#include "mcdrop/backend/cuda/declaration.hpp"

MCDROP_PORTABLE(
    cuda_channel_runs, namespace mcdrop::cuda {
      /// Part of a list of numbers: either any count of consecutive ones, or up to `capacity` arbitrary ones.
      struct List {
        static constexpr int capacity = 256;

        int start;       ///< Where this stretch starts in the whole list.
        int count;       ///< How many numbers it holds.
        Divisor length;  ///< The count, with the blank entries that follow the numbers.
        bool consecutive;
        int numbers[capacity];

        bool blank(int entry) const { return entry >= count; }
        int operator[](int entry) const { return consecutive ? numbers[0] + entry : numbers[entry]; }
      };

      /// A dense array (examples, planes, size).
      template <class T>
      struct Dense {
        T* data;
        int planes, size;

        T* plane(int example, int index) const { return data + (example * planes + index) * size; }
      };

      /// One channel of one example, with its pending steps applied as it is read. A blank one has no data.
      struct Plane {
        int example, entry;
        int channel, rank;  ///< In the whole value: its number, and its place among the live ones.
        const float* data;
        float mean, scale, shift, slope;

        float operator[](int i) const {
          const float y = scale * (data[i] - mean) + shift;
          return y > 0 ? y : slope == 0 && y < 0 ? 0 : slope * y;
        }
      };

      /// Some live channels of one source. Its planes are numbered by example, and then by entry in the lists.
      struct ChannelRun {
        Dense<const float> stored;
        List channels, planes;
        int channel_offset, rank_offset;
        const float *mean, *variance, *weight, *bias;  ///< Of the pending norm. Each may be null.
        const float* slopes;                           ///< If this is set, it takes the place of `slope`.
        int statistics_stride, slope_stride;  ///< From one example to the next, and from one channel to the next.
        float epsilon, slope, gain;

        Plane operator[](int number) const {
          const int example = number / channels.length, entry = number % channels.length;
          Plane plane{example, entry, 0, rank_offset + channels.start + entry, nullptr, 0, gain, 0, slope};
          if (channels.blank(entry)) return plane;
          const int channel = channels[entry];
          plane.channel = channel_offset + channel;
          plane.data = stored.plane(example, planes[entry]);
          if (mean) {
            plane.mean = mean[example * statistics_stride + channel];
            plane.scale /= std::sqrt(variance[example * statistics_stride + channel] + epsilon);
          }
          if (weight) plane.scale *= weight[channel];
          if (bias) plane.shift = gain * bias[channel];
          if (slopes) plane.slope = slopes[channel * slope_stride];
          return plane;
        }
      };
    })

namespace mcdrop::cuda {

using In = Cuda::In;
using Out = Cuda::Out;

template <class T>
Dense<T> dense(T* data, Index planes, const Shape& shape) {
  return {data, int(planes), int(shape.plane_size())};
}
inline Dense<float> dense(Out y) { return dense(y.data(), y.planes(), y.shape); }
inline Dense<const float> dense(In plain) { return dense(plain.data(), plain.shape.channels(), plain.shape); }

/// Whether ascending numbers have no gap.
inline bool is_consecutive(const Channels& numbers) {
  return numbers.back() - numbers.front() + 1 == std::ssize(numbers);
}

/// Splits a non-empty list into `List`s, and appends `blanks` blank entries to the last.
inline std::vector<List> stretches(const Channels& numbers, bool consecutive, Index blanks = 0) {
  const Index total = std::ssize(numbers), most = consecutive ? total : List::capacity;
  std::vector<List> lists;
  for (Index start = 0; start < total; start += most) {
    const Index count = std::min(most, total - start), length = count + (start + count == total ? blanks : 0);
    List& list = lists.emplace_back(List{int(start), int(count), length, consecutive, {}});
    std::copy_n(numbers.begin() + start, consecutive ? 1 : count, list.numbers);
  }
  return lists;
}

/// The live channels of x in order, and then `blanks` of zeros.
inline std::vector<ChannelRun> channel_runs(In x, Index blanks = 0) {
  std::vector<ChannelRun> result;
  Index rank = 0, live = 0;
  for (const Source<float>& source : x.sources) live += std::ssize(source.live);
  for (const Source<float>& source : x.sources) {
    const Index count = std::ssize(source.live);
    if (count == 0) continue;
    Channels channels(count), planes(count);
    std::ranges::transform(source.live, channels.begin(), &Source<float>::Live::channel);
    std::ranges::transform(source.live, planes.begin(), &Source<float>::Live::plane);
    const bool consecutive = is_consecutive(channels) && is_consecutive(planes);
    const auto channel_lists = stretches(channels, consecutive, rank + count == live ? blanks : 0);
    const auto plane_lists = stretches(planes, consecutive);
    const Norm<float> norm = source.norm.value_or(Norm<float>{});
    for (std::size_t i = 0; i < channel_lists.size(); ++i) {
      result.push_back({.stored = dense<const float>(source.data.get(), source.planes, x.shape),
                        .channels = channel_lists[i],
                        .planes = plane_lists[i],
                        .channel_offset = int(source.offset),
                        .rank_offset = int(rank),
                        .mean = norm.statistics.mean.get(),
                        .variance = norm.statistics.variance.get(),
                        .weight = norm.weight.get(),
                        .bias = norm.bias.get(),
                        .slopes = source.slopes.get(),
                        .statistics_stride = int(norm.statistics.index(1, 0)),
                        .slope_stride = int(source.slope_stride),
                        .epsilon = norm.epsilon,
                        .slope = source.slope,
                        .gain = source.gain});
    }
    rank += count;
  }
  return result;
}

/// A grid over a run's planes, with the examples and the plane size of `shape`.
inline Grid grid_over(const ChannelRun& run, const Shape& shape, Index each = 8) {
  return make_grid(shape.batch() * run.channels.length.value, shape.plane_size(), each);
}

/// Launches a body that reads runs of channels.
template <class Body>
void launch_on_runs(std::string_view source, const Grid& grid, const Body& body) {
  static const std::string sources = text(portable::cuda_channel_runs, '\n', source);
  launch(sources, grid, body);
}

}  // namespace mcdrop::cuda
