#include "mcdrop/mrs/formats/philips.hpp"

#include "target.hpp"

/// The bytes are the .SPAR file, a null, then the .SDAT file.
void parse(std::string_view bytes) {
  using namespace mcdrop::mrs::formats;
  const auto null = bytes.find('\0');
  parse_sdat(bytes.substr(null + 1), parse_spar(bytes.substr(0, null)));
}
