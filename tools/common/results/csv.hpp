#pragma once

#include <concepts>
#include <iomanip>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/core/error.hpp"

namespace mcdrop::tools {

/// A field, quoted as RFC 4180 asks.
inline std::string csv_quoted(const std::string& field) {
  return field.find_first_of(",;\"\t\r\n") == std::string::npos ? field : text(std::quoted(field, '"', '"'));
}

/// Text as a field. What a spreadsheet would take for a formula gets an apostrophe before it,
/// as does an apostrophe.
inline std::string csv_field(std::string_view value) {
  return csv_quoted(std::string(value.find_first_of("'=+-@\t\r") == 0 ? "'" : "").append(value));
}

inline std::string csv_field(std::integral auto value) { return text(value); }
inline std::string csv_field(std::floating_point auto value) { return text(std::setprecision(9), value); }

template <class T>
std::string csv_field(const std::optional<T>& value) {
  return value ? csv_field(*value) : "";
}

/// One line of a table, with its line feed.
std::string csv_row(const auto& first, const auto&... rest) {
  return (csv_field(first) + ... + text(',', csv_field(rest))) + "\n";
}

}  // namespace mcdrop::tools
