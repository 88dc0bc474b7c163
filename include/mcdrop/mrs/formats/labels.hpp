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

/// The words of a scanner's or a user's label.
class LabelWords {
 public:
  explicit LabelWords(std::string_view label) {
    // Spaces part the words, so that " edit" is not found in "meditation".
    for (const char letter : lower_case(label) + ' ') {
      const bool is_letter = letter >= 'a' && letter <= 'z';
      if (is_letter || name_.back() != ' ') name_ += is_letter ? letter : ' ';
    }
    for (const std::string_view other : {" non edit", " no edit", " not edit", " un edit", " without edit", "suppress",
                                         "compress", "depress", "express", "impress", "pressure"}) {
      for (auto at = name_.find(other); at != std::string::npos; at = name_.find(other))
        std::fill_n(name_.begin() + at, other.size(), ' ');
    }
  }

  bool has(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return name_.find(word) != std::string::npos; });
  }

 private:
  std::string name_ = " ";
};

/// The sequence that a label names, if any.
inline std::optional<Localisation> sequence_in(std::string_view label) {
  const LabelWords name(label);
  if (name.has({"slaser", "semilaser", "semi laser", " s laser", " probe sl ", "svs sead "}))
    return Localisation::slaser;
  if (name.has({"steam", "svs st ", " probe s "})) return Localisation::steam;
  // PRIME is Philips' name for PRESS.
  if (name.has({"press", "svs se ", " probe p ", " prime "})) return Localisation::press;
  if (name.has({"laser "})) return Localisation::laser;
  if (name.has({"special "})) return Localisation::special;
  if (name.has({" isis "})) fail<FileError>("the sequence is ISIS, which gives no echo and cannot be quantified");
  return std::nullopt;
}

/// An acquisition with the sequence and the editing that labels name. The first label to name a sequence counts.
inline Acquisition labelled(Acquisition acquisition, std::initializer_list<std::string_view> labels) {
  std::string all;
  for (const std::string_view label : labels) {
    const auto sequence = sequence_in(label);
    if (!acquisition.sequence) acquisition.sequence = sequence;
    all += text(label, ' ');
  }
  const LabelWords words(all);
  if (words.has({" mega", "megapress", " edit", " mpress", " mslaser", " jpress"})) {
    acquisition.editing = Editing::gaba;
    if (words.has({" gsh ", "glutathione"})) acquisition.other_editing = "glutathione";
    if (words.has({" lac ", "lactate"})) acquisition.other_editing = "lactate";
    if (words.has({" mm sup", " mmsup"})) acquisition.other_editing = "GABA with the macromolecules suppressed";
  }
  if (words.has({"hermes"})) acquisition.other_editing = "HERMES";
  if (words.has({"hercules"})) acquisition.other_editing = "HERCULES";
  return acquisition;
}

/// Sets the sequence and the editing from a header, in which the scanner's name for the sequence counts before the
/// user's for the protocol. Only STEAM has a mixing time, so that also names an unnamed sequence.
inline void set_sequence(Acquisition& acquisition, const Header& header, std::optional<double> mixing_ms) {
  acquisition = labelled(acquisition, {header.string("PulseSequenceType"), header.string("SequenceName"),
                                       header.string("PulseSequenceName"), header.string("ProtocolName")});
  if (!header.string("edited").empty()) acquisition.editing = Editing::gaba;
  if (const auto other = header.string("other editing"); !other.empty()) acquisition.other_editing = other;
  if (!acquisition.sequence && mixing_ms && !acquisition.editing) acquisition.sequence = Localisation::steam;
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
