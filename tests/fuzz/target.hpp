#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "mcdrop/core/error.hpp"

/// Each fuzz target defines this. It may refuse the bytes with an `Error`; a crash or any other exception is a finding.
void parse(std::string_view bytes);

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  parse({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const mcdrop::Error&) {
  return 0;
}
