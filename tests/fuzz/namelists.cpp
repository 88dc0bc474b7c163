#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "target.hpp"

/// Parses the bytes as a .RAW file and, if that is refused, as a .BASIS file.
void parse(std::string_view bytes) try { mcdrop::mrs::formats::parse_raw(bytes); } catch (const mcdrop::Error&) {
  mcdrop::mrs::formats::parse_basis(bytes);
}
