#pragma once

// What the words in a header mean. Only the meaning goes further, since any of them could be a patient's name.

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/mrs/formats/checks.hpp"

namespace mcdrop::mrs::formats {

/// The nucleus, if a file names one. It must be the proton.
inline std::optional<std::string> proton(std::string_view nucleus) {
  if (nucleus.empty()) return std::nullopt;
  if (lower_case(nucleus) != "1h" && lower_case(nucleus) != "h1") {
    fail<FileError>("the nucleus is ", nucleus.substr(0, 8), "; only proton (1H) spectra can be quantified");
  }
  return "1H";
}

/// The sequence that a scanner's or a user's label names, if any. Editing is refused.
inline std::optional<Localisation> sequence_in(std::string_view label) {
  // Spaces part the words, so that " edit" is not found in "meditation".
  std::string name = " ";
  for (const char letter : lower_case(label) + ' ') {
    const bool is_letter = letter >= 'a' && letter <= 'z';
    if (is_letter || name.back() != ' ') name += is_letter ? letter : ' ';
  }
  for (const std::string_view other : {" non edit", " no edit", " not edit", " un edit", " without edit", "suppress",
                                       "compress", "depress", "express", "impress", "pressure"}) {
    for (auto at = name.find(other); at != std::string::npos; at = name.find(other))
      std::fill_n(name.begin() + at, other.size(), ' ');
  }
  const auto has = [&name](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&name](std::string_view word) { return name.find(word) != std::string::npos; });
  };
  check_unedited(!has({" mega", "megapress", "hermes", "hercules", " edit", " mpress", " mslaser", " jpress"}));
  if (has({"slaser", "semilaser", "semi laser", " s laser", " probe sl ", "svs sead "})) return Localisation::slaser;
  if (has({"steam", "svs st ", " probe s "})) return Localisation::steam;
  if (has({"press", "svs se ", " probe p ", " prime "})) return Localisation::press;  // PRIME is Philips' name for it.
  if (has({"laser "})) return Localisation::laser;
  if (has({"special "})) return Localisation::special;
  if (has({" isis "})) fail<FileError>("the sequence is ISIS, which gives no echo and cannot be quantified");
  return std::nullopt;
}

/// The same for a header, in which the scanner's name for the sequence counts before the user's for the protocol.
inline std::optional<Localisation> sequence_in(const Header& header) {
  std::optional<Localisation> first;
  for (const char* key : {"PulseSequenceType", "SequenceName", "PulseSequenceName", "ProtocolName"}) {
    const auto sequence = sequence_in(header.string(key));
    first = first ? first : sequence;
  }
  return first;
}

/// Sets the sequence, and the mixing time if that is STEAM. Only STEAM has one, so it also names an unnamed sequence.
inline void set_sequence(Acquisition& acquisition, const Header& header, std::optional<double> mixing_ms) {
  acquisition.sequence = sequence_in(header);
  if (!acquisition.sequence && mixing_ms) acquisition.sequence = Localisation::steam;
  if (acquisition.sequence == Localisation::steam) acquisition.mixing_ms = mixing_ms;
}

/// The makers and models of scanners that a label names, such as "Siemens Prisma".
inline std::string scanner_in(std::string_view label) {
  std::string words = ' ' + lower_case(label) + ' ', found;
  std::ranges::replace(words, '_', ' ');
  for (const char* known :
       {"Siemens", "Philips", "GE",        "Canon", "Bruker",  "UIH",     "Aera",  "Avanto", "Cima.X",
        "Prisma",  "Skyra",   "Sola",      "Terra", "Trio",    "TrioTim", "Verio", "Vida",   "Achieva",
        "Ingenia", "Intera",  "Discovery", "Signa", "Premier", "MR750",   "MR750w"}) {
    if (words.find(' ' + lower_case(known) + ' ') != std::string::npos) found += text(found.empty() ? "" : " ", known);
  }
  return found;
}

}  // namespace mcdrop::mrs::formats
