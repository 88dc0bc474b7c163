#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <iomanip>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "mcdrop/train/checkpointer.hpp"
#include "mcdrop/train/feed.hpp"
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
  std::uint64_t seed = 0;                           ///< The seed of the dropout masks.
  int threads = 0;                                  ///< 0 for the back end's default.
  std::function<void(const Progress&)> progress{};  ///< Called after every step. It may throw to stop the training.
  std::stop_token stop{};  ///< On request the training ends its step, writes a checkpoint and throws `Cancelled`.
  Checkpoints checkpoints{};
  const Team* team = &alone;  ///< Each member brings the same network and batches, and learns from its share.
};

inline void validate(const TrainOptions& options) {
  if (options.epochs < 1) fail<ArgumentError>("training: expected at least 1 epoch, got ", options.epochs);
  if (!(options.learning_rate > 0 && std::isfinite(options.learning_rate))) {
    fail<ArgumentError>("training: expected a positive learning rate, got ", options.learning_rate);
  }
}

namespace detail {

inline Settings settings_of(const TrainOptions& options, Index batches) {
  const auto exact = [](double value) { return text(std::setprecision(15), value); };
  const auto rate_at = options.schedule;
  return {{"epochs", text(options.epochs)},
          {"batches in an epoch", text(batches)},
          {"processes", text(options.team->size())},
          {"learning rate", exact(options.learning_rate)},
          {"schedule", text(std::setprecision(4), rate_at(0.01), ' ', rate_at(0.3), ' ', rate_at(0.9))},
          {"weight decay", exact(options.weight_decay)},
          {"seed", text(options.seed)}};
}

/// Whether any member of the team has been asked to stop.
inline bool asked_to_stop(const TrainOptions& options) {
  return options.team->total(options.stop.stop_requested() ? 1 : 0) > 0;
}

std::optional<double> validation_loss(auto& trainer, const auto& validation, const TrainOptions& options) {
  const Team& team = *options.team;
  MeanLoss loss;
  for (Index i = team.rank(); i < validation.count && !options.stop.stop_requested(); i += team.size()) {
    const auto batch = validation.at(0, i);
    loss.add(trainer.score(batch), count_examples(batch.input));
  }
  // A stop does not wait for the validation. The resumed run does it instead.
  if (asked_to_stop(options)) return {};
  return MeanLoss{team.total(loss.sum), team.total(loss.examples)}.value();
}

}  // namespace detail

/// Trains with Adam. `loss(output, target)` gives a scalar Var. `validation` may be empty.
template <Trainable Net, class Loss, class Input = Tensor<ScalarOf<Net>>, class Target = Tensor<ScalarOf<Net>>>
std::vector<EpochLoss> train(Net& net, Loss loss, const Batches<ScalarOf<Net>, Input, Target>& training,
                             const Batches<ScalarOf<Net>, Input, Target>& validation, const TrainOptions& options) {
  validate(options);
  if (training.count < 1) fail<ArgumentError>("training: there are no examples");
  const typename BackendOf<Net>::ThreadLimit limit(options.threads);
  const Team& team = *options.team;
  Trainer<Net, Loss> trainer(net, std::move(loss), {.weight_decay = options.weight_decay}, options.seed, team);
  Feed feed(training, team);
  const Index steps = feed.steps(), all_steps = options.epochs * steps, most_points = 500;

  History history{.steps_per_epoch = steps, .steps_per_point = divide_up(all_steps, most_points)};
  Checkpointer checkpointer(options.checkpoints, detail::settings_of(options, training.count), team);
  checkpointer.resume(trainer, history);
  if (history.steps > 0 && history.steps % steps == 0 && !history.epochs.back().validation) {
    history.epochs.back().validation = detail::validation_loss(trainer, validation, options);
  }
  checkpointer.save(trainer, history);  // A path that cannot be written fails now, and not after hours.

  while (history.steps < all_steps) {
    if (detail::asked_to_stop(options)) {
      if (history.steps % steps > 0) checkpointer.save(trainer, history);
      fail<Cancelled>("training: stopped after step ", history.steps, " of ", all_steps);
    }
    const Index epoch = history.steps / steps, step = history.steps % steps;
    const double done = (static_cast<double>(history.steps) + 0.5) / static_cast<double>(all_steps);
    const Index seen = trainer.examples_seen();
    const double step_loss = trainer.step(feed.take(epoch, step), options.learning_rate * options.schedule(done));
    history.add_step(step_loss, trainer.examples_seen() - seen);

    Progress now{epoch, options.epochs, step + 1, steps, *history.this_epoch.value()};
    if (now.step == steps)
      history.end_epoch(now.validation_loss = detail::validation_loss(trainer, validation, options));
    if (now.step == steps || checkpointer.due()) checkpointer.save(trainer, history);
    if (options.progress) options.progress(now);
  }
  return std::move(history.epochs);
}

template <Trainable Net, class Loss, class Input = Tensor<ScalarOf<Net>>, class Target = Tensor<ScalarOf<Net>>>
std::vector<EpochLoss> train(Net& net, Loss loss, const Batches<ScalarOf<Net>, Input, Target>& training,
                             const TrainOptions& options) {
  return train(net, std::move(loss), training, {}, options);
}

}  // namespace mcdrop
