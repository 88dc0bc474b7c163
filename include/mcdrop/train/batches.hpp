#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "mcdrop/core/inputs.hpp"
#include "mcdrop/core/random.hpp"

namespace mcdrop {

/// For a network with several inputs or outputs, either part may be `Inputs<T>`.
template <class T, class Input = Tensor<T>, class Target = Tensor<T>>
struct Batch {
  Input input;
  Target target;
};

/// The data of a training, as a function of the position in it. It may read, or simulate, each batch on demand.
template <class T, class Input = Tensor<T>, class Target = Tensor<T>>
struct Batches {
  Index count = 0;  ///< The number of batches in each epoch.
  std::function<Batch<T, Input, Target>(Index epoch, Index step)> at{};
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

template <class T>
void stack(const Inputs<T>& example, Index row, Index rows, Inputs<T>& batch) {
  for (Index i = 0; row == 0 && i < example.size(); ++i) batch.add(example.name(i), {{}, example.at(i).element});
  for (Index i = 0; i < batch.size(); ++i) stack(example[batch.name(i)].values, row, rows, batch.at(i).values);
}

/// Example n, as a batch of one.
template <class T>
Tensor<T> example_of(const Tensor<T>& all, Index n) {
  return {all.shape().with_batch(1), all.example(n)};
}

template <class T>
Inputs<T> example_of(const Inputs<T>& all, Index n) {
  return all.part(n, 1);
}

template <class T>
Index count_examples(const Tensor<T>& all) {
  return all.shape().batch();
}

template <class T>
Index count_examples(const Inputs<T>& all) {
  all.check();
  return all.examples();
}

}  // namespace detail

/// Every example once in each epoch, in a new order. `example(i)` gives a batch of one, whose input has `shapes[i]`.
template <class Example>
auto shuffled_batches(std::vector<Shape> shapes, Example example, Index batch_size, std::uint64_t seed) {
  using One = decltype(example(Index{}));
  using Input = decltype(One::input);
  if (batch_size < 1) fail<ArgumentError>("expected a batch size of at least 1, got ", batch_size);
  const Random random(seed, Purpose::shuffling);
  auto order = detail::deal(shapes, batch_size, random.fork(0));
  const Index count = std::ssize(order);
  return Batches<typename Input::Scalar, Input, decltype(One::target)>{
      count, [=, shapes = std::move(shapes), example = std::move(example), order = std::move(order), dealt = Index{0}](
                 Index epoch, Index step) mutable {
        if (std::exchange(dealt, epoch) != epoch) order = detail::deal(shapes, batch_size, random.fork(epoch));
        const auto& members = order.at(step);
        One batch;
        for (Index row = 0; row < std::ssize(members); ++row) {
          const One one = example(members[row]);
          detail::stack(one.input, row, std::ssize(members), batch.input);
          detail::stack(one.target, row, std::ssize(members), batch.target);
        }
        return batch;
      }};
}

/// The same for examples that lie along the first axis. The inputs and the targets are each a `Tensor` or `Inputs`.
template <class Input, class Target, class T = typename Input::Scalar>
Batches<T, Input, Target> shuffled_batches(Input inputs, Target targets, Index batch_size, std::uint64_t seed = 0) {
  const Index count = detail::count_examples(inputs), given = detail::count_examples(targets);
  if (given != count) fail<ShapeError>("expected as many targets as inputs, got ", given, " and ", count);
  auto example = [inputs = std::move(inputs), targets = std::move(targets)](Index i) {
    return Batch<T, Input, Target>{detail::example_of(inputs, i), detail::example_of(targets, i)};
  };
  return shuffled_batches(std::vector<Shape>(count), std::move(example), batch_size, seed);
}

}  // namespace mcdrop
