// What is particular to the CPU's kernels: convolution in 8 bits, and the functions on vectors.

#include "backend/tested.hpp"
#include "support/tensors.hpp"

#ifndef MCDROP_TEST_CUDA

namespace mcdrop::test {

/// Whole numbers from `low` to `high`.
inline Tensor<float> whole_numbers(const Shape& shape, Index low, Index high, Random& random) {
  Tensor<float> tensor(shape);
  for (float& value : tensor.values()) value = static_cast<float>(low + random.below(high - low + 1));
  return tensor;
}

inline Channels some_channels(Index all, Random& random) {
  Channels kept{0};
  for (Index channel = 1; channel < all; ++channel) {
    if (random.below(4) > 0) kept.push_back(channel);
  }
  return kept;
}

TEST_CASE("the direct convolution is exact on whole numbers, for any window and any kept channels") {
  Random random(5);
  for (int trial = 0; trial < 240; ++trial) {
    const Index rank = 1 + trial % 3, inputs = 1 + random.below(11), outputs = 1 + random.below(19);
    const bool transposed = trial % 4 == 3, long_line = trial % 30 == 0;
    Window window;
    std::vector<Index> dims{1 + random.below(2), inputs};
    for (Index axis = 3 - rank; axis < 3; ++axis) {
      window.kernel[axis] = 1 + random.below(4);
      window.stride[axis] = 1 + random.below(3);
      window.dilation[axis] = 1 + random.below(2);
      window.padding[axis] = random.below(4);
      dims.push_back(7 + random.below(long_line ? 90'000 : rank == 3 ? 4 : 30));
    }
    if (trial % 30 == 1) dims[2] = dims[3] = 200;  // Several bands.
    const Shape from(dims), kernels = from.with_extent(window.kernel);
    const Shape weights = transposed ? kernels.with_batch(inputs).with_channels(outputs) : kernels.with_batch(outputs);
    const Shape to = transposed ? ops::TransposedConvolution{window}.shape(from, weights)
                                : ops::Convolution{window}.shape(from, weights);

    // The inputs' range and the weights' peak are chosen so that both quantisation steps are exactly 1.
    Tensor<float> x = whole_numbers(from, -54, 200, random), weight = whole_numbers(weights, -20, 20, random);
    const Tensor<float> bias = whole_numbers({outputs}, -9, 9, random);
    for (Index n = 0; n < from.batch(); ++n) x.example(n)[0] = -54, x.example(n)[1] = 200;
    for (Index k = 0; k < outputs; ++k) weight[k * (transposed ? weights.plane_size() : weights.example_size())] = 127;
    const Channels live = some_channels(inputs, random), kept = some_channels(outputs, random);
    const auto view = Value<float>::plain(from, borrowed(x.data())).without([&](Index c) {
      return !std::ranges::binary_search(live, c);
    });

    const auto run = [&]<class B>(B, Memo* rounded) {
      Tensor<float> y(to.with_channels(std::ssize(kept)));
      const Filter<const float> filter{window, weight.data(), bias.data(), rounded};
      const Output<float> output{to, kept, borrowed(y.data())};
      transposed ? B::convolve_transposed(view, filter, output) : B::convolve(view, filter, output);
      return y;
    };
    const auto expected = run(Reference{}, nullptr);
    for_each_width([&](int width) {
      INFO("trial ", trial, ": shape ", from, " to ", to, " at width ", width);
      CHECK(relative_error(run(Cpu{}, nullptr), expected) < 2e-5);
      Memo rounded;
      if (cpu::multiplies_bytes()) CHECK(relative_error(run(Cpu{}, &rounded), expected) == 0);
    });
  }
}

TEST_CASE("the vector functions keep their accuracy far from 0, and their special values") {
  using F = elementwise::Unary;
  std::vector<float> values{0, INFINITY, -INFINITY, NAN, 1e-42F};
  while (values.back() < 1e30F) {
    const float size =
        values.back() < 1e-30F ? 1e-30F : values.back() * (values.back() > 1e-3F && values.back() < 100 ? 1.01F : 7);
    values.insert(values.end(), {-size, size});
  }
  const Tensor<float> x({1, std::ssize(values)}, values);
  for (const F::Kind kind : {F::exp, F::log, F::tanh, F::sigmoid, F::softplus, F::silu, F::mish, F::gelu, F::elu}) {
    const F f{kind, 1};
    for_each_width([&](int) {
      const auto y = evaluate([&](const Var<>& v) { return activate(v, f); }, x);
      Index wrong = 0;
      for (Index i = 0; i < x.size(); ++i) {
        const double exact = static_cast<float>(f(double{x[i]}));
        const double room = 5e-7 * std::abs(exact) + (kind == F::gelu || kind == F::elu ? 5e-7 : 1e-35);
        wrong += !(y[i] == exact || std::abs(y[i] - exact) <= room || (std::isnan(y[i]) && std::isnan(exact)));
      }
      INFO("function ", static_cast<int>(kind));
      CHECK(wrong == 0);
    });
  }
}

}  // namespace mcdrop::test

#endif
