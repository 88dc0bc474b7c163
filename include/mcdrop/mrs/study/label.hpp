#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/io/bids.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop::mrs::detail {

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
    std::string spelt = lower_case(name) + ' ';  // The w of "6w" counts weeks.
    for (std::size_t i = 1; i + 1 < spelt.size(); ++i) {
      if (spelt[i] == 'w' && is_number(spelt.substr(i - 1, 1)) && !(spelt[i + 1] >= 'a' && spelt[i + 1] <= 'z'))
        spelt.insert(i + 1, "eeks");
    }
    const Words all = words_of(spelt);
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
