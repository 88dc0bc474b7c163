#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace mcdrop::test {

inline std::string little_endian(std::uint32_t value, int bytes = 4) {
  std::string result;
  for (int i = 0; i < bytes; ++i) result += static_cast<char>(value >> 8 * i);
  return result;
}

/// Siemens' CSA2 header. CSA1 is the same without the first eight bytes.
inline std::string csa_header(const std::map<std::string, std::vector<std::string>>& tags) {
  std::string bytes = "SV10\4\3\2\1" + little_endian(tags.size()) + little_endian(77);
  for (const auto& [name, values] : tags) {
    bytes += name + '\0' + std::string(63 - name.size(), 'x');  // Scanners leave old memory after the null.
    bytes += little_endian(values.size()) + std::string("DS\0\0", 4) + little_endian(3);
    bytes += little_endian(values.size()) + little_endian(77);
    for (std::string value : values) {
      const std::uint32_t length = value.size() + 1;
      for (const std::uint32_t word : {length, length, 77U, length}) bytes += little_endian(word);
      value.resize((length + 3) / 4 * 4);
      bytes += value;
    }
  }
  return bytes;
}

}  // namespace mcdrop::test
