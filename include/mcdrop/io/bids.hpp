#pragma once

// What the names of files and folders say, under BIDS and in everyday use.

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/core/error.hpp"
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

/// Whether a file lies in a BIDS data set's derivatives/ or sourcedata/, which repeat its scans, and none of the user's
/// `inputs` lies there too.
inline bool is_bids_copy(const std::filesystem::path& file, const std::vector<std::filesystem::path>& inputs) {
  for (auto folder = absolute(file).lexically_normal(); folder.has_relative_path(); folder = folder.parent_path()) {
    if ((folder.filename() != "derivatives" && folder.filename() != "sourcedata") ||
        !exists(folder.parent_path() / "dataset_description.json"))
      continue;
    const auto holds = [](const std::filesystem::path& outer, const std::filesystem::path& inner) {
      return (absolute(inner) / "")
          .lexically_normal()
          .native()
          .starts_with((absolute(outer) / "").lexically_normal().native());
    };
    return std::ranges::none_of(inputs, [&](const auto& input) { return holds(folder, input) && holds(input, file); });
  }
  return false;
}

using Words = std::vector<std::string>;

inline bool is_number(std::string_view word) { return word[0] >= '0' && word[0] <= '9'; }

/// The runs of letters and the runs of digits in a name, in lower case. H2O is one word.
inline Words words_of(std::string_view name) {
  std::string lower = lower_case(name);
  for (auto at = lower.find("h2o"); at != std::string::npos; at = lower.find("h2o")) lower.replace(at, 3, " water ");
  Words words(1);
  for (const unsigned char letter : lower) {
    const bool digit = letter >= '0' && letter <= '9', part = digit || (letter >= 'a' && letter <= 'z') || letter > 127;
    if (!words.back().empty() && (!part || digit != is_number(words.back()))) words.emplace_back();
    if (part) words.back() += static_cast<char>(letter);
  }
  std::erase(words, "");
  return words;
}

/// The subject that a path names, such as "sub-ab" or "patient 01", or empty text.
inline std::string person_in(const std::filesystem::path& path) {
  static constexpr std::array titles{"sub",       "subj",    "subject", "pat", "patient", "participant",
                                     "volunteer", "control", "ctrl",    "hc",  "case"};
  std::string person = bids_entity(path, "sub");
  if (!person.empty()) return person;
  for (const auto& part : absolute(path).lexically_normal()) {
    const Words words = words_of(part.native());
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (is_number(words[i]) && std::ranges::count(titles, words[i - 1]) > 0)
        person = text(words[i - 1], ' ', words[i]);
    }
  }
  return person;
}

/// The JSON file that BIDS keeps beside a scan.
inline std::filesystem::path sidecar_of(std::filesystem::path path) {
  if (lower_case(path.extension().string()) == ".gz") path.replace_extension();
  return path.replace_extension(".json");
}

/// The sidecars that BIDS lets a scan inherit from, the most general first, and then its own. One in its folder or
/// above applies if it has the scan's suffix, and no entity that the scan lacks: svs.json, or acq-slaser_svs.json.
inline std::vector<std::filesystem::path> sidecars_of(const std::filesystem::path& path) {
  const std::filesystem::path own = sidecar_of(path);
  const std::string name = own.filename(), subject = bids_entity(path, "sub");
  const auto words = split(name, '_');
  std::vector<std::filesystem::path> files;
  if (exists(own)) files.push_back(own);
  for (auto folder = absolute(path).lexically_normal(); !subject.empty() && bids_entity(folder, "sub") == subject;) {
    folder = folder.parent_path();
    std::set<std::pair<std::size_t, std::filesystem::path>> here;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
      const std::string other = entry.path().filename();
      const auto others = split(other, '_');
      const auto shared = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
      if (others.back() == words.back() && std::ranges::all_of(others, shared))
        here.emplace(others.size(), entry.path());
    }
    for (auto sidecar = here.rbegin(); sidecar != here.rend(); ++sidecar) files.insert(files.begin(), sidecar->second);
  }
  return files;
}

}  // namespace mcdrop
