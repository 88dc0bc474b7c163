#pragma once

#include <cstdint>
#include <iomanip>
#include <string>
#include <string_view>

#include "mcdrop/core/error.hpp"

namespace mcdrop::mrs {

/// Twelve hexadecimal digits that tell contents apart: the top of the 64-bit FNV-1a hash. It is no signature.
inline std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return text(std::hex, std::setfill('0'), std::setw(12), hash >> 16);
}

}  // namespace mcdrop::mrs
