#pragma once

#include <string>

namespace mcdrop {

/// Of ASCII letters only, so that the user's locale changes nothing.
inline std::string lower_case(std::string words) {
  for (char& c : words) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return words;
}

}  // namespace mcdrop
