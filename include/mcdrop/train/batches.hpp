#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "mcdrop/core/random.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

template <class T>
struct Batch {
  Tensor<T> input, target;
};

/// The data of a training, as a function of the position in it. It may read, or simulate, each batch on demand.
template <class T>
struct Batches {
  Index count = 0;  ///< The number of batches in each epoch.
  std::function<Batch<T>(Index epoch, Index step)> at{};
  /// For data that is read from files: `at` is called for the next batch, on another thread, while this one is learned.
  /// It is never called twice at once.
  bool read_ahead = false;
};

namespace detail {

/// The examples of each batch of an epoch, in a random order. A batch holds examples of one shape.
inline std::vector<std::vector<Index>> deal(const std::vector<Shape>& shapes, Index batch_size, Random random) {
  std::vector<std::vector<Index>> batches;
  std::map<std::vector<Index>, std::size_t> filling;
  for (const Index example : random.permutation(std::ssize(shapes))) {
    const auto dims = shapes[example].dims();
    const auto [open, is_new] = filling.try_emplace({dims.begin(), dims.end()}, batches.size());
    if (is_new) batches.emplace_back();
    batches[open->second].push_back(example);
    if (std::ssize(batches[open->second]) == batch_size) filling.erase(open);
  }
  return batches;
}

/// Copies one example into row `row` of a tensor of `rows` examples, which the first one creates.
template <class T>
void stack(const Tensor<T>& example, Index row, Index rows, Tensor<T>& batch) {
  if (row == 0) batch = Tensor<T>(example.shape().with_batch(rows));
  if (example.shape() != batch.shape().with_batch(1)) {
    fail<ShapeError>("batch: expected an example of shape ", batch.shape().with_batch(1), ", got ", example.shape());
  }
  std::ranges::copy(example.values(), batch.example(row).begin());
}

}  // namespace detail

/// Every example once in each epoch, in a new order. `example(i)` gives a batch of one, whose input has `shapes[i]`.
template <class Example>
auto shuffled_batches(std::vector<Shape> shapes, Example example, Index batch_size, std::uint64_t seed) {
  using T = typename decltype(example(Index{}).input)::Scalar;
  if (batch_size < 1) fail<ArgumentError>("expected a batch size of at least 1, got ", batch_size);
  const Random random(seed, Purpose::shuffling);
  auto order = detail::deal(shapes, batch_size, random.fork(0));
  const Index count = std::ssize(order);
  return Batches<T>{count, [=, shapes = std::move(shapes), example = std::move(example), order = std::move(order),
                            dealt = Index{0}](Index epoch, Index step) mutable {
                      if (std::exchange(dealt, epoch) != epoch)
                        order = detail::deal(shapes, batch_size, random.fork(epoch));
                      const auto& members = order.at(step);
                      Batch<T> batch;
                      for (Index row = 0; row < std::ssize(members); ++row) {
                        const Batch<T> one = example(members[row]);
                        detail::stack(one.input, row, std::ssize(members), batch.input);
                        detail::stack(one.target, row, std::ssize(members), batch.target);
                      }
                      return batch;
                    }};
}

/// The same for examples that lie along the first axis of two tensors.
template <class T>
Batches<T> shuffled_batches(Tensor<T> inputs, Tensor<T> targets, Index batch_size, std::uint64_t seed = 0) {
  if (inputs.shape().batch() != targets.shape().batch()) {
    fail<ShapeError>("expected as many targets as inputs, got shapes ", targets.shape(), " and ", inputs.shape());
  }
  std::vector<Shape> shapes(inputs.shape().batch(), inputs.shape().with_batch(1));
  auto example = [inputs = std::move(inputs), targets = std::move(targets)](Index i) {
    return Batch<T>{{inputs.shape().with_batch(1), inputs.example(i)},
                    {targets.shape().with_batch(1), targets.example(i)}};
  };
  return shuffled_batches(std::move(shapes), std::move(example), batch_size, seed);
}

}  // namespace mcdrop
