#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/core/shape.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop::mrs::formats {

inline constexpr std::string_view blanks = " \t\r\n";

/// A whole word as a number, Fortran's spellings 1.5D+02 and 1.5-102 included.
inline std::optional<double> parse_fortran(std::string_view word) {
  if (const auto value = parse_number(word)) return value;
  std::string digits = lower_case(word);
  std::ranges::replace(digits, 'd', 'e');
  const auto sign = digits.find_first_of("+-", 1);
  if (sign != std::string::npos && sign + 4 == digits.size() && digits[sign - 1] != 'e') digits.insert(sign, "e");
  return parse_number(digits);
}

/// Takes the next line off `lines`, whichever of LF, CR and CR LF ends it.
inline std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find_first_of("\r\n"));
  lines.remove_prefix(line.size());
  if (lines.starts_with('\r')) lines.remove_prefix(1);
  if (lines.starts_with('\n')) lines.remove_prefix(1);
  return line;
}

/// The fields of a text header. Keys match in either case, and a field with no value counts as absent.
class Header {
 public:
  void set(std::string_view key, std::string_view value) { fields_[lower_case(trimmed(key))] = trimmed(value); }

  std::string_view string(std::string_view key) const {
    const auto found = fields_.find(lower_case(key));
    return found == fields_.end() ? std::string_view() : found->second;
  }

  std::optional<double> number(std::string_view key) const {
    if (string(key).empty()) return std::nullopt;
    auto value = parse_decimal(string(key));
    if (!value) value = parse_fortran(string(key));
    if (!value || !std::isfinite(*value)) fail<FileError>(key, " is \"", string(key).substr(0, 40), "\", not a number");
    return value;
  }

  /// A measurement times `unit`. Formats write zero or less for one that is not known.
  std::optional<double> positive(std::string_view key, double unit = 1) const {
    const auto value = number(key);
    return value && *value > 0 ? std::optional(*value * unit) : std::nullopt;
  }

  Index count(std::string_view key, std::optional<Index> otherwise = std::nullopt) const {
    const auto value = number(key);
    if (!value && !otherwise) fail<FileError>("the header has no ", key);
    if (!value) return *otherwise;
    if (*value < 0 || *value > 1e9 || *value != std::floor(*value)) {
      fail<FileError>(key, " is ", *value, ", not a count");
    }
    return static_cast<Index>(*value);
  }

 private:
  std::map<std::string, std::string> fields_;
};

/// Lines of `key: value`. Others are passed over.
inline Header parse_colon_lines(std::string_view lines) {
  Header header;
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    const auto colon = line.find(':');
    if (colon != std::string_view::npos) header.set(line.substr(0, colon), line.substr(colon + 1));
  }
  return header;
}

}  // namespace mcdrop::mrs::formats
