#pragma once

// cuDNN and cuBLAS take dense arrays. So the live channels and their weights are gathered first, with the pending
// steps applied; and one kernel afterwards adds the bias and takes the statistics.

#include <algorithm>
#include <bit>
#include <memory>

#include "mcdrop/backend/cuda/cublas.hpp"
#include "mcdrop/backend/cuda/cudnn.hpp"
#include "mcdrop/backend/cuda/pointwise.hpp"
#include "mcdrop/backend/cuda/statistics.hpp"

MCDROP_PORTABLE(
    cuda_convolution, namespace mcdrop::cuda {
      /// Between arrays (rows, columns, taps). Its grid has a plane for each row, and blanks become zeros.
      struct GatherWeights {
        Dense<const float> from;
        List rows, columns;
        Divisor taps;
        Dense<float> to;

        void operator()(const Thread& thread) const {
          const int row = thread.plane;
          thread.fill(to.plane(rows.start + row, columns.start), [&](int i) {
            const int column = i / taps;
            return rows.blank(row) || columns.blank(column) ? 0 : from.plane(rows[row], columns[column])[i % taps];
          });
        }
      };
    })

namespace mcdrop::cuda {

/// The kept ones among a layer's channels.
struct Kept {
  Channels channels;
  Index all;

  Index count() const { return std::ssize(channels); }

  /// The count with blanks. Multiples of 8 suit tensor cores, and leave few shapes to choose an algorithm for.
  Index padded() const {
    const auto coarse = static_cast<Index>(std::bit_floor(channels.size()) / 8);
    return std::min(round_up(count(), std::max<Index>(coarse, 8)), all);
  }

  std::vector<List> lists() const { return stretches(channels, is_consecutive(channels), padded() - count()); }
};

inline std::shared_ptr<float> gathered_input(In x, const Kept& live) {
  if (x.is_plain()) return borrowed(x.data());
  auto array = Memory::allocate<float>(x.shape.with_channels(live.padded()).size());
  gather(x, dense(array.get(), live.padded(), x.shape), live.padded() - live.count());
  return array;
}

inline std::shared_ptr<float> gathered_weight(const Filter<const float>& filter, const Kept& rows,
                                              const Kept& columns) {
  if (rows.count() == rows.all && columns.count() == columns.all) return borrowed(filter.weight);
  const int taps = int(volume(filter.window.kernel));
  auto array = Memory::allocate<float>(rows.padded() * columns.padded() * taps);
  const Dense<const float> from{filter.weight, int(columns.all), taps};
  const Dense<float> to{array.get(), int(columns.padded()), taps};
  for (const List& some_rows : rows.lists()) {
    for (const List& some_columns : columns.lists()) {
      const Grid grid = make_grid(some_rows.length.value, some_columns.length.value * taps, 4);
      launch_on_runs(portable::cuda_convolution, grid, GatherWeights{from, some_rows, some_columns, taps, to});
    }
  }
  return array;
}

inline void solve(const DenseConvolution& problem, const Operands& arrays) {
  problem.is_linear_layer() ? lasting<Cublas>().solve(problem, arrays) : lasting<Cudnn>().solve(problem, arrays);
}

/// Makes y, and its statistics, of an array with `planes` for each example. That may be y's own.
inline void finish(const std::shared_ptr<float>& products, Index planes, const float* bias, Out y) {
  auto biased = Value<float>::stored(y.shape, products, y.channels);
  biased.sources.front().planes = planes;
  biased.sources.front().norm = Norm<float>{.statistics = {}, .bias = bias};
  const bool writes = bias || products != y.buffer;
  if (y.statistics) {
    measure(biased, *y.statistics, writes ? dense(y) : Dense<float>{});
  } else if (writes) {
    gather(biased, dense(y));
  }
}

inline void convolve(In x, const Filter<const float>& filter, bool transposed, Out y) {
  if (y.planes() == 0) return;
  const Kept inputs{x.live(), x.shape.channels()}, outputs{y.channels, y.shape.channels()};
  const Shape from = x.shape.with_channels(inputs.padded()), to = y.shape.with_channels(outputs.padded());
  const auto products = outputs.padded() == y.planes() ? y.buffer : Memory::allocate<float>(to.size());
  if (inputs.count() == 0) {
    Memory::zero(products.get(), to.size());
  } else if (const auto input = gathered_input(x, inputs); transposed) {
    solve({Direction::backward_data, to, from, filter.window},
          {gathered_weight(filter, inputs, outputs).get(), input.get(), products.get()});
  } else {
    solve({Direction::forward, from, to, filter.window},
          {input.get(), gathered_weight(filter, outputs, inputs).get(), products.get()});
  }
  finish(products, outputs.padded(), filter.bias, y);
}

inline void convolve_filter_gradient(In x, In dy, const Filter<float>& gradient) {
  const auto input = gathered_input(x, {x.live(), x.shape.channels()});
  solve({Direction::backward_filter, x.shape, dy.shape, gradient.window}, {input.get(), dy.data(), gradient.weight});
  if (gradient.bias) summarise(dy, Scope::batch, Summary::sums, gradient.bias, nullptr);
}

}  // namespace mcdrop::cuda
