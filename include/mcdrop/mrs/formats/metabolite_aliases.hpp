#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "mcdrop/mrs/basis/basis.hpp"
#include "mcdrop/mrs/formats/header.hpp"

namespace mcdrop::mrs::formats {

/// mcdrop's name for what a basis calls `name`. One that it does not know stays as it is.
inline std::string canonical_name(std::string_view name) {
  static constexpr auto aliases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"ins", "mI"}, {"m-ins", "mI"}, {"mins", "mI"},  {"myo", "mI"},    {"myo-ins", "mI"},
      {"pch", "PC"}, {"pcho", "PC"},  {"cre", "Cr"},   {"pcre", "PCr"},  {"gpcho", "GPC"},
      {"pea", "PE"}, {"peth", "PE"},  {"petn", "PE"},  {"taur", "Tau"},  {"gluc", "Glc"},
      {"si", "sI"},  {"sins", "sI"},  {"s-ins", "sI"}, {"scyllo", "sI"}, {"glyc", "Gly"},
  });
  const std::string key = lower_case(name);
  for (const std::string_view known : metabolite_names) {
    if (lower_case(known) == key) return std::string(known);
  }
  for (const auto& [alias, known] : aliases) {
    if (alias == key) return std::string(known);
  }
  return std::string(name);
}

/// Mac, MM09, MMexp, Lip13 and the like.
inline bool is_macromolecule(std::string_view name) {
  const std::string key = lower_case(name);
  return key.starts_with("mac") || key.starts_with("mm") || key.starts_with("lip");
}

/// Signals that other programs fit in order to repair their own spectra: residual water, and a negative creatine CH2.
inline bool is_correction(std::string_view name) {
  const std::string key = lower_case(name);
  return key == "h2o" || key == "water" || key == "-crch2" || key == "crch2";
}

}  // namespace mcdrop::mrs::formats
