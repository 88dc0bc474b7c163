#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "mcdrop/mrs/study/study.hpp"

namespace mcdrop::mrs {

struct StudyOptions {
  std::filesystem::path water{};  ///< One scan for all spectra, but for those that a list gives their own.
  bool without_water = false;     ///< Whether to use none at all.
  Acquisition supplied{};         ///< What the files may not state.
  /// The maps and the scan of `StudyEntry`, for the spectra that a list gives none. In a path, {subject} and {session}
  /// stand for a spectrum's sub-01 and ses-1, and {folder} for its folder.
  std::vector<std::string> tissue_maps{};
  std::string anatomy{};
  std::vector<std::string> keep{};  ///< The columns for `StudyEntry::details`.
  std::string mask{};               ///< For grids of voxels. Its path may hold the same words as the maps'.
};

/// The spectra that files, folders and CSV lists stand for, each once and with its water scan. Only what is given is
/// paired: a file does not bring the water scan beside it. An input that cannot be used is one of the study's errors.
Study find_study(const std::vector<std::filesystem::path>& inputs, const StudyOptions& options = {});

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/study/find_impl.hpp"
#endif
