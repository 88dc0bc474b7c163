#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iomanip>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/scaling.hpp"
#include "mcdrop/mrs/formats/checks.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/formats/metabolite_aliases.hpp"
#include "mcdrop/mrs/formats/namelist.hpp"
#include "mcdrop/mrs/formats/seqpar.hpp"
#include "mcdrop/mrs/signal/fourier.hpp"

namespace mcdrop::mrs {

namespace formats {

/// The spectrum that follows a $BASIS namelist, as the signal of unit concentration.
inline Signal parse_basis_signal(NamelistReader& reader, const Header& layout, const Header& entry) {
  const Index points = layout.count("NDATAB");
  check_points(points);
  Signal spectrum = reader.complex_numbers(layout.string("FMTBAS"));
  const std::string_view name = entry.string("METABO");
  check_size(spectrum.size(), points, text("points of ", name));
  check_samples(spectrum, name);

  const auto shift = static_cast<Index>(std::fmod(entry.number("ISHIFT").value_or(0), points));
  std::rotate(spectrum.begin(), spectrum.begin() + (shift + points) % points, spectrum.end());
  const auto factor = [&entry](std::string_view key) { return entry.positive(key).value_or(1); };
  return inverse_fft(spectrum) * (factor("TRAMP") / (factor("VOLUME") * factor("CONC")));
}

MCDROP_DEFINITION Basis parse_basis(std::string_view content, const Acquisition& supplied) {
  NamelistReader reader(content);
  Basis basis;
  Header layout;
  std::set<std::string> names;
  while (const auto list = reader.next()) {
    if (list->name == "seqpar") basis.acquisition = parse_seqpar(list->fields);
    if (list->name == "basis1") layout = list->fields;
    if (layout.number("BADELT").value_or(0) < 0) {
      fail<FileError>("the basis is encrypted (its BADELT is negative), so only LCModel can read it; use an open one");
    }
    if (list->name != "basis") continue;
    const std::string name = canonical_name(list->fields.string("METABO"));
    if (name.empty()) fail<FileError>("signal ", names.size() + 1, " of the basis has no name (METABO)");
    if (!names.insert(name).second) fail<FileError>("the basis has ", name, " twice; remove or rename one");
    Signal samples = parse_basis_signal(reader, layout, list->fields);
    if (is_correction(name)) continue;
    (is_macromolecule(name) ? basis.macromolecules : basis.metabolites).push_back({name, std::move(samples)});
  }
  if (names.empty()) fail<FileError>("found no $BASIS namelist: this is not an LCModel .BASIS file in plain text");

  basis.acquisition.bandwidth_hz = reciprocal(layout.positive("BADELT"));
  basis.acquisition = reconciled(basis.acquisition, supplied);
  standardise(basis);
  return basis;
}

/// The text in Fortran's quotes.
inline std::string in_quotes(std::string_view words) { return text(std::quoted(words, '\'', '\'')); }

inline std::string format_basis(const Basis& basis) {
  std::string content = text(
      " $SEQPAR\n", format_seqpar(basis.acquisition), " FWHMBA = ", basis.linewidth_hz / basis.mhz(),
      "\n $END\n $BASIS1\n IDBASI = 'mcdrop',\n FMTBAS = '", written_format, "',\n BADELT = ", std::setprecision(12),
      1 / basis.bandwidth_hz(), ",\n NDATAB = ", basis.points(), "\n $END\n");
  for (const auto* group : {&basis.metabolites, &basis.macromolecules}) {
    for (const auto& [name, samples] : *group) {
      content += text(
          " $NMUSED\n XTRASH = 0.\n $END\n $BASIS\n ID = ", in_quotes(name), ",\n METABO = ", in_quotes(name),
          ",\n CONC = 1.,\n TRAMP = 1.,\n VOLUME = 1.,\n ISHIFT = 0\n $END\n", format_complex_numbers(fft(samples)));
    }
  }
  return content;
}

}  // namespace formats

MCDROP_DEFINITION Basis read_basis(const std::filesystem::path& path, const Acquisition& supplied) {
  return formats::parse_file(path, [&](std::string_view content) { return formats::parse_basis(content, supplied); });
}

MCDROP_DEFINITION void write_basis(const std::filesystem::path& path, const Basis& basis) {
  write_file(path, formats::format_basis(basis));
}

}  // namespace mcdrop::mrs
