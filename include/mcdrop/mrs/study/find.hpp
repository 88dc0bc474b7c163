#pragma once

#include <filesystem>
#include <vector>

#include "mcdrop/mrs/study/study.hpp"

namespace mcdrop::mrs {

struct StudyOptions {
  std::filesystem::path water{};  ///< One scan for all spectra, but for those that a list gives their own.
  bool without_water = false;     ///< Whether to use none at all.
};

/// The spectra that files, folders and CSV lists stand for, each once and with its water scan. Only what is given is
/// paired: a file does not bring the water scan beside it. An input that cannot be used is one of the study's errors.
Study find_study(const std::vector<std::filesystem::path>& inputs, const StudyOptions& options = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/study/find_impl.hpp"
#endif
