#pragma once

#include <chrono>
#include <utility>

#include "mcdrop/core/team.hpp"
#include "mcdrop/train/checkpoint.hpp"

namespace mcdrop {

/// Keeps one training's checkpoint. Only the team's leader touches the file, so the others need not see it.
class Checkpointer {
 public:
  Checkpointer(const Checkpoints& options, Settings settings, const Team& team)
      : options_(options), settings_(std::move(settings)), team_(team) {
    settings_.insert(options.settings.begin(), options.settings.end());
    settings_.insert(options.later_settings.begin(), options.later_settings.end());
    require_same_settings(settings_, team);
  }

  /// Restores the trainer and the history, if there is a checkpoint to go on from.
  void resume(auto& trainer, History& history) const try {
    if (options_.path.empty() || options_.if_present == IfPresent::replace) return;
    const bool present = team_.leads() && exists(options_.path);
    const std::string bytes = std::move(team_.gather(present ? read_file(options_.path) : "").front());
    if (team_.total(present ? 1 : 0) == 0) return;
    Checkpoint checkpoint = to_checkpoint(decode_safetensors(bytes));
    if (checkpoint.history.steps == 0) return;
    if (options_.if_present == IfPresent::refuse) {
      fail<FileError>("holds ", checkpoint.history.steps, " steps of an earlier training, which would be lost");
    }
    checkpoint.settings.insert(options_.later_settings.begin(), options_.later_settings.end());
    if (const std::string lines = differences(checkpoint.settings, settings_); !lines.empty()) {
      fail<FileError>("cannot resume a training with other data or settings:", lines);
    }
    trainer.restore(checkpoint.trainer);
    history = std::move(checkpoint.history);
  } catch (const Error& error) {
    fail_on<CheckpointError>(options_.path, error.what());
  }

  bool due() const { return Clock::now() - written_ >= options_.interval; }

  /// Throws, and leaves the last checkpoint in place, if the trainer's state is not finite.
  void save(const auto& trainer, const History& history) {
    if (options_.path.empty() || !team_.leads()) return;
    write_safetensors(options_.path, to_archive({trainer.state(), history, settings_}));
    written_ = Clock::now();
    if (options_.saved) options_.saved(history);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Checkpoints& options_;
  Settings settings_;
  const Team& team_;
  Clock::time_point written_ = Clock::now();
};

}  // namespace mcdrop
