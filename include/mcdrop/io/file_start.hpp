#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "mcdrop/io/file.hpp"

namespace mcdrop {

/// At most `count` bytes from the start of a file: enough to tell what it is before reading all of it.
inline std::string read_start(const std::filesystem::path& path, std::size_t count) {
  std::string bytes(count, '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream.read(bytes.data(), std::ssize(bytes)) && !stream.eof()) fail_with_errno(path, "read");
  bytes.resize(stream.gcount());
  return bytes;
}

}  // namespace mcdrop
