#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/core/shape.hpp"

namespace mcdrop::mrs {

inline std::optional<Index> index_of(const auto& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

/// The enumerator whose place in `names` is that of `name`. `what` is the setting, for the error.
template <class Enum>
Enum enumerator_named(std::string_view name, const auto& names, std::string_view what) {
  if (const auto index = index_of(names, name)) return static_cast<Enum>(*index);
  std::string choices;
  for (const std::string_view choice : names) {
    choices += text(choices.empty() ? "" : choice == names.back() ? " or " : ", ", choice);
  }
  fail<ArgumentError>(what, ": expected ", choices, ", got ", name);
}

}  // namespace mcdrop::mrs
