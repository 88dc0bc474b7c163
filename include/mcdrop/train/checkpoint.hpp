#pragma once

// A checkpoint is a safetensors file. It holds the network and the optimiser as tensors, and in its metadata the
// history and the settings. Masks and batches are functions of the position, so no other random state exists.

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/train/history.hpp"

namespace mcdrop {

/// A checkpoint that the training cannot go on from, or may not replace.
struct CheckpointError : FileError {
  using FileError::FileError;
};

/// By name, what must be the same for a training to go on from a checkpoint.
using Settings = std::map<std::string, std::string>;

/// What to do about a checkpoint that is there when the training starts.
enum class IfPresent { refuse, resume, replace };

struct Checkpoints {
  std::filesystem::path path{};  ///< None are written without one.
  IfPresent if_present = IfPresent::refuse;
  std::chrono::duration<double> interval = std::chrono::minutes(3);  ///< And after each epoch, and on a stop.
  Settings settings{};  ///< Those that `TrainOptions` does not hold, such as a digest of the data.
  std::function<void(const History&)> saved{};  ///< Called after each is written.
};

struct Checkpoint {
  static constexpr int version = 1;

  Archive trainer;
  History history;
  Settings settings;
};

inline Archive to_archive(Checkpoint checkpoint) {
  const History& history = checkpoint.history;
  nlohmann::json json{{"steps_per_epoch", history.steps_per_epoch},
                      {"steps_per_point", history.steps_per_point},
                      {"steps", history.steps},
                      {"curve", history.curve},
                      {"this_epoch", {history.this_epoch.sum, history.this_epoch.examples}},
                      {"this_point", {history.this_point.sum, history.this_point.examples}},
                      {"epochs", nlohmann::json::array()}};
  for (const auto& [training, validation] : history.epochs) {
    json["epochs"].push_back({training, validation ? nlohmann::json(*validation) : nlohmann::json()});
  }
  Archive& archive = checkpoint.trainer;
  archive.metadata["format"] = "mcdrop-checkpoint";
  archive.metadata["version"] = text(Checkpoint::version);
  archive.metadata["history"] = json.dump();
  archive.metadata["settings"] = nlohmann::json(checkpoint.settings).dump();
  return std::move(archive);
}

inline Checkpoint to_checkpoint(Archive archive) try {
  if (archive.metadata["format"] != "mcdrop-checkpoint") fail<FileError>("not a checkpoint");
  if (archive.metadata["version"] != text(Checkpoint::version)) {
    fail<FileError>("a checkpoint of version ", archive.metadata["version"], ", which needs a newer mcdrop");
  }
  const auto json = nlohmann::json::parse(archive.metadata["history"]);
  const auto mean = [&](const char* name) { return MeanLoss{json.at(name).at(0), json.at(name).at(1)}; };
  History history{.steps_per_epoch = json.at("steps_per_epoch"),
                  .steps_per_point = json.at("steps_per_point"),
                  .steps = json.at("steps"),
                  .curve = json.at("curve"),
                  .this_epoch = mean("this_epoch"),
                  .this_point = mean("this_point")};
  for (const auto& epoch : json.at("epochs")) {
    history.epochs.push_back(
        {epoch.at(0), epoch.at(1).is_null() ? std::nullopt : std::optional(epoch[1].get<double>())});
  }
  if (history.steps < 0 || history.steps_per_epoch < 1 || history.steps_per_point < 1 ||
      history.steps / history.steps_per_epoch != std::ssize(history.epochs)) {
    fail<FileError>("damaged checkpoint: its steps do not fit its epochs");
  }
  Settings settings = nlohmann::json::parse(archive.metadata["settings"]);
  return {std::move(archive), std::move(history), std::move(settings)};
} catch (const nlohmann::json::exception& error) {
  fail<FileError>("damaged checkpoint: ", error.what());
}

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
