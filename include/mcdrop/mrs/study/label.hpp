#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop::mrs::detail {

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

enum class Role { unknown, spectrum, water };

/// What the names on the way to a scan say: its role, and the other words, which a spectrum and its water scan share.
struct Label {
  Words words{};  ///< Sorted. A number is joined to the word before it, so that "sub 01" is not "ses 01".
  Role role = Role::unknown;

  /// The last word that gives a role decides. "svs" starts many protocols, so it counts only at the end, as in BIDS.
  void add(std::string_view name) {
    static constexpr std::array of_water{"ref",   "refs", "reference", "mrsref", "wref",   "w",           "wat",
                                         "water", "nws",  "nows",      "unsup",  "unsupp", "unsuppressed"};
    static constexpr std::array of_spectra{"act",  "ws",       "met",     "metab", "metabs", "metabolites",
                                           "spec", "spectrum", "spectra", "sup",   "supp",   "suppressed"};
    const Words all = words_of(name);
    std::string before;
    for (const std::string& word : all) {
      if (std::ranges::count(of_water, word) > 0) {
        role = Role::water;
      } else if (std::ranges::count(of_spectra, word) > 0 || (word == "svs" && &word == &all.back())) {
        role = Role::spectrum;
      } else if (word != "svs") {
        words.push_back(is_number(word) ? text(before, ' ', word) : word);
        before = word;
      }
    }
    std::ranges::sort(words);
  }
};

}  // namespace mcdrop::mrs::detail
