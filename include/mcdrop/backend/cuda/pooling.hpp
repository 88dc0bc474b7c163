#pragma once

// Pooling. A gradient's threads each gather one position, so that none needs an atomic sum.

#include "mcdrop/backend/cuda/channel_runs.hpp"
#include "mcdrop/backend/cuda/statistics.hpp"

MCDROP_PORTABLE(
    cuda_pooling, namespace mcdrop::cuda {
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
        float divisor;  ///< What the sum over a window is divided by.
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
                             // A NaN wins, and stays, as in PyTorch.
                             if (winner >= 0 && (value <= best || !(std::abs(best) >= 0))) return;
                             best = value;
                             winner = i;
                           });
            if (winners.data) {
              winners.plane(in.example, in.rank)[o] = winner;
            } else {
              y.plane(in.example, in.rank)[o] = windows.maximum ? best : float(total) / windows.divisor;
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
            dx.plane(0, thread.plane)[i] = total / windows.divisor;
          });
        }
      };
    })

namespace mcdrop::cuda {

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
          float(pooling.divisor())};
}

inline void pool_windows(In x, const Pooling& pooling, const Shape& pooled, const Dense<float>& y,
                         const Dense<int>& winners = {}) {
  for (const ChannelRun& run : channel_runs(x)) {
    launch_on_runs(portable::cuda_pooling, grid_over(run, pooled, stencil_positions),
                   Pool{run, windows_of(pooling, x.shape, pooled), y, winners});
  }
}

/// `pool_windows` gives each window to one thread, which is slow for a global average, so that case is a reduction.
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
  launch_on_runs(portable::cuda_pooling, grid, PoolGradient{windows, winners, dense(dy), dense(dx)});
}

}  // namespace mcdrop::cuda
