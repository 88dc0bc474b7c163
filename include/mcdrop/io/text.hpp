#pragma once

// Words and numbers in the text of a file. The user's locale changes none of this.

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mcdrop {

/// Only ASCII letters change.
inline std::string lower_case(std::string_view words) {
  std::string lower(words);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// The text without the white space, or the null bytes that pad a binary field, at either end.
inline std::string_view trimmed(std::string_view words) {
  constexpr std::string_view blanks(" \t\r\n\0", 5);
  words.remove_prefix(std::min(words.find_first_not_of(blanks), words.size()));
  return words.substr(0, words.find_last_not_of(blanks) + 1);
}

/// The parts between separators, as views into `words`. Empty text has no parts, and a last separator starts none.
inline std::vector<std::string_view> split(std::string_view words, char separator) {
  std::vector<std::string_view> parts;
  for (; !words.empty(); words.remove_prefix(std::min(parts.back().size() + 1, words.size()))) {
    parts.push_back(words.substr(0, words.find(separator)));
  }
  return parts;
}

/// The number that the whole of `word` spells, which may start with a plus sign. NaN and infinity count as numbers.
template <class Number = double>
std::optional<Number> parse_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

/// The same with a decimal point or a decimal comma. Scanners write commas in some languages, and never write a
/// separator of thousands.
inline std::optional<double> parse_decimal(std::string_view word) {
  std::string digits(word);
  std::ranges::replace(digits, ',', '.');
  return parse_number(digits);
}

}  // namespace mcdrop
