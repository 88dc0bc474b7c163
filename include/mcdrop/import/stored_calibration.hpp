#pragma once

// A network's calibration in its file. Every entry's name starts with "calibration/". The metadata entries are
//
//   of                                 regression, softmax or sigmoid
//   output, log_variance               the calibrated outputs, where an empty name is the first, or none
//   axis, members                      the axis of the classes, and the size of the ensemble
//   rate_factor, temperature, spread   what was fitted: see Calibration
//   examples, independent              the held-out examples, and the effective number of independent scores
//
// and the tensors are `noise`, `scores` and `volumes.CLASS`. The last two hold sorted conformal scores, or 20,000
// quantiles of them.

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <memory>
#include <string>
#include <vector>

#include "mcdrop/io/archive.hpp"
#include "mcdrop/io/text.hpp"
#include "mcdrop/mc/calibration.hpp"

namespace mcdrop::imported {

inline constexpr std::string_view calibration_prefix = "calibration/";

/// Puts this calibration, or none, in place of any that the archive has.
inline void store_calibration(const Calibration* calibration, Archive& archive) {
  const auto is_old = [](const auto& entry) { return entry.first.starts_with(calibration_prefix); };
  std::erase_if(archive.tensors, is_old), std::erase_if(archive.metadata, is_old);
  if (!calibration) return;
  const auto word = [&](const char* name, const auto& value) {
    archive.metadata[text(calibration_prefix, name)] = text(std::setprecision(17), value);
  };
  const auto list = [&](const std::string& name, const std::vector<float>& values) {
    archive.tensors[text(calibration_prefix, name)] = Tensor<float>({std::ssize(values)}, values);
  };
  const Calibration& own = *calibration;
  word("of", !own.of_classes ? "regression" : own.activation == Activation::softmax ? "softmax" : "sigmoid");
  word("output", own.output), word("log_variance", own.log_variance), word("axis", own.axis),
      word("examples", own.scores.examples);
  word("rate_factor", own.rate_factor), word("temperature", own.temperature), word("spread", own.spread);
  word("members", own.members), word("independent", own.scores.independent);
  list("noise", own.noise), list("scores", own.scores.sorted);
  for (std::size_t c = 0; c < own.volumes.size(); ++c) list(text("volumes.", c), own.volumes[c].sorted);
}

/// The archive's calibration, or null if it has none.
inline SharedCalibration stored_calibration(const Archive& archive) {
  const auto word = [&](const char* name) { return archive.entry(text(calibration_prefix, name)); };
  const std::string kind = word("of");
  if (kind.empty()) return nullptr;
  const auto number = [&](const char* name) {
    const double value = parse_number<double>(word(name)).value_or(-1);
    if (!(value >= 0 && value < 1e300)) fail<FileError>("calibration: expected a number from 0 up as its ", name);
    return value;
  };
  const auto count = [&](const char* name) { return static_cast<Index>(std::min(number(name), 1e15)); };
  const auto list = [&](const std::string& name) {
    const auto found = archive.tensors.find(text(calibration_prefix, name));
    if (found == archive.tensors.end() || found->second.empty()) fail<FileError>("calibration: it has no ", name);
    return std::vector<float>(found->second.values().begin(), found->second.values().end());
  };
  Calibration own{kind != "regression",
                  word("output"),
                  word("log_variance"),
                  count("axis"),
                  kind == "sigmoid" ? Activation::sigmoid : Activation::softmax,
                  number("rate_factor"),
                  number("temperature"),
                  number("spread"),
                  list("noise"),
                  {count("examples"), list("scores")}};
  own.members = count("members"), own.scores.independent = number("independent");
  while (archive.tensors.contains(text(calibration_prefix, "volumes.", own.volumes.size()))) {
    own.volumes.push_back({own.scores.examples, list(text("volumes.", own.volumes.size()))});
  }
  return std::make_shared<Calibration>(std::move(own));
}

}  // namespace mcdrop::imported
