#pragma once

// The CSA header, which Siemens scanners up to syngo VE keep in private DICOM elements. It is a count, then that many
// tags, each with a name and a list of values as text. CSA2 differs from CSA1 by eight bytes before the count.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop {

class CsaHeader {
 public:
  /// Throws a FileError if the bytes are damaged. No bytes give a header with no tags.
  explicit CsaHeader(std::string_view bytes = {}) {
    if (bytes.empty()) return;
    if (bytes.starts_with("SV10")) take(bytes, 8);
    const std::size_t tags = take_count(bytes, "tags");
    take(bytes, 4);
    for (std::size_t tag = 0; tag < tags; ++tag) read_tag(bytes);
  }

  /// The values of a tag that are not blank. A tag that is absent has none.
  std::span<const std::string> strings(std::string_view name) const {
    const auto found = tags_.find(name);
    return found == tags_.end() ? std::span<const std::string>() : found->second;
  }

  /// The same values as numbers. Throws unless each is a finite number.
  std::vector<double> numbers(std::string_view name) const {
    std::vector<double> values;
    for (const std::string& word : strings(name)) {
      values.push_back(parse_number(word).value_or(NAN));
      if (!std::isfinite(values.back())) fail<FileError>(name, " in the Siemens CSA header is not a number");
    }
    return values;
  }

  /// The first of those numbers.
  std::optional<double> number(std::string_view name) const {
    const std::vector<double> values = numbers(name);
    return values.empty() ? std::nullopt : std::optional(values.front());
  }

 private:
  static constexpr std::size_t max_count = 1000;

  static std::string_view take(std::string_view& bytes, std::size_t count) {
    if (count > bytes.size()) fail<FileError>("the Siemens CSA header is cut short");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  }

  /// The header's integers are little-endian, whatever the DICOM file's byte order.
  static std::size_t take_integer(std::string_view& bytes) {
    const std::string_view word = take(bytes, 4);
    std::size_t value = 0;
    for (int i = 3; i >= 0; --i) value = value << 8 | static_cast<std::uint8_t>(word[i]);
    return value;
  }

  static std::size_t take_count(std::string_view& bytes, std::string_view what) {
    const std::size_t count = take_integer(bytes);
    if (count > max_count) fail<FileError>("the Siemens CSA header is damaged: it promises ", count, ' ', what);
    return count;
  }

  /// A field's text ends at its first null, and may have spaces around it.
  static std::string take_text(std::string_view& bytes, std::size_t length) {
    const std::string_view field = take(bytes, length);
    return std::string(trimmed(field.substr(0, field.find('\0'))));
  }

  void read_tag(std::string_view& bytes) {
    std::vector<std::string>& values = tags_[take_text(bytes, 64)];
    take(bytes, 12);  // The multiplicity and two codes of the type.
    const std::size_t items = take_count(bytes, "values");
    take(bytes, 4);
    for (std::size_t item = 0; item < items; ++item) {
      std::string_view lengths = take(bytes, 16).substr(4);  // Four integers, of which the second is the length.
      const std::size_t length = take_integer(lengths);
      if (std::string value = take_text(bytes, length); !value.empty()) values.push_back(std::move(value));
      take(bytes, std::min(-length % 4, bytes.size()));
    }
  }

  std::map<std::string, std::vector<std::string>, std::less<>> tags_;
};

}  // namespace mcdrop
