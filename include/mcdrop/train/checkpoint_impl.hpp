#pragma once

#include <optional>
#include <utility>

#include "mcdrop/io/envelope.hpp"
#include "mcdrop/train/checkpoint.hpp"

namespace mcdrop {

namespace detail {

inline constexpr Envelope checkpoint_envelope{"a checkpoint", "mcdrop-checkpoint", 1, "format", "version"};

inline History decode_history(const nlohmann::json& json) {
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
  return history;
}

}  // namespace detail

MCDROP_DEFINITION Archive to_archive(Checkpoint checkpoint) {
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
  detail::checkpoint_envelope.seal(archive);
  archive.metadata["history"] = json.dump();
  archive.metadata["settings"] = nlohmann::json(checkpoint.settings).dump();
  return std::move(archive);
}

MCDROP_DEFINITION Checkpoint to_checkpoint(Archive archive) {
  detail::checkpoint_envelope.open(archive);
  return decoding_metadata([&] {
    Checkpoint checkpoint{{}, detail::decode_history(json_entry(archive, "history")), json_entry(archive, "settings")};
    checkpoint.trainer = std::move(archive);
    return checkpoint;
  });
}

MCDROP_DEFINITION void require_same_settings(const Settings& settings, const Team& team) {
  const auto all = team.gather(nlohmann::json(settings).dump());
  for (int rank = 1; rank < team.size(); ++rank) {
    const std::string lines = differences(nlohmann::json::parse(all.front()), nlohmann::json::parse(all[rank]));
    if (!lines.empty()) fail<ArgumentError>("training: process ", rank, " differs from process 0:", lines);
  }
}

}  // namespace mcdrop
