#pragma once

#include <cstdint>

#include "mcdrop/core/shape.hpp"

namespace mcdrop::mri {

inline constexpr Index max_members = 64;

/// What decides the result of training, apart from the scans. The defaults are the paper's.
struct Hyperparameters {
  Index epochs = 30;
  double dropout = 0.1;
  Index channels = 32;  ///< At full resolution. Each level below doubles them.
  Index depth = 4;
  Index batch = 1;
  double learning_rate = 1e-3;
  std::uint64_t seed = 0;
  Index members = 1;  ///< How many networks are trained, each with its own first weights and masks.

  bool operator==(const Hyperparameters&) const = default;
};

/// How a model was trained. It holds counts, and nothing that names a scan.
struct TrainingRecord {
  Hyperparameters settings;
  Index scans = 0, slices = 0, validation_scans = 0;

  bool operator==(const TrainingRecord&) const = default;
};

}  // namespace mcdrop::mri
