#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "mcdrop/mrs/quantify/model_file.hpp"

namespace mcdrop::mrs {

/// A spectrum that no model at hand was trained for.
struct UnsupportedAcquisition : ArgumentError {
  using ArgumentError::ArgumentError;
};

namespace detail {

/// The least that a model would have to cover. An unnamed sequence is taken as PRESS.
inline Coverage needed_for(const Acquisition& acquisition) {
  if (acquisition.nucleus.value_or("1H") != "1H") {
    fail<UnsupportedAcquisition>("expected a proton (1H) spectrum, got ", *acquisition.nucleus);
  }
  const double mhz = required(acquisition, &Acquisition::mhz);
  return {mhz, mhz, required(acquisition, &Acquisition::te_ms), acquisition.sequence.value_or(Localisation::press)};
}

inline bool covers(const Coverage& model, const Coverage& needed) {
  return model.covers(needed.low_mhz, needed.te_ms, needed.sequence);
}

[[noreturn]] inline void refuse(const Coverage& needed, const std::string& available) {
  fail<UnsupportedAcquisition>("the spectrum is ", describe(needed), ", but ", available,
                               ". Quantify it without a model, or train one for it:\n", "  mcdrop-mrs train --mhz ",
                               needed.low_mhz, " --te ", needed.te_ms, " --sequence ", name_of(needed.sequence),
                               " --out model.safetensors\n",
                               "  mcdrop-mrs quantify INPUT --model model.safetensors --out DIR");
}

}  // namespace detail

inline bool covers(const Coverage& coverage, const Acquisition& acquisition) {
  return detail::covers(coverage, detail::needed_for(acquisition));
}

/// Throws unless a model with this coverage is right for the acquisition.
inline void check_covered(const Coverage& coverage, const Acquisition& acquisition) {
  const Coverage needed = detail::needed_for(acquisition);
  if (!detail::covers(coverage, needed)) detail::refuse(needed, "the model is for " + describe(coverage));
}

/// The first model in `folder`, by name, that covers the acquisition. Throws an `UnsupportedAcquisition` if none does.
inline std::filesystem::path choose_model(const std::filesystem::path& folder, const Acquisition& acquisition) {
  const Coverage needed = detail::needed_for(acquisition);
  if (!is_directory(folder)) fail<FileError>(folder.string(), ": expected a folder of models");
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  std::string available;
  for (const auto& path : paths) {
    if (path.extension() != ".safetensors") continue;
    const Coverage coverage = read_coverage(path);
    if (detail::covers(coverage, needed)) return path;
    available += (available.empty() ? "the models are for " : " and for ") + describe(coverage);
  }
  detail::refuse(needed, available.empty() ? text(folder.string(), " holds no model") : available);
}

}  // namespace mcdrop::mrs
