#pragma once

// A checkpoint is a safetensors file. It holds the network and the optimiser as tensors, and in its metadata the
// history and the settings. Masks and batches are functions of the position, so no other random state exists.

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "mcdrop/core/team.hpp"
#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/train/history.hpp"

namespace mcdrop {

/// A checkpoint that the training cannot go on from, or may not replace.
struct CheckpointError : FileError {
  using FileError::FileError;
};

/// The named settings that must be unchanged for a training to resume from a checkpoint.
using Settings = std::map<std::string, std::string>;

/// What to do about a checkpoint that is there when the training starts.
enum class IfPresent { refuse, resume, replace };

struct Checkpoints {
  std::filesystem::path path{};  ///< Without a path, no checkpoint is written.
  IfPresent if_present = IfPresent::refuse;
  /// The time between checkpoints. One is also written after each epoch, and on a stop.
  std::chrono::duration<double> interval = std::chrono::minutes(3);
  Settings settings{};  ///< What else must be the same to resume, besides `TrainOptions`: a digest of the data, say.
  std::function<void(const History&)> saved{};  ///< Called after each checkpoint is written.
  Settings later_settings{};  ///< Settings that older checkpoints lack. They are compared only if it has them.
};

struct Checkpoint {
  Archive trainer;
  History history;
  Settings settings;
};

Archive to_archive(Checkpoint checkpoint);
Checkpoint to_checkpoint(Archive archive);

/// Throws unless every member of the team has the same settings.
void require_same_settings(const Settings& settings, const Team& team);

/// A line for each setting that differs. Empty if none does.
inline std::string differences(const Settings& before, const Settings& now) {
  Settings all = before;
  all.insert(now.begin(), now.end());
  std::string lines;
  for (const auto& entry : all) {
    const auto in = [&](const Settings& settings) {
      return settings.contains(entry.first) ? settings.at(entry.first) : "not set";
    };
    if (in(before) != in(now)) lines += text("\n  ", entry.first, ": was ", in(before), ", now ", in(now));
  }
  return lines;
}

}  // namespace mcdrop

#ifndef MCDROP_COMPILED
#include "mcdrop/train/checkpoint_impl.hpp"
#endif
