#pragma once

#include <iomanip>
#include <string>

#include "mcdrop/mrs/formats/labels.hpp"

/// The namelist SEQPAR, which describes the acquisition in LCModel's spectra and bases alike.
namespace mcdrop::mrs::formats {

inline Acquisition parse_seqpar(const Header& fields) {
  return labelled({.mhz = megahertz(fields.positive("HZPPPM")), .te_ms = fields.positive("ECHOT")},
                  {fields.string("SEQ")});
}

/// The lines of SEQPAR's body for what is known.
inline std::string format_seqpar(const Acquisition& acquisition) {
  std::string lines;
  if (acquisition.mhz) lines += text(std::setprecision(10), " HZPPPM = ", *acquisition.mhz, ",\n");
  if (acquisition.te_ms) lines += text(" ECHOT = ", *acquisition.te_ms, ",\n");
  if (acquisition.sequence) lines += text(" SEQ = '", title_of(*acquisition.sequence), "',\n");
  return lines;
}

}  // namespace mcdrop::mrs::formats
