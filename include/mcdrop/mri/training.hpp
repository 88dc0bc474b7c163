#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "mcdrop/core/random.hpp"
#include "mcdrop/mri/model.hpp"
#include "mcdrop/mri/scan.hpp"
#include "mcdrop/mri/slice_batch.hpp"
#include "mcdrop/train/batches.hpp"
#include "mcdrop/train/loss.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::mri {

inline UNetOptions network_options(const TrainSettings& settings) {
  return {.channels = settings.channels, .depth = settings.depth, .dropout = settings.dropout};
}

inline TrainOptions train_options(const TrainSettings& settings) {
  return {.epochs = settings.epochs, .learning_rate = settings.learning_rate, .seed = settings.seed};
}

inline void validate(const TrainSettings& settings) {
  validate(network_options(settings));
  validate(train_options(settings));
  if (settings.batch < 1) fail<ArgumentError>("training: expected a batch of at least 1 slice, got ", settings.batch);
}

/// Validation takes whole scans, because a slice is nearly the same as its neighbours.
struct TrainingData {
  std::vector<Scan> training, validation{};
};

/// Which of so many scans to hold out: a tenth of them and at least one, but none if there is only one.
inline std::vector<Index> held_out(Index scans, std::uint64_t seed) {
  std::vector<Index> chosen = Random(seed).permutation(scans);
  chosen.resize(scans < 2 ? 0 : std::max<Index>(scans / 10, 1));
  std::ranges::sort(chosen);
  return chosen;
}

inline TrainingData split(std::vector<Scan> scans, std::span<const Index> validation) {
  TrainingData data;
  for (Index i = 0; i < std::ssize(scans); ++i) {
    (std::ranges::count(validation, i) > 0 ? data.validation : data.training).push_back(std::move(scans[i]));
  }
  return data;
}

namespace detail {

struct Slice {
  const Scan* scan;
  Index plane;
};

inline std::vector<Slice> varying_slices(const std::vector<Scan>& scans) {
  std::vector<Slice> slices;
  for (const Scan& scan : scans) {
    validate(scan);
    for (const Index plane : varying_planes(scan)) slices.push_back({&scan, plane});
  }
  return slices;
}

/// Each slice is its own target.
inline Batches<float> batches_of(const std::vector<Slice>& slices, const TrainSettings& settings) {
  std::vector<Shape> shapes(slices.size());
  std::ranges::transform(slices, shapes.begin(),
                         [&](Slice slice) { return padded_shape(*slice.scan, settings.depth); });
  const auto example = [slices, depth = settings.depth](Index i) {
    const SliceBatch slice(*slices[i].scan, {&slices[i].plane, 1}, depth);
    return Batch<float>{slice.input(), slice.input()};
  };
  return shuffled_batches(std::move(shapes), example, settings.batch, settings.seed);
}

}  // namespace detail

/// Trains the auto-encoder with Adam and the L1 loss on every slice that is not constant.
template <class B = Cpu>
Model<B> train_model(const TrainingData& data, const TrainSettings& settings, int threads = 0,
                     const std::function<void(const Progress&)>& progress = {}) {
  validate(settings);
  const std::vector<detail::Slice> slices = detail::varying_slices(data.training);
  if (slices.empty()) fail<ArgumentError>("training: expected a slice that is not constant, got none");

  Random random(settings.seed);
  Model<B> model{UNet<2, float, B>(network_options(settings), random),
                 TrainingRecord{settings, std::ssize(data.training), std::ssize(slices), std::ssize(data.validation)}};
  TrainOptions options = train_options(settings);
  options.threads = threads;
  options.progress = progress;
  train(model.network, l1_loss, detail::batches_of(slices, settings),
        detail::batches_of(detail::varying_slices(data.validation), settings), options);
  return model;
}

}  // namespace mcdrop::mri
