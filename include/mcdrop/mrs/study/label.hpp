#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/mrs/formats/header.hpp"

namespace mcdrop::mrs::detail {

using Words = std::vector<std::string>;

/// The runs of letters and digits in a name, in lower case.
inline Words words_of(std::string_view name) {
  Words words(1);
  for (const unsigned char letter : lower_case(name)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter > 127) {
      words.back() += static_cast<char>(letter);
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

/// What the name of a file, a folder or a series says: whether it is water, and the other words, which a pair shares.
struct Label {
  Words words;
  bool water = false;

  /// The last word that gives a role decides. "svs" starts many protocols, so it counts only at the end, as in BIDS.
  explicit Label(std::string_view name) {
    static constexpr std::array of_water{"ref", "mrsref", "wref",  "h2o",         "water",
                                         "nws", "nows",   "unsup", "unsuppressed"};
    static constexpr std::array of_spectra{"act", "ws", "met", "metab", "metabolites", "sup", "suppressed"};
    const Words all = words_of(name);
    for (const std::string& word : all) {
      if (std::ranges::count(of_water, word) > 0) {
        water = true;
      } else if (std::ranges::count(of_spectra, word) > 0 || (word == "svs" && &word == &all.back())) {
        water = false;
      } else if (word != "svs") {
        words.push_back(word);
      }
    }
  }
};

}  // namespace mcdrop::mrs::detail
