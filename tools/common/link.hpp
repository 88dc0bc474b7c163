#pragma once

#include <locale>
#include <string>
#include <string_view>

#include "mcdrop/core/error.hpp"

namespace mcdrop::tools {

/// A file's name as a relative address, in which nothing is taken for a scheme, a query or a fragment.
inline std::string address(std::string_view name) {
  std::string encoded;
  for (const unsigned char c : name) {
    const bool plain = std::isalnum(static_cast<char>(c), std::locale::classic()) || c == '_' || c == '-' || c == '.';
    encoded += plain ? text(c) : text('%', std::hex, std::uppercase, c >> 4, c & 15);
  }
  return encoded;
}

}  // namespace mcdrop::tools
