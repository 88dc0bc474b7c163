#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "mcdrop/io/text.hpp"

namespace mcdrop {

/// The entity with this key, such as "sub-01" for "sub", of a file that is named or placed as BIDS asks:
/// sub-01_ses-2_svs.nii or sub-01/ses-2/mrs/svs.nii. It is empty if the path has none.
inline std::string bids_entity(const std::filesystem::path& path, const std::string& key) {
  std::string entity;
  for (const std::filesystem::path& part : absolute(path).lexically_normal()) {
    for (const std::string_view word : split(part.native(), '_')) {
      if (word.starts_with(key + '-')) entity = word.substr(0, word.find('.'));
    }
  }
  return entity;
}

}  // namespace mcdrop
