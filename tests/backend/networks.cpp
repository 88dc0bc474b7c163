#include <vector>

#include "backend/tested.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

/// Hundreds of channels, dropped in front of each kind of reader.
template <class T, class B>
struct WideNet {
  Random random{4};
  Conv1d<T, B> spread{2, 600, {.kernel = 3, .padding = 1}, random}, mix{602, 420, random}, narrow{420, 3, random};
  Linear<T, B> hidden{3 * 6, 500, random}, last{500, 2, random};
  ChannelDropout drop;

  Var<T, B> operator()(const Var<T, B>& x, const Pass& pass) const {
    const auto wide = drop(leaky_relu(spread(x), 0.1), pass);
    const auto mixed = drop(relu(instance_norm(mix(concatenate(wide, x)))), pass);
    const auto both = dropout(mixed, 0.2, {}) + channels(wide, 100, 420);
    const auto smooth = resize(pool(drop(both, pass), Reduction::maximum, 2), x.shape());
    return last(drop(relu(hidden(flatten(narrow(smooth)))), pass));
  }
};

template <template <class, class> class Net, class Options>
struct Twins {
  Options options;
  Random first{1}, second{1};
  Net<double, Reference> exact{options, first};
  Net<float, Tested> fast{options, second};
};

template <class T, class B>
using PlanarUNet = UNet<2, T, B>;
template <class T, class B>
using LineResNet = ResNet<T, B>;

inline ResNetOptions small_resnet() {
  return {.inputs = 2,
          .length = 40,
          .outputs = 3,
          .stem = {6, 2},
          .blocks = {{6, 1}, {9, 2}},
          .hidden = {12},
          .dropout = 0.2};
}

/// Every single pass is compared, so the masks must be the same.
void check_passes(const auto& exact, const auto& fast, const Shape& shape, const PredictOptions& options) {
  INFO("rate ", options.dropout.value_or(-1), ", orthogonal ", options.masks == Masks::orthogonal);
  CHECK(relative_error(sample(fast, noise(shape), options), sample(exact, noise<double>(shape), options)) < 1e-4);
}

TEST_CASE("a seed gives the reference's passes through a U-Net" * needs_device()) {
  for (const UNetKind kind : {UNetKind::interpolating, UNetKind::transposing}) {
    for (const Units units : {Units::channels, Units::elements}) {
      UNetOptions options{.channels = 10, .depth = 2, .units = units};
      options.kind = kind;
      const Twins<PlanarUNet, UNetOptions> nets{options};
      check_passes(nets.exact, nets.fast, {2, 1, 13, 14}, {.passes = 4, .dropout = 0.5, .seed = 3});
    }
  }
}

TEST_CASE("a seed gives the reference's passes and moments through a ResNet" * needs_device()) {
  const Twins<LineResNet, ResNetOptions> nets{small_resnet()};
  const Shape shape{3, 2, 40};
  for (const Masks masks : {Masks::orthogonal, Masks::independent}) {
    for (const double rate : {0.2, 0.5}) {
      const PredictOptions options{.passes = 70, .dropout = rate, .masks = masks, .seed = 8};
      check_passes(nets.exact, nets.fast, shape, options);
      const auto expected = predict(nets.exact, noise<double>(shape), options);
      const auto actual = predict(nets.fast, noise(shape), options);
      CHECK(relative_error(actual.mean, expected.mean) < 1e-4);
      CHECK(relative_error(actual.variance, expected.variance) < 1e-4);
    }
  }
}

TEST_CASE("wide layers agree with the reference, from all channels kept to none" * needs_device()) {
  const WideNet<double, Reference> exact;
  const WideNet<float, Tested> fast;
  for (const double rate : {1e-9, 0.1, 0.5, 0.99, 1 - 1e-9}) {
    check_passes(exact, fast, {2, 2, 6}, {.passes = 2, .dropout = rate, .masks = Masks::independent});
  }
}

/// The loss at each of a few steps, and last the loss with frozen statistics.
template <class Net>
Tensor<double> learning_curve(Net net, const Shape& input, const Shape& target) {
  const Batch<ScalarOf<Net>> batch{noise<ScalarOf<Net>>(input, 1), noise<ScalarOf<Net>>(target, 2)};
  Trainer trainer(net, squared_loss, {}, 5);
  Tensor<double> losses({5});
  for (Index step = 0; step < 4; ++step) losses[step] = trainer.step(batch, 1e-3);
  losses[4] = trainer.score(batch);
  return losses;
}

void check_training(const auto& nets, const Shape& input, const Shape& target) {
  const auto losses = learning_curve(nets.fast, input, target);
  CHECK(relative_error(losses, learning_curve(nets.exact, input, target)) < 1e-4);
  CHECK(relative_error(learning_curve(nets.fast, input, target), losses) == 0);
}

TEST_CASE("training follows the reference, and repeats to the last bit" * needs_device()) {
  check_training(Twins<PlanarUNet, UNetOptions>{{.channels = 4, .depth = 2}}, {2, 1, 17, 18}, {2, 1, 17, 18});
  check_training(Twins<LineResNet, ResNetOptions>{small_resnet()}, {9, 2, 40}, {9, 3});
}

TEST_CASE("weights move to another back end and back unchanged" * needs_device()) {
  Twins<LineResNet, ResNetOptions> nets{small_resnet()};
  Random random(7);
  const Archive stored = state(ResNet<double, Reference>(nets.options, random));
  load_state(nets.fast, stored);
  const Archive returned = state(nets.fast);
  for (const auto& [key, tensor] : stored.tensors) CHECK(relative_error(returned.tensors.at(key), tensor) == 0);
  load_state(nets.exact, returned);
  check_passes(nets.exact, nets.fast, {2, 2, 40}, {.passes = 2});
}

}  // namespace mcdrop::test
