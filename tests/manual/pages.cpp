// The C++ code in docs/library/. tests/manual/quoted.sh checks that the pages show just this.

#include <doctest/doctest.h>

#include "mcdrop/mcdrop.hpp"
#include "support/approx.hpp"
#include "support/tensors.hpp"
#include "support/working_folder.hpp"

namespace mcdrop::test::manual {

struct Denoiser {
  Conv2d<> first, middle, last;
  ChannelDropout dropout{0.2};

  explicit Denoiser(Random& random)
      : first(1, 16, {.kernel = 3, .padding = 1}, random),
        middle(16, 16, {.kernel = 3, .padding = 1}, random),
        last(16, 1, random) {}

  Var<> operator()(const Var<>& x, const Pass& pass) const {
    const auto hidden = dropout(relu(first(x)), pass);
    return x + last(dropout(relu(middle(hidden)), pass));
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("first", self.first);
    visitor("middle", self.middle);
    visitor("last", self.last);
  }
};

struct Gated {
  BatchNorm<> norm{8};
  Tensor<float> gate{Shape{8, 1, 1}};

  Var<> operator()(const Var<>& x, const Pass& pass) const { return norm(x, pass) * sigmoid(x.parameter(gate)); }

  static void visit(auto& self, auto&& visitor) {
    visitor("norm", self.norm);
    visitor("gate", self.gate);
  }
};

TEST_CASE("the guide's own tensor is trained") {
  Gated net;
  train(net, l1_loss, shuffled_batches(noise({4, 8, 3, 3}), Tensor<float>({4, 8, 3, 3}), 2), {.epochs = 3});
  CHECK(std::ranges::max(state(net).tensors.at("gate").values()) < 0);
}

TEST_CASE("the guide's network is trained, saved, loaded and sampled") {
  const WorkingFolder folder;
  const Tensor<float> noisy = noise({8, 1, 12, 12}), clean(noisy.shape());

  Random random(0);
  Denoiser net(random);
  train(net, l1_loss, shuffled_batches(noisy, clean, 4), {.epochs = 20, .learning_rate = 0.01});
  write_safetensors("denoiser.safetensors", state(net));

  Denoiser loaded(random);
  load_state(loaded, read_safetensors("denoiser.safetensors"));
  const auto [mean, variance] = predict(loaded, noisy, {.passes = 128, .seed = 7});

  CHECK(relative_error(variance, predict(net, noisy, {.passes = 128, .seed = 7}).variance) == 0);
  CHECK(as_matrix(mean).norm() < 0.3 * as_matrix(noisy).norm());

  const auto prepared = prepare(loaded);
  const auto pieced = classify(prepared, noisy, {.passes = 20, .window = {16, 16}}, Activation::sigmoid);
  const auto pooled = predict(std::vector{net, loaded}, noisy, {.passes = 40});

  CHECK(pieced.probabilities.shape() == noisy.shape());
  CHECK(as_matrix(pooled.between).sum() < 0.1 * as_matrix(pooled.within).sum());

  const std::string bytes = read_file("denoiser.safetensors");
  std::vector<float> pixels(64 * 48, 1.0F);

  load_state(loaded, decode_safetensors(bytes));
  const auto result = predict(loaded, Tensor<float>({1, 1, 64, 48}, pixels));
  const std::span<const float> first_image = result.mean.example(0);
  const Eigen::MatrixXf sd = as_matrix(result.variance).cwiseSqrt();

  CHECK(first_image.size() == pixels.size());
  CHECK(sd(0, 100) == Approx(std::sqrt(result.variance[100])));

  std::stop_source stop;
  const TrainOptions options{.epochs = 30,
                             .stop = stop.get_token(),
                             .checkpoints = {.path = "denoiser.checkpoint",
                                             .if_present = IfPresent::resume,
                                             .settings = {{"data", "knees, second release"}}}};
  train(net, l1_loss, shuffled_batches(noisy, clean, 4), options);

  CHECK(to_checkpoint(read_safetensors("denoiser.checkpoint")).history.steps == 60);
}

TEST_CASE("the guide loads a Lightning checkpoint") {
  const WorkingFolder folder;
  Random random(0);
  const UNet<> trained({.channels = 2, .depth = 1, .kind = UNetKind::transposing}, random);
  write_safetensors("model.safetensors", state(trained, "unet."));

  const Archive weights = read_safetensors("model.safetensors");
  UNet<> unet(unet_options(weights, "unet."), random);
  load_state(unet, weights, "unet.");

  const auto x = noise({1, 1, 5, 6});
  CHECK(relative_error(evaluate(unet, x), evaluate(trained, x)) == 0);
}

}  // namespace mcdrop::test::manual
