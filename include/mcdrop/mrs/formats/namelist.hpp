#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs::formats {

/// A Fortran namelist, ` $NAME key=value, ... $END`, with its name in lower case.
struct Namelist {
  std::string name;
  Header fields;
};

/// Reads the namelists of an LCModel file, and the numbers that follow some of them.
class NamelistReader {
 public:
  explicit NamelistReader(std::string_view content) : content_(content), rest_(content) { check_not_utf16(content); }

  /// The next namelist, if there is one. What precedes it is passed over, as Fortran does.
  std::optional<Namelist> next() {
    do {
      skip_to(rest_.find_first_of("$&"));
      if (rest_.empty()) return std::nullopt;
      rest_.remove_prefix(1);
    } while (!starts_line(rest_.data() - 1));

    Namelist list{lower_case(take(rest_.find_first_of(blanks))), {}};
    std::string key, value;
    while (!at_end_of(list.name)) {
      const std::string item = take_item();
      skip_to(rest_.find_first_not_of(blanks));
      if (rest_.starts_with('=')) {
        if (std::ranges::any_of(item, [](unsigned char byte) { return byte > 127; })) {
          fail<FileError>("line ", line(), ": a field's name is not plain ASCII: has it a non-breaking space?");
        }
        rest_.remove_prefix(1);
        list.fields.set(key, value);
        key = item;
        value.clear();
      } else {
        value += item + ' ';
      }
    }
    list.fields.set(key, value);
    return list;
  }

  /// The real and imaginary parts up to the next namelist. Numbers that touch are cut by the width in `format`.
  Signal complex_numbers(std::string_view format) {
    const std::size_t width = field_width(format);
    std::vector<double> numbers;
    while (at_number()) {
      append_numbers(take(rest_.find_first_of(blanks)), width, numbers);
      if (std::ssize(numbers) > 2 * max_points) {
        fail<FileError>("the signal has over ", max_points,
                        " points: is it multi-voxel data, or transients end to end?");
      }
    }
    if (numbers.size() % 2 != 0) {
      fail<FileError>("line ", line(), ": the last point has no imaginary part: the file is cut short");
    }
    return Signal::NullaryExpr(std::ssize(numbers) / 2,
                               [&](Index i) { return Complex(numbers[2 * i], numbers[2 * i + 1]); });
  }

 private:
  /// The width of a number in a Fortran format, such as the 13 of (6E13.5). With no format there is no limit.
  static std::size_t field_width(std::string_view format) {
    const auto letter = format.find_first_of("EeFfDdGg");
    const auto digits = format.substr(std::min(format.find_first_of("123456789", letter), format.size()));
    std::size_t width = std::string_view::npos;
    std::from_chars(digits.data(), digits.data() + digits.size(), width);
    return width;
  }

  void skip_to(std::size_t position) { rest_.remove_prefix(std::min(position, rest_.size())); }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    skip_to(count);
    return taken;
  }

  Index line() const { return 1 + std::ranges::count(content_.substr(0, rest_.data() - content_.data()), '\n'); }

  /// Moves to the next word, which is a number unless it opens a namelist.
  bool at_number() {
    skip_to(rest_.find_first_not_of(blanks));
    return !rest_.empty() && rest_.front() != '$' && rest_.front() != '&';
  }

  /// A word is one number, or several that touch. Fields are right-aligned, so only the first can be short.
  void append_numbers(std::string_view word, std::size_t width, std::vector<double>& numbers) const {
    if (const auto number = parse_fortran(word)) return numbers.push_back(*number);
    while (!word.empty()) {
      const std::string_view field = word.substr(0, (word.size() - 1) % width + 1);
      const auto number = parse_fortran(field);
      if (!number && rest_.empty())
        fail<FileError>("line ", line(), ": the last number is not whole: the file is cut short");
      if (!number) fail<FileError>("line ", line(), ": expected a number, got \"", word.substr(0, 40), '"');
      numbers.push_back(*number);
      word.remove_prefix(field.size());
    }
  }

  /// Whether no word precedes this character on its line.
  bool starts_line(const char* character) const {
    const std::string_view before = content_.substr(0, character - content_.data());
    const auto last = before.find_last_not_of(" \t\uFEFF\u00A0");
    return last == std::string_view::npos || before[last] == '\n' || before[last] == '\r';
  }

  /// Moves to the next item, or past the `$END`, `&END` or `/` that closes the namelist.
  bool at_end_of(std::string_view name) {
    // An exclamation mark starts a comment, which ends with its line.
    for (skip_to(rest_.find_first_not_of(" \t\r\n,")); rest_.starts_with('!');
         skip_to(rest_.find_first_not_of(" \t\r\n,"))) {
      take_line(rest_);
    }
    if (rest_.empty()) fail<FileError>("the namelist ", name.substr(0, 16), " has no $END: the file is cut short");
    const std::string_view ahead = rest_.substr(0, 4);
    const std::string word = lower_case(ahead.substr(0, ahead.find_first_of(blanks)));
    if (word != "$end" && word != "&end" && word != "$" && word != "/") return false;
    skip_to(word.size());
    return true;
  }

  /// A quoted string, in which a doubled quote stands for one; a format in brackets; or a bare word.
  std::string take_item() {
    const char first = rest_.front();
    if (first == '(') return std::string(take(rest_.find(')'))) += take(1);
    if (first != '\'' && first != '"') return std::string(take(rest_.find_first_of(" \t\r\n,=$", 1)));
    std::string item;
    while (true) {
      skip_to(1);
      item += take(rest_.find(first));
      skip_to(1);
      if (!rest_.starts_with(first)) return item;
      item += first;
    }
  }

  std::string_view content_, rest_;
};

inline constexpr std::string_view written_format = "(2E16.7)";

/// One point a line, in `written_format`.
inline std::string format_complex_numbers(const Signal& points) {
  std::string lines;
  for (const Complex& point : points) {
    for (const double part : {point.real(), point.imag()}) {
      std::array<char, 16> digits{};
      char* const end = std::to_chars(digits.begin(), digits.end(), part, std::chars_format::scientific, 7).ptr;
      lines.append(digits.end() - end, ' ').append(digits.begin(), end);
    }
    lines += '\n';
  }
  return lines;
}

}  // namespace mcdrop::mrs::formats
