#pragma once

// Short names for contents. They tell contents apart and reveal nothing of them, but are no signatures. Users' results,
// records and checkpoints store them, so their values must never change.

#include <zlib.h>

#include <cstdint>
#include <iomanip>
#include <span>
#include <string>
#include <string_view>

#include "mcdrop/core/error.hpp"

namespace mcdrop {

/// The memory of an array of numbers, for hashing or writing.
template <class T>
std::string_view bytes_of(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// Twelve hexadecimal digits: the top of the 64-bit FNV-1a hash. Use it wherever many contents must all differ.
inline std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return text(std::hex, std::setfill('0'), std::setw(12), hash >> 16);
}

/// CRC-32 in hexadecimal. It is quicker than `digest`, and serves to notice that one large content has changed.
inline std::string checksum(std::string_view bytes) {
  return text(std::hex, crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace mcdrop
