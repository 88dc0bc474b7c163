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
      /// Copies the listed rows and columns of a weight (rows, columns, taps). Its grid has a plane for each row, and
      /// blank entries become zeros.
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

/// Adds the bias to a convolution's result, and writes y and its statistics. The result may already lie in y's array.
inline void finish(Value<float> biased, const float* bias, Out y) {
  biased.sources.front().norm = Norm<float>{.statistics = {}, .bias = borrowed(bias)};
  const bool writes = bias || biased.array() != y.buffer;
  if (y.statistics) {
    measure(biased, *y.statistics, writes ? dense(y) : Dense<float>{});
  } else if (writes) {
    gather(biased, dense(y));
  }
}

/// Convolves one dense array into another, without the bias.
inline void solve(In x, const Filter<const float>& filter, bool transposed, In y) {
  if (transposed) {
    solve({Direction::backward_data, y.shape, x.shape, filter.window}, {filter.weight, x.data(), y.array().get()});
  } else {
    solve({Direction::forward, x.shape, y.shape, filter.window}, {x.data(), filter.weight, y.array().get()});
  }
}

/// cuDNN's groups are all of one size, so none of their channels is skipped: those that are not live are zeros.
inline void convolve_groups(In x, const Filter<const float>& filter, bool transposed, Out y) {
  Value<float> input = x;
  if (!x.is_plain()) {
    const Output<float> copy{x.shape, all_channels(x.shape), Memory::allocate<float>(x.shape.size())};
    sum({&x, 1}, copy);
    input = copy.value();
  }
  const bool wants_all = y.planes() == y.shape.channels();
  const auto products = Value<float>::plain(y.shape, wants_all ? y.buffer : Memory::allocate<float>(y.shape.size()));
  solve(input, filter, transposed, products);
  finish(products.without([&](Index c) { return !std::ranges::binary_search(y.channels, c); }), filter.bias, y);
}

inline void convolve(In x, const Filter<const float>& filter, bool transposed, Out y) {
  if (y.planes() == 0) return;
  if (filter.window.groups > 1) return convolve_groups(x, filter, transposed, y);
  const Kept inputs{x.live(), x.shape.channels()}, outputs{y.channels, y.shape.channels()};
  const Shape from = x.shape.with_channels(inputs.padded()), to = y.shape.with_channels(outputs.padded());
  const auto array = outputs.padded() == y.planes() ? y.buffer : Memory::allocate<float>(to.size());
  if (inputs.count() == 0) {
    Memory::zero(array.get(), to.size());
  } else {
    const auto weight =
        transposed ? gathered_weight(filter, inputs, outputs) : gathered_weight(filter, outputs, inputs);
    solve(Value<float>::plain(from, gathered_input(x, inputs)), {filter.window, weight.get()}, transposed,
          Value<float>::plain(to, array));
  }
  auto products = Value<float>::stored(y.shape, array, y.channels);
  products.sources.front().planes = outputs.padded();
  finish(std::move(products), filter.bias, y);
}

inline void convolve_filter_gradient(In x, In dy, const Filter<float>& gradient) {
  const auto input = gathered_input(x, {x.live(), x.shape.channels()});
  solve({Direction::backward_filter, x.shape, dy.shape, gradient.window}, {input.get(), dy.data(), gradient.weight});
  if (gradient.bias) summarise(dy, Scope::batch, Summary::sums, gradient.bias, nullptr);
}

}  // namespace mcdrop::cuda
