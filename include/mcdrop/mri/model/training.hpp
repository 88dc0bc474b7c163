#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/core/random.hpp"
#include "mcdrop/mri/model/model.hpp"
#include "mcdrop/mri/model/slice_stream.hpp"
#include "mcdrop/train/batches.hpp"
#include "mcdrop/train/loss.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::mri {

inline UNetOptions network_options(const Hyperparameters& settings) {
  return {.channels = settings.channels, .depth = settings.depth, .dropout = settings.dropout};
}

/// `options` with the epochs, learning rate and seed of `settings`.
inline TrainOptions train_options(const Hyperparameters& settings, TrainOptions options = {}) {
  options.epochs = settings.epochs;
  options.learning_rate = settings.learning_rate;
  options.seed = settings.seed;
  return options;
}

inline void validate(const Hyperparameters& settings) {
  validate(network_options(settings));
  validate(train_options(settings));
  if (settings.members < 1 || settings.members > max_members) {
    fail<ArgumentError>("training: expected 1 to ", max_members, " members, got ", settings.members);
  }
  if (settings.batch < 1) fail<ArgumentError>("training: expected a batch of at least 1 slice, got ", settings.batch);
}

/// Chooses the validation scans: all scans of a tenth of the patients, and of at least one. A scan without a patient
/// counts as its own patient, as does every scan if they all share one. A single scan is never held out.
inline std::vector<bool> held_out(std::span<const std::string> patients, std::uint64_t seed) {
  const bool only_one = std::ranges::adjacent_find(patients, std::not_equal_to{}) == patients.end();
  std::map<std::string, Index> known;
  std::vector<Index> group_of;
  Index groups = 0;
  for (const std::string& patient : patients) {
    group_of.push_back(patient.empty() || only_one ? groups : known.emplace(patient, groups).first->second);
    groups = std::max(groups, group_of.back() + 1);
  }
  std::vector<Index> chosen = Random(seed).permutation(groups);
  chosen.resize(groups < 2 ? 0 : std::max<Index>(groups / 10, 1));
  const std::set<Index> held_groups(chosen.begin(), chosen.end());
  std::vector<bool> held(patients.size());
  std::transform(group_of.begin(), group_of.end(), held.begin(),
                 [&](Index group) { return held_groups.contains(group); });
  return held;
}

/// Scans that are `streamed` from their files or held `in_memory`. Validation takes whole scans, because a slice is
/// nearly the same as its neighbours.
struct TrainingSet {
  std::vector<ScanSlices> training, validation{};
  /// Called, perhaps on another thread, when reading finds damage. Without it, damage ends the training.
  std::function<void(const ReadProblem&)> report{};
};

/// Every slice once in each epoch, shuffled across the scans, with itself as the target. A batch holds slices of one
/// size, and depends on the seed, the epoch and the step alone.
inline Batches<float> slice_batches(const std::vector<ScanSlices>& scans, const Hyperparameters& settings,
                                    const std::function<void(const ReadProblem&)>& report = {},
                                    bool cut_borders = true) {
  const auto stream = std::make_shared<SliceStream>(scans, settings.depth, settings.seed, report, cut_borders);
  std::vector<Shape> shapes(stream->size());
  for (Index i = 0; i < stream->size(); ++i) shapes[i] = stream->shape(i);
  const auto example = [stream](Index i) {
    const Tensor<float> slice = (*stream)(i);
    return Batch<float>{slice, slice};
  };
  Batches<float> batches = shuffled_batches(std::move(shapes), example, settings.batch, settings.seed);
  batches.read_ahead = true;
  return batches;
}

namespace detail {

inline constexpr const char* borders_setting = "constant borders";

/// Whether the training goes on from a checkpoint of mcdrop 0.2.0, which kept the slices' borders and so must still.
inline bool resumes_with_borders(const TrainOptions& options) {
  const Checkpoints& checkpoints = options.checkpoints;
  bool kept = false;
  try {
    if (options.team->leads() && checkpoints.if_present == IfPresent::resume && exists(checkpoints.path)) {
      const Checkpoint found = to_checkpoint(read_safetensors(checkpoints.path));
      kept = found.history.steps > 0 && !found.settings.contains(borders_setting);
    }
  } catch (const FileError&) {
    kept = false;  // The training itself reports a checkpoint that it cannot read.
  }
  return options.team->total(kept ? 1 : 0) > 0;
}

}  // namespace detail

/// Trains the auto-encoder with Adam and the L1 loss. The settings replace the epochs, rate and seed of `options`.
/// An ensemble's members learn side by side, from the same batches.
template <class B = Cpu>
Model<B> train_on(const TrainingSet& data, const Hyperparameters& settings, const TrainOptions& options = {}) {
  validate(settings);
  TrainingRecord record{settings, std::ssize(data.training), 0, std::ssize(data.validation)};
  for (const ScanSlices& scan : data.training) record.slices += std::ssize(scan.planes);
  if (record.slices == 0) fail<ArgumentError>("training: expected a slice that is not constant, got none");

  Model<B> model = untrained_model<B>(network_options(settings), settings.members, Random(settings.seed));
  model.training = record;
  const auto mean_l1_loss = [](const Var<float, B>& outputs, const Var<float, B>& slice) {
    Var<float, B> targets = slice;
    while (targets.shape().channels() < outputs.shape().channels()) targets = concatenate(targets, slice);
    return l1_loss(outputs, targets);
  };
  TrainOptions run = train_options(settings, options);
  const bool cut_borders = !detail::resumes_with_borders(run);
  if (cut_borders) run.checkpoints.settings[detail::borders_setting] = "cut off";
  if (settings.members > 1) run.checkpoints.settings["members"] = text(settings.members);
  train(model, mean_l1_loss, slice_batches(data.training, settings, data.report, cut_borders),
        slice_batches(data.validation, settings, data.report, cut_borders), run);
  return model;
}

struct TrainingData {
  std::vector<Scan> training, validation{};
};

/// The same for scans that the caller has read.
template <class B = Cpu>
Model<B> train_model(const TrainingData& data, const Hyperparameters& settings, int threads = 0,
                     const std::function<void(const Progress&)>& progress = {}) {
  const auto borrowed = [](const Scan& scan) { return in_memory({std::shared_ptr<void>(), &scan}); };
  TrainingSet set;
  std::ranges::transform(data.training, std::back_inserter(set.training), borrowed);
  std::ranges::transform(data.validation, std::back_inserter(set.validation), borrowed);
  return train_on<B>(set, settings, {.threads = threads, .progress = progress});
}

}  // namespace mcdrop::mri
