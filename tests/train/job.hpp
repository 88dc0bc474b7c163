#pragma once

#include "mcdrop/mcdrop.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

/// A small training with dropout, batch norm of lines and of features, and validation.
struct Job {
  Index batch = 4;
  TrainOptions options{.epochs = 3, .learning_rate = 0.01, .weight_decay = 0.01, .seed = 5, .threads = 1};
  bool read_ahead = false;
  Random random{3};
  ResNet<> net{{.inputs = 2,
                .length = 16,
                .outputs = 2,
                .stem = {3, 2},
                .stem_kernel = 3,
                .blocks = {{4, 2}},
                .kernel = 3,
                .hidden = {5},
                .dropout = 0.2},
               random};

  Batches<float> data(Index count, std::uint64_t seed) const {
    auto batches = shuffled_batches(noise({count, 2, 16}, seed), noise({count, 2}, seed + 1), batch, 9);
    batches.read_ahead = read_ahead;
    return batches;
  }

  std::vector<EpochLoss> run() { return train(net, squared_loss, data(24, 1), data(10, 3), options); }

  /// Makes the training request its own stop after `steps` steps.
  void stop_after(Index steps) {
    std::stop_source source;
    options.stop = source.get_token();
    options.progress = [=](const Progress& now) mutable {
      if (now.epoch * now.steps + now.step == steps) source.request_stop();
    };
  }

  std::string weights() const { return encode_safetensors(state(net)); }
};

/// The largest error of any tensor.
inline double state_error(const Archive& actual, const Archive& expected, double floor = 1e-30) {
  double error = 0;
  for (const auto& [key, tensor] : expected.tensors)
    error = std::max(error, relative_error(actual.tensors.at(key), tensor, floor));
  return error;
}

}  // namespace mcdrop::test
