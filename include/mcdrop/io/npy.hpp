#pragma once

// NumPy's .npy format, versions 1 to 3: a magic string, the header's length, a Python dict as text, then the values.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/shape.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop {

/// How a number is stored.
struct NumberType {
  char kind = 'f';  ///< As NumPy has them: b for boolean, i and u for integers, f for float and c for complex.
  Index bytes = 4;
  bool big_endian = false;

  bool operator==(const NumberType&) const = default;
};

/// The file is sound, but its array holds something other than numbers.
struct NpyTypeError : FileError {
  using FileError::FileError;
};

struct NpyHeader {
  NumberType type;
  bool fortran_order = false;  ///< Whether the first axis runs fastest, and not the last.
  Shape shape;
  Index data_offset = 0;
};

/// `parse_npy_header` needs at most this many bytes from the start of a file.
inline constexpr std::size_t max_npy_header_bytes = 1 << 16;

namespace detail {

/// The few kinds of Python literal that a header holds.
class PythonLiterals {
 public:
  explicit PythonLiterals(std::string_view source) : rest_(source) {}

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(token);
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) refuse("a string");
    const std::string_view value = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return value;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  Index integer() {
    skip_spaces();
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("-0123456789"));
    const auto value = parse_number<Index>(digits);
    if (!value) refuse("an integer");
    rest_.remove_prefix(digits.size());
    accept("L");  // Python 2 wrote this after a long integer.
    return *value;
  }

  /// Calls `item` for each entry of a tuple or dict, whose last comma is optional.
  void each(std::string_view open, std::string_view close, const auto& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] static void refuse(std::string_view wanted) {
    fail<FileError>("the .npy header is damaged: expected ", wanted);
  }

  std::string_view rest_;
};

inline NumberType npy_type(PythonLiterals& header) {
  static const std::set<std::string_view> known{"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                                "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
  const std::string_view name = header.accept("[") ? "" : header.string();
  if (name.find_first_of("<>|=") != 0 || !known.contains(name.substr(1))) {
    fail<NpyTypeError>("the array holds objects, records, text or long doubles; save it with .astype('float32')");
  }
  return {name[1], PythonLiterals(name.substr(2)).integer(), name[0] == '>'};
}

/// The text of the header, which must lie within `bytes`.
inline std::string_view npy_dict(std::string_view bytes) {
  constexpr std::string_view magic = "\x93NUMPY";
  if (bytes.starts_with("PK")) fail<FileError>("it is an .npz archive; save one array with numpy.save");
  if (!bytes.starts_with(magic)) fail<FileError>("not a .npy file");
  if (bytes.size() < 12) fail<FileError>("cut short within its header");
  const int version = static_cast<unsigned char>(bytes[magic.size()]);
  if (version < 1 || version > 3) fail<FileError>("expected .npy version 1, 2 or 3, got ", version);
  const std::size_t begin = version == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t i = begin; i-- > 8;) length = length << 8 | static_cast<unsigned char>(bytes[i]);
  if (length > bytes.size() - begin) fail<FileError>("cut short or damaged: its header needs ", length, " bytes");
  return bytes.substr(begin, length);
}

}  // namespace detail

/// Parses the start of a file of `file_size` bytes. Throws a FileError unless the file holds what the header promises.
inline NpyHeader parse_npy_header(std::string_view start, Index file_size) try {
  const std::string_view dict = detail::npy_dict(start);
  NpyHeader header;
  header.data_offset = dict.data() - start.data() + std::ssize(dict);
  detail::PythonLiterals literals(dict);
  std::set<std::string_view> keys;
  std::vector<Index> dims;
  literals.each("{", "}", [&] {
    const std::string_view key = literals.string();
    literals.expect(":");
    if (!keys.insert(key).second) fail<FileError>("the .npy header is damaged: it repeats a key");
    if (key == "descr") {
      header.type = detail::npy_type(literals);
    } else if (key == "fortran_order") {
      header.fortran_order = literals.boolean();
    } else if (key == "shape") {
      literals.each("(", ")", [&] { dims.push_back(literals.integer()); });
    } else {
      fail<FileError>("the .npy header is damaged: it has an unknown key");
    }
  });
  if (keys.size() != 3) fail<FileError>("the .npy header is damaged: expected descr, fortran_order and shape");
  header.shape = Shape(dims);
  const Index promised = header.shape.size() * header.type.bytes, held = file_size - header.data_offset;
  if (promised > held) fail<FileError>("cut short: the header promises ", promised, " bytes and ", held, " follow");
  return header;
} catch (const ShapeError& error) {
  fail<FileError>("the .npy header is not usable: ", error.what());
}

/// The same for a whole file in memory.
inline NpyHeader parse_npy_header(std::string_view file) { return parse_npy_header(file, std::ssize(file)); }

}  // namespace mcdrop
