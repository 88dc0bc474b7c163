#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/train/schedule.hpp"
#include "mcdrop/train/trainer.hpp"

namespace mcdrop {

struct Progress {
  Index epoch, epochs;                      ///< `epoch` counts from 0.
  Index step, steps;                        ///< Within the epoch; `step` counts those that are done.
  double loss;                              ///< The epoch's mean so far.
  std::optional<double> validation_loss{};  ///< After an epoch's last step, if there is validation data.
};

struct TrainOptions {
  Index epochs = 1;
  double learning_rate = 1e-3;
  Schedule schedule = cosine_decay();
  double weight_decay = 0;
  std::uint64_t seed = 0;                           ///< Of the masks.
  int threads = 0;                                  ///< 0 for the back end's default.
  std::function<void(const Progress&)> progress{};  ///< Called after every step. It may throw to stop the training.
};

struct EpochLoss {
  double training;
  std::optional<double> validation;  ///< With dropout off.
};

inline void validate(const TrainOptions& options) {
  if (options.epochs < 1) fail<ArgumentError>("training: expected at least 1 epoch, got ", options.epochs);
  if (!(options.learning_rate > 0 && std::isfinite(options.learning_rate))) {
    fail<ArgumentError>("training: expected a positive learning rate, got ", options.learning_rate);
  }
}

namespace detail {

/// The mean over examples, of losses that are means over batches.
class MeanLoss {
 public:
  template <class T>
  void add(double loss, const Batch<T>& batch) {
    sum_ += loss * static_cast<double>(batch.input.shape().batch());
    examples_ += batch.input.shape().batch();
  }

  std::optional<double> value() const {
    return examples_ > 0 ? std::optional(sum_ / static_cast<double>(examples_)) : std::nullopt;
  }

 private:
  double sum_ = 0;
  Index examples_ = 0;
};

}  // namespace detail

/// Trains with Adam. `loss(output, target)` gives a scalar Var. `validation` may be empty.
template <Network Net, class Loss>
std::vector<EpochLoss> train(Net& net, Loss loss, const Batches<ScalarOf<Net>>& training,
                             const Batches<ScalarOf<Net>>& validation, const TrainOptions& options) {
  validate(options);
  if (training.count < 1) fail<ArgumentError>("training: there are no examples");
  const typename BackendOf<Net>::ThreadLimit limit(options.threads);
  Trainer<Net, Loss> trainer(net, std::move(loss), {.weight_decay = options.weight_decay}, options.seed);
  const Index steps = training.count;

  std::vector<EpochLoss> history;
  for (Index epoch = 0; epoch < options.epochs; ++epoch) {
    detail::MeanLoss seen, held_out;
    for (Index step = 0; step < steps; ++step) {
      const double done =
          (static_cast<double>(epoch * steps + step) + 0.5) / static_cast<double>(options.epochs * steps);
      const auto batch = training.at(epoch, step);
      seen.add(trainer.step(batch, options.learning_rate * options.schedule(done)), batch);
      for (Index i = 0; step + 1 == steps && i < validation.count; ++i) {
        const auto unseen = validation.at(0, i);
        held_out.add(trainer.score(unseen), unseen);
      }
      if (options.progress) options.progress({epoch, options.epochs, step + 1, steps, *seen.value(), held_out.value()});
    }
    history.push_back({*seen.value(), held_out.value()});
  }
  return history;
}

template <Network Net, class Loss>
std::vector<EpochLoss> train(Net& net, Loss loss, const Batches<ScalarOf<Net>>& training, const TrainOptions& options) {
  return train(net, std::move(loss), training, {}, options);
}

}  // namespace mcdrop
