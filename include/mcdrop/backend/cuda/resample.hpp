#pragma once

// Pooling and resizing. A gradient's threads each gather one position, so that none needs an atomic sum.

#include <algorithm>
#include <tuple>
#include <vector>

#include "mcdrop/backend/cuda/channel_runs.hpp"
#include "mcdrop/backend/cuda/device.hpp"
#include "mcdrop/backend/cuda/statistics.hpp"

MCDROP_PORTABLE(
    cuda_resample, namespace mcdrop::cuda {
      struct Point {
        int z, y, x;
      };

      /// The positions of a plane.
      struct Box {
        Divisor height, width;

        Point point(int index) const { return {index / width / height, index / width % height, index % width}; }
        int index(int z, int y, int x) const { return (z * height.value + y) * width.value + x; }
      };

      struct Range {
        int begin, end;
      };

      template <class Visit>
      void for_each_index(const Box& box, const Range& depth, const Range& height, const Range& width, Visit visit) {
        for (int z = depth.begin; z < depth.end; ++z) {
          for (int y = height.begin; y < height.end; ++y) {
            for (int x = width.begin; x < width.end; ++x) visit(box.index(z, y, x));
          }
        }
      }

      /// A window that slides along one axis.
      struct Slide {
        int inputs, outputs, kernel, padding;
        Divisor stride;

        Range read_by(int output) const {
          const int start = output * stride.value - padding;
          return {greater(start, 0), lesser(start + kernel, inputs)};
        }

        Range readers_of(int input) const {
          const int earliest = greater(input + padding - kernel + 1, 0);
          return {(earliest + stride.value - 1) / stride, lesser((input + padding) / stride + 1, outputs)};
        }
      };

      struct Windows {
        Box input, output;
        Slide z, y, x;
        bool maximum;
        float share;  ///< The weight of each input in an average.
      };

      /// Writes y; or, if `winners` is given, where each maximum lies.
      struct Pool {
        ChannelRun x;
        Windows windows;
        Dense<float> y;
        Dense<int> winners;

        void operator()(const Thread& thread) const {
          const Plane in = x[thread.plane];
          thread.for_each([&](int o) {
            const Point at = windows.output.point(o);
            double total = 0;
            float best = 0;
            int winner = -1;
            for_each_index(windows.input, windows.z.read_by(at.z), windows.y.read_by(at.y), windows.x.read_by(at.x),
                           [&](int i) {
                             const float value = in[i];
                             total += value;
                             if (winner >= 0 && !(value > best)) return;
                             best = value;
                             winner = i;
                           });
            if (winners.data) {
              winners.plane(in.example, in.rank)[o] = winner;
            } else {
              y.plane(in.example, in.rank)[o] = windows.maximum ? best : windows.share * float(total);
            }
          });
        }
      };

      struct PoolGradient {
        Windows windows;
        Dense<int> winners;
        Dense<const float> dy;
        Dense<float> dx;

        void operator()(const Thread& thread) const {
          const float* from = dy.plane(0, thread.plane);
          thread.for_each([&](int i) {
            const Point at = windows.input.point(i);
            float total = 0;
            for_each_index(windows.output, windows.z.readers_of(at.z), windows.y.readers_of(at.y),
                           windows.x.readers_of(at.x), [&](int o) {
                             if (!windows.maximum || winners.plane(0, thread.plane)[o] == i) total += from[o];
                           });
            dx.plane(0, thread.plane)[i] = windows.maximum ? total : windows.share * total;
          });
        }
      };

      struct alignas(8) Term {
        int index;
        float weight;
      };

      /// A sparse matrix, whose rows are filled up to one width with terms of weight 0.
      struct Sparse {
        const Term* terms;
        int width;

        /// The weighted sum of value(index) over a row.
        template <class Read>
        float mix(int row, Read value) const {
          float total = 0;
          for (int k = 0; k < width; ++k) {
            const Term term = terms[row * width + k];
            if (term.weight != 0) total += term.weight * value(term.index);
          }
          return total;
        }
      };

      /// Multiplies along each axis by a matrix. Resizing is such a map, and so is its gradient.
      struct Resample {
        ChannelRun x;
        Box input, output;
        Sparse depth, height, width;
        Dense<float> y;

        void operator()(const Thread& thread) const {
          const Plane in = x[thread.plane];
          thread.for_each([&](int o) {
            const Point at = output.point(o);
            y.plane(in.example, in.rank)[o] = depth.mix(at.z, [&](int k) {
              return height.mix(
                  at.y, [&](int j) { return width.mix(at.x, [&](int i) { return in[input.index(k, j, i)]; }); });
            });
          });
        }
      };
    })

namespace mcdrop::cuda {

/// Positions for each thread, in kernels that read several for each.
inline constexpr Index stencil_positions = 4;

inline Box box_of(const Shape& shape) { return {shape.extent()[1], shape.extent()[2]}; }

inline Windows windows_of(const Pooling& pooling, const Shape& x, const Shape& y) {
  const Window& window = pooling.window;
  const auto slide = [&](int axis) {
    return Slide{int(x.extent()[axis]), int(y.extent()[axis]), int(window.kernel[axis]), int(window.padding[axis]),
                 window.stride[axis]};
  };
  return {box_of(x),
          box_of(y),
          slide(0),
          slide(1),
          slide(2),
          pooling.reduction == Reduction::maximum,
          1 / float(volume(window.kernel))};
}

inline void pool_windows(In x, const Pooling& pooling, const Shape& pooled, const Dense<float>& y,
                         const Dense<int>& winners = {}) {
  for (const ChannelRun& run : channel_runs(x)) {
    launch_on_runs(portable::cuda_resample, grid_over(run, pooled, stencil_positions),
                   Pool{run, windows_of(pooling, x.shape, pooled), y, winners});
  }
}

/// One thread takes a whole window, which would be slow for the mean of a whole plane.
inline void pool(In x, const Pooling& pooling, Out y) {
  const bool global = pooling.window.kernel == x.shape.extent() && pooling.window.padding == Extent{};
  if (global && pooling.reduction == Reduction::average && y.planes() == y.shape.channels()) {
    summarise(x, Scope::example, Summary::means, y.data(), nullptr);
  } else {
    pool_windows(x, pooling, y.shape, dense(y));
  }
}

inline void pool_gradient(In x, const Pooling& pooling, In dy, Out dx) {
  const Windows windows = windows_of(pooling, x.shape, dy.shape);
  const auto buffer = Memory::allocate<int>(windows.maximum ? dy.shape.size() : 0);
  const Dense<int> winners = dense(buffer.get(), dy.shape.channels(), dy.shape);
  if (windows.maximum) pool_windows(x, pooling, dy.shape, {}, winners);
  const Grid grid = make_grid(x.shape.batch() * x.shape.channels(), x.shape.plane_size(), stencil_positions);
  launch_on_runs(portable::cuda_resample, grid, PoolGradient{windows, winners, dense(dy), dense(dx)});
}

/// The matrix that takes `from` samples to `to`, or its transpose.
inline Sparse interpolation_matrix(Interpolation method, Index from, Index to, bool transposed) {
  const Index height = transposed ? from : to;
  const auto make = [&] {
    std::vector<std::vector<Term>> rows(height);
    const auto add = [&](Index output, Index input, float weight) {
      if (weight != 0) rows[transposed ? input : output].push_back({int(transposed ? output : input), weight});
    };
    for (Index output = 0; const Tap<float>& tap : interpolation_taps<float>(method, from, to)) {
      add(output, tap.low, 1 - tap.weight);
      add(output++, tap.high, tap.weight);
    }
    std::size_t width = 0;
    for (const auto& row : rows) width = std::max(width, row.size());
    std::vector<Term> terms(height * width);
    for (Index row = 0; row < height; ++row) std::ranges::copy(rows[row], &terms[row * width]);
    return terms;
  };
  using Key = std::tuple<Interpolation, Index, Index, bool>;
  const auto& table = lasting<Tables<Key, Term>>().get({method, from, to, transposed}, make);
  return {table.data.get(), int(table.size / height)};
}

/// Resizes x to y; or, if `transposed`, takes x as the gradient of a resized y.
inline void resample(In x, Interpolation method, bool transposed, Out y) {
  const Extent from = (transposed ? y.shape : x.shape).extent(), to = (transposed ? x.shape : y.shape).extent();
  const auto matrix = [&](int axis) { return interpolation_matrix(method, from[axis], to[axis], transposed); };
  for (const ChannelRun& run : channel_runs(x)) {
    launch_on_runs(portable::cuda_resample, grid_over(run, y.shape, stencil_positions),
                   Resample{run, box_of(x.shape), box_of(y.shape), matrix(0), matrix(1), matrix(2), dense(y)});
  }
}

}  // namespace mcdrop::cuda
